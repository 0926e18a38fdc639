# The tests in kubernetes/kubernetes that check the same things as our behaviours, by file under test/.
# Each is named by its subject, since upstream's titles change. "(C)" marks a conformance test.
e2e/scheduling/preemption.go:
  basic preemption (C): [PRE-1, PRE-14]
  critical pod (C): [PRE-6]
  disruption condition (C): [PRE-7]
  ReplicaSets (C): [PRE-12, PRE-23]
  PriorityClass endpoints (C): [PRI-1, PRI-2]
  asynchronous preemption: [PRE-8, PRE-9, PRE-10]
  topology spread: [PRE-22]
e2e/scheduling/limit_range.go:
  defaults and bounds (C): [LIM-2, LIM-3, LIM-4, LIM-6, LIM-7, LIM-12]
  collections (C): [LIM-1]
e2e/apps/disruption.go:
  verbs and status (C): [PDB-1]
  computed status (C): [PDB-3]
  eviction after an update (C): [PDB-6, PDB-7]
  unmanaged pods: [PDB-10]
  evictions without a budget: [PDB-4]
  evictions by count: [PDB-5, PDB-6]
  evictions by percentage: [PDB-8]
  evictions by maxUnavailable: [PDB-9]
  unhealthy pods: [PDB-12, PDB-13]
e2e/apimachinery/resource_quota.go:
  verbs and status (C): [QUO-1, QUO-2]
  life of a pod (C): [QUO-3, QUO-6, QUO-9, QUO-24]
  life of other objects (C): [QUO-12]
  volume claims: [QUO-13]
  custom resources and resource claims: [QUO-14]
  best-effort scope (C): [QUO-15]
  terminating scope (C): [QUO-16]
  priority class scope: [QUO-17]
  cross-namespace affinity scope: [QUO-18]
  volume attributes scope: [QUO-19]
e2e/apps/rc.go:
  failure condition (C): [QUO-10, QUO-11]
e2e/apps/replica_set.go:
  failure condition: [QUO-10, QUO-11]
e2e/node/taints.go:
  tolerated and untolerated: [EVI-28]
  toleration seconds (C): [EVI-29]
  removed taint (C): [EVI-30]
e2e_node/eviction_test.go:
  MemoryAllocatableEviction: [EVI-3]
  PriorityMemoryEvictionOrdering: [EVI-2, EVI-4, EVI-5]
  LocalStorageEviction: [EVI-17]
  PriorityLocalStorageEvictionOrdering: [EVI-18]
  LocalStorageSoftEviction: [EVI-13, EVI-14]
  InodeEviction: [EVI-19]
  ImageGCNoEviction: [EVI-20]
  LocalStorageCapacityIsolationEviction: [EVI-22, EVI-23, EVI-24]
  PriorityPidEvictionOrdering: [EVI-10, EVI-21]
  checks common to all: [EVI-9, EVI-11, EVI-15]
e2e_node/critical_pod_test.go:
  CriticalPod: [EVI-27]
