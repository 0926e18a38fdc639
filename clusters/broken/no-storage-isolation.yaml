version: 1
description: Limits on ephemeral storage are not enforced.
extends: default
# The node then offers no ephemeral storage, so the pods of EVI-23 are never scheduled and its set-up breaks.
mustFail: [EVI-22]
kubelet:
  config:
    localStorageCapacityIsolation: false
