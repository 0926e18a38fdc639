version: 1
description: The scheduler never preempts, so important pods wait for ever.
extends: default
mustFail: [PRE-1, PRE-6, PRE-7, PRE-8, PRE-9, PRE-10, PRE-12, PRE-13, PRE-14, PRE-15, PRE-16, PRE-17, PRE-18, PRE-19, PRE-20, PRE-21, PRE-22, PRE-23]
scheduler:
  config:
    profiles:
      - schedulerName: default-scheduler
        plugins:
          postFilter:
            disabled: [{name: DefaultPreemption}]
