version: 1
description: Pods may together use more than the node's allocatable memory.
extends: default
mustFail: [EVI-3]
kubelet:
  config:
    enforceNodeAllocatable: [none]
