version: 1
description: The scheduler preempts on the first node that it tries, not the best.
extends: default
mustFail: [PRE-14, PRE-15, PRE-16]
scheduler:
  config:
    parallelism: 1
    profiles:
      - schedulerName: default-scheduler
        pluginConfig:
          - name: DefaultPreemption
            args: {minCandidateNodesAbsolute: 1, minCandidateNodesPercentage: 0}
