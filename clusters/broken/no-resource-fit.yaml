version: 1
description: The scheduler binds pods to nodes that are full.
extends: default
mustFail: [PRE-1, PRE-3, PRE-4, PRE-7, PRE-8, PRE-11, PRE-12]
scheduler:
  config:
    profiles:
      - schedulerName: default-scheduler
        plugins:
          filter:
            disabled: [{name: NodeResourcesFit}]
