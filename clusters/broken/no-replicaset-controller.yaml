version: 1
description: ReplicaSets make no pods.
extends: default
# PRE-23 and PDB-19 start replicas as part of their set-up, so they break and do not fail.
mustFail: [QUO-10, QUO-11, ADM-1]
controllerManager:
  flags:
    controllers: ["*", -replicaset-controller]
