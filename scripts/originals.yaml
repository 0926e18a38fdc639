# The tests that were seen to pass against the program that a subject's suite is about, by prefix of id.
# A test that is not listed counts as shown on our stand-in only. CI has no original, and checks only the names.
AR:
  original: armadaproject/armada at 207cc9e
  passed: []
PS:
  original: openshift/ci-tools at 52352cd
  passed: []
WH:
  original: the Vertical Pod Autoscaler, kubernetes/autoscaler at 55c37cd
  passed: []
