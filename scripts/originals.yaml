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
  passed:
    - test_a_second_admission_changes_nothing_more
    - test_fields_that_the_webhook_does_not_know_are_kept
    - test_no_request_ends_above_its_limit
    - test_a_request_raised_past_a_quota_is_fitted_to_it_or_refused_in_its_name
    - test_a_request_raised_past_a_limit_range_is_fitted_to_it_or_refused_in_its_name
    - test_an_outage_behaves_as_the_failure_policy_says
    - test_the_webhook_does_not_lock_out_its_own_pods
