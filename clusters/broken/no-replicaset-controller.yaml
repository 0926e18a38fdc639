version: 1
description: ReplicaSets make no pods.
extends: default
mustFail: [QUO-10, QUO-11, PRE-23, PDB-19, ADM-1]
controllerManager:
  flags:
    controllers: ["*", -replicaset-controller]
