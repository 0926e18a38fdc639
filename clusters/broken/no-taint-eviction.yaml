version: 1
description: A NoExecute taint removes nobody.
extends: default
mustFail: [EVI-28, EVI-29]
controllerManager:
  flags:
    controllers: ["*", -taint-eviction-controller]
