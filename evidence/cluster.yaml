version: 1
description: The default cluster on 1.34, with the features on that later versions have by default.
extends: default
apiServer:
  flags:
    feature-gates: MutatingAdmissionPolicy=true
    runtime-config: admissionregistration.k8s.io/v1beta1=true
