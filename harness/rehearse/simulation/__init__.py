"""The throwaway cluster: loading it, playing its kubelets, and knowing when it has settled.

The seed decides what Kubernetes leaves to chance. An extender breaks ties between nodes; the plugins' weights
are scaled so that it can do no more, and every node is scored. A webhook gates new pods, which are released a
workload at a time, by priority and then by the seed. Freed room and the rest of a quota are given in the same
order. Each pod starts in a second of its own, so that of equal victims the youngest goes.

That the scheduler has tried every Pending pod again is proved by a probe pod of the lowest priority.
"""
