version: 1
description: Limits on ephemeral storage are not enforced.
extends: default
mustFail: [EVI-22, EVI-23]
kubelet:
  config:
    localStorageCapacityIsolation: false
