# Kept as it was written, to show that version 1 stays readable.
version: 1
description: Every key of the format.
mustFail: [PRE-1]
nodes:
  small: {count: 2, memory: 512Mi, disk: 1Gi, pids: 500, cpu: 500m}
  gpu:
    labels: {example.com/pool: gpu}
    taints: [{key: example.com/gpu, effect: NoSchedule}]
    kubelet:
      flags: {v: 4}
      config: {evictionHard: {memory.available: 100Mi, nodefs.available: null}}
etcd: {flags: {snapshot-count: 500}}
apiServer:
  flags: {disable-admission-plugins: [Priority, LimitRanger], watch-cache: false}
  admission: {ResourceQuota: {kind: ResourceQuotaConfiguration}}
scheduler: {config: {parallelism: 1}}
controllerManager: {flags: {controllers: ["*", -disruption-controller]}}
kubeProxy: {flags: {v: 2}, config: {mode: iptables}}
kubelet:
  flags: {housekeeping-interval: 1s}
  config: {evictionHard: {memory.available: 250Mi, nodefs.available: 10%}}
