version: 1
description: Limit ranges are stored, but give no defaults and set no bounds.
extends: default
mustFail: [LIM-2, LIM-3, LIM-6, LIM-7, LIM-8, LIM-9, LIM-10, LIM-11, ADM-1, ADM-2, ADM-3]
apiServer:
  flags:
    disable-admission-plugins: [LimitRanger]
