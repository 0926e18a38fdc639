version: 1
description: Pods get no tolerations for a node that is lost.
extends: default
mustFail: [EVI-29]
apiServer:
  flags:
    disable-admission-plugins: [DefaultTolerationSeconds]
