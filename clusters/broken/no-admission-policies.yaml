version: 1
description: Validating admission policies are stored and ignored.
extends: default
mustFail: [ADM-4]
apiServer:
  flags:
    disable-admission-plugins: [ValidatingAdmissionPolicy]
