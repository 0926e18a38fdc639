version: 1
description: Every hard eviction threshold is off.
extends: default
mustFail: [EVI-2, EVI-3, EVI-4, EVI-5, EVI-6, EVI-7, EVI-9, EVI-10, EVI-11, EVI-12, EVI-17, EVI-18, EVI-19, EVI-20, EVI-21]
kubelet:
  config:
    evictionHard: {$patch: replace, memory.available: 0%}
