"""What a test or fault may need from a cluster."""

from enum import StrEnum


class Capability(StrEnum):
    KUBELET = "kubelet"  # containers really run
    CLUSTER_WIDE = "cluster-wide"  # nodes, global defaults and admission may be changed
    MEMORY_PRESSURE = "memory-pressure"  # a node can run short of memory without harm to its host
    DISK_PRESSURE = "disk-pressure"  # a node can run short of disk space and inodes, likewise
    PID_PRESSURE = "pid-pressure"  # a node can run short of process ids, likewise
    NEGATIVE_OOM_SCORE = "negative-oom-score"  # the runtime may lower oom_score_adj
    LOCAL_IMAGES = "local-images"  # an image archive can be put on the nodes
    CALLBACKS = "callbacks"  # the API server can call a server in this process
    CLUSTER_NETWORK = "cluster-network"  # a local program can reach pod and Service addresses
    COMPONENT_CONTROL = "component-control"  # control-plane components can be stopped and started
    NODE_CONTROL = "node-control"  # nodes and kubelets can be stopped, cut off and brought back
