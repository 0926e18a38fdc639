version: 1
description: Pods get no priority, and unknown classes are accepted.
extends: default
mustFail: [PRI-3, PRI-6, PRI-7, PRI-8, PRI-10, PRI-11, PRI-12, PRE-1, PRE-6, PRE-7, EVI-5]
apiServer:
  flags:
    disable-admission-plugins: [Priority]
