version: 1
description: Three small workers that run short of memory, disk and process ids quickly, and say so quickly.

nodes:
  worker: {count: 2, memory: 1Gi, disk: 2Gi, pids: 1500}
  # The settings that would slow or confuse the other eviction tests. Its pods can use 950Mi before any applies.
  worker-soft:
    memory: 2Gi
    disk: 2Gi
    pids: 1500
    kubelet:
      config:
        kubeReserved: {memory: 512Mi}
        evictionSoft: {memory.available: 1Gi}
        evictionSoftGracePeriod: {memory.available: 15s}
        evictionMaxPodGracePeriod: 8
        evictionPressureTransitionPeriod: 15s

apiServer:
  admission:
    # Pods of this one class are refused wherever no quota covers them. Other classes are untouched.
    ResourceQuota:
      apiVersion: apiserver.config.k8s.io/v1
      kind: ResourceQuotaConfiguration
      limitedResources:
        - resource: pods
          matchScopes:
            - {scopeName: PriorityClass, operator: In, values: [kube-harness-limited]}

controllerManager:
  flags:
    # A lost node is noticed in seconds. The grace spans four lease renewals, so a busy one is not.
    node-monitor-period: 1s
    node-monitor-grace-period: 10s

kubelet:
  flags:
    housekeeping-interval: 1s
  config:
    evictionHard:
      memory.available: 250Mi
      nodefs.available: 500Mi
      nodefs.inodesFree: "20000"
      imagefs.available: 500Mi
      imagefs.inodesFree: "20000"
      pid.available: "400"
    evictionPressureTransitionPeriod: 1s
    nodeLeaseDurationSeconds: 10
    # A change is reported within a second. Without the second line an unchanged status would be, too.
    nodeStatusUpdateFrequency: 1s
    nodeStatusReportFrequency: 5m
    volumeStatsAggPeriod: 2s
