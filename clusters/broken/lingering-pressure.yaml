version: 1
description: A pressure condition stays for an hour after the pressure has gone.
extends: default
mustFail: [EVI-15]
kubelet:
  config:
    evictionPressureTransitionPeriod: 1h
