version: 1
description: Mutating webhooks are never called.
extends: default
mustFail: [ADM-2]
apiServer:
  flags:
    disable-admission-plugins: [MutatingAdmissionWebhook]
