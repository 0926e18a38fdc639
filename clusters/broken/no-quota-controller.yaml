version: 1
description: Quotas never get a status, and so enforce nothing.
extends: default
mustFail: [QUO-2, QUO-3, QUO-4, QUO-6, QUO-7, QUO-9, QUO-10, QUO-12, ADM-1]
controllerManager:
  flags:
    controllers: ["*", -resourcequota-controller]
