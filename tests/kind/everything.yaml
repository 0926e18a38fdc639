version: 1
description: A setting for each component, to show that each reaches it.
extends: default
nodes:
  $patch: replace
  plain: {memory: 1Gi}
  special:
    memory: 768Mi
    cpu: 500m
    labels: {node-role.kubernetes.io/special: ""}
    taints: [{key: special, effect: PreferNoSchedule}]
    kubelet:
      flags: {max-pods: 17}
      config: {evictionHard: {memory.available: 68Mi}}
etcd: {flags: {snapshot-count: 4321}}
apiServer: {flags: {default-not-ready-toleration-seconds: 77}}
scheduler: {config: {parallelism: 3}}
kubeProxy: {flags: {v: 1}, config: {iptables: {syncPeriod: 17s}}}
