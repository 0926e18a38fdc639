version: 1
description: The default profile for an emulated machine, which three briskly polled nodes would keep busy.
extends: default

nodes:
  worker: {count: 1}
  worker-soft:
    kubelet:
      config:
        evictionSoftGracePeriod: {memory.available: 60s}
        evictionPressureTransitionPeriod: 30s
        evictionMaxPodGracePeriod: 30  # stopping a pod takes 8 s here, which would hide the default cap

controllerManager:
  flags: {node-monitor-period: 5s, node-monitor-grace-period: 10m, node-startup-grace-period: 10m}

kubelet:
  flags: {housekeeping-interval: 4s}
  config: {nodeLeaseDurationSeconds: 120, nodeStatusUpdateFrequency: 2s, volumeStatsAggPeriod: 5s}
