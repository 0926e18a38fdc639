# The figures of TestPreemptingQueueScheduler in armadaproject/armada at 207cc9e, for every case that needs
# no away scheduling, optimiser, or limit on rates and resources.
#
# A node has 32 CPUs and 256Gi. `ask` lists QUEUE COUNT CLASS [SIZE] [gang], of 1 CPU and 4Gi unless sized. A class
# is its priority; 3 and 2n are not preemptible. Jobs are numbered from 0 in each round and queue: `start` lists
# QUEUE FROM-TO, and `stop` QUEUE ROUND FROM-TO. A job that does not start in its round is withdrawn.
# `protected` is protectedFractionOfFairShare, which is 0 in that test unless a case sets it.
three queues:
  rounds:
    - {ask: [A 32 0], start: [A 0-31]}
    - {ask: [B 32 0], start: [B 0-15], stop: [A 0 16-31]}
    - {ask: [C 10 0], start: [C 0-9], stop: [A 0 11-15, B 1 11-15]}
    - {ask: [A 1 0, B 1 0, C 1 0]}
two weighted queues:
  factors: {A: 2}
  rounds: &weighted
    - {ask: [A 32 0], start: [A 0-31]}
    - {ask: [B 32 0], start: [B 0-20], stop: [A 0 11-31]}
    - {ask: [A 1 0, B 1 0]}
two weighted queues beside idle ones:
  factors: {A: 2, D: 100}
  rounds: *weighted
a deleted queue keeps its jobs:
  rounds:
    - {ask: [B 8 1], start: [B 0-7]}
    - {delete: B, ask: [A 32 1], start: [A 0-23]}
no preemption that is no fairer:
  rounds:
    - {ask: [A 32 0], start: [A 0-31]}
    - {ask: [B 1 0 whole]}
no preemption that is no fairer, names swapped:
  rounds:
    - {ask: [B 32 0], start: [B 0-31]}
    - {ask: [A 1 0 whole]}
a preemption that is fairer:
  nodes: 2
  rounds:
    - {ask: [A 64 0], start: [A 0-63]}
    - {ask: [B 1 0 whole], start: [B 0-0], stop: [A 0 32-63]}
jobs return to their node:
  nodes: 2
  rounds:
    - {ask: [A 32 0], start: [A 0-31]}
    - {ask: [B 32 0], start: [B 0-31]}
    - {}
jobs return to their node, names swapped:
  nodes: 2
  rounds:
    - {ask: [B 32 0], start: [B 0-31]}
    - {ask: [A 32 0], start: [A 0-31]}
    - {}
the more urgent of two gangs:
  rounds:
    - {ask: [A 32 0 gang, B 32 1 gang], start: [B 0-31]}
    - {}
urgency is stable:
  rounds:
    - {ask: [A 33 2], start: [A 0-31]}
    - {ask: [B 1 3], start: [B 0-0], stop: [A 0 31-31]}
    - {ask: [A 1 2]}
    - {}
free room before urgency:
  nodes: 2
  rounds:
    - {ask: [A 1 0 whole], start: [A 0-0]}
    - {ask: [A 1 1 whole], start: [A 0-0]}
the lowest class goes first:
  nodes: 2
  rounds:
    - {ask: [A 1 1 whole], start: [A 0-0]}
    - {ask: [A 1 0 whole], start: [A 0-0]}
    - {ask: [A 1 2 whole], start: [A 0-0], stop: [A 1 0-0]}
free room before urgency, across queues:
  nodes: 3
  rounds:
    - {ask: [A 1 1 whole], start: [A 0-0]}
    - {ask: [B 1 0 whole], start: [B 0-0]}
    - {ask: [C 1 2 whole], start: [C 0-0]}
    - {ask: [D 1 3 whole], start: [D 0-0], stop: [B 1 0-0]}
a gang stops whole:
  nodes: 2
  rounds:
    - {ask: [A 16 0, B 16 0], start: [A 0-15, B 0-15]}
    - {ask: [C 32 0 gang], start: [C 0-31]}
    - {ask: [A 17 1], start: [A 0-16], stop: [C 1 0-31]}
one gang's end does not spread to the next:
  nodes: 3
  rounds:
    - {ask: [A 33 1 gang], start: [A 0-32]}
    - {ask: [A 31 1 gang, A 1 0 gang], start: [A 0-31]}
    - {ask: [B 1 1 whole], start: [B 0-0], stop: [A 1 0-31]}
two classes:
  rounds:
    - {ask: [A 1 0 whole], start: [A 0-0]}
    - {ask: [A 1 1 whole], start: [A 0-0], stop: [A 0 0-0]}
two classes across queues:
  rounds:
    - {ask: [A 1 0 whole], start: [A 0-0]}
    - {ask: [B 1 1 whole], start: [B 0-0], stop: [A 0 0-0]}
the lower class never starts:
  rounds:
    - {ask: [A 1 0 whole, A 1 1 whole], start: [A 1-1]}
urgency through two levels:
  rounds:
    - {ask: [A 16 0, B 16 1], start: [A 0-15, B 0-15]}
    - {ask: [C 17 2], start: [C 0-16], stop: [A 0 0-15, B 0 15-15]}
four classes:
  rounds:
    - {ask: [A 10 0, A 10 1, A 10 2], start: [A 0-29]}
    - {ask: [A 24 3], start: [A 0-23], stop: [A 0 0-19, A 0 28-29]}
waiting jobs are not preempted:
  rounds:
    - {ask: [A 32 0, B 32 1], start: [B 0-31]}
    - {}
waiting jobs are not preempted, and one starts:
  rounds:
    - {ask: [A 32 0, B 31 1], start: [A 0-0, B 0-30]}
    - {}
waiting jobs are not preempted by non-preemptible ones:
  rounds:
    - {ask: [A 32 0, B 32 3], start: [B 0-31]}
    - {}
waiting jobs are not preempted in a later round:
  rounds:
    - {ask: [A 16 1], start: [A 0-15]}
    - {ask: [A 16 0, B 32 1], start: [B 0-15]}
    - {}
an overbooked node keeps its non-preemptible jobs:
  nodes: 2
  rounds:
    - {ask: [A 1 2 half, A 3 2n half], start: [A 0-3]}
    - {ask: [B 1 3 half, B 1 2n half], start: [B 0-0], stop: [A 0 0-0]}
    - {}
a cordoned node keeps its job and takes no more:
  rounds:
    - {ask: [A 1 1], start: [A 0-0]}
    - {cordon: true, ask: [B 1 1]}
    - {ask: [B 1 1]}
    - {}
a full cordoned node keeps its jobs:
  rounds:
    - {ask: [A 32 0], start: [A 0-31]}
    - {cordon: true, ask: [B 1 0]}
a queue within its share is protected:
  protected: 1
  rounds:
    - {ask: [A 10 0], start: [A 0-9]}
    - {ask: [B 22 3], start: [B 0-21]}
    - {ask: [C 1 0]}
    - {}
at the protected half of its share:
  protected: 0.5
  factors: {A: 0.5}
  rounds:
    - {ask: [A 8 0], start: [A 0-7]}
    - {ask: [B 24 3], start: [B 0-23]}
    - {ask: [C 1 0]}
    - {}
above the protected half of its share:
  protected: 0.5
  rounds:
    - {ask: [A 9 0], start: [A 0-8]}
    - {ask: [B 23 3], start: [B 0-22]}
    - {ask: [C 1 0], start: [C 0-0], stop: [A 0 8-8]}
    - {}
a share that others leave is protected too:
  protected: 1
  rounds:
    - {ask: [A 16 2n, B 11 0, C 3 0, D 2 0], start: [A 0-15, B 0-10, C 0-2, D 0-1]}
    - {ask: [D 1 0]}
    - {}
protection with unequal weights:
  protected: 1
  factors: {B: 2}
  rounds:
    - {ask: [A 24 2n, B 8 0], start: [A 0-23, B 0-7]}
    - {ask: [C 1 0]}
    - {}
dominant resources:
  rounds:
    - {ask: [A 32 0 16Gi, B 32 0], start: [A 0-9, B 0-21]}
    - {}
only two of four nodes are allowed:
  nodes: 4
  allowed: [n2, n3]
  rounds:
    - {ask: [A 3 0 whole], start: [A 0-1]}
a third queue on two full nodes:
  nodes: 2
  rounds:
    - {ask: [A 32 0, B 32 0], start: [A 0-31, B 0-31]}
    - {ask: [C 32 0], start: [C 0-20], stop: [A 0 22-31, B 0 21-31]}
