version: 1
description: Pressure conditions bring no taints.
extends: default
mustFail: [EVI-2, EVI-17]
controllerManager:
  flags:
    controllers: ["*", -node-lifecycle-controller]
# With nobody to remove it, the not-ready taint of a new node would stay for ever.
apiServer:
  flags:
    disable-admission-plugins: [TaintNodesByCondition]
