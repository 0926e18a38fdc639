version: 1
description: Quotas never get a status, and so enforce nothing.
extends: default
# The other tests of quotas wait for a status as part of their set-up, so they break and do not fail.
mustFail: [QUO-2]
controllerManager:
  flags:
    controllers: ["*", -resourcequota-controller]
