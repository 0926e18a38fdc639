version: 1
description: Validating webhooks are never called.
extends: default
mustFail: [ADM-5]
apiServer:
  flags:
    disable-admission-plugins: [ValidatingAdmissionWebhook]
