"""Real nodes run short of memory, disk, inodes or process ids, and the tests watch whom the kubelet evicts.

A test is inconclusive if the threshold was never crossed, the shortage ended before the kubelet had decided,
or the kernel killed a container first. Reading the kubelet's figures needs the `nodes/proxy` permission.

EVI-15 needs a transition period over ten seconds, since the kubelet looks only that often. EVI-20 frees a
dead container's log and no image, since none could be pulled again. Where root lacks CAP_SYS_RESOURCE, EVI-25
asks for the lowest OOM score that the node can set, in place of -997.
"""
