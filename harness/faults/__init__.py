"""Faults, each a context manager: in force for the block, undone after it. See docs/chaos.md."""

from harness.faults.abort import abort_when
from harness.faults.component_restart import api_server_restart, controller_manager_restart, scheduler_restart
from harness.faults.cpu_pressure import cpu_pressure
from harness.faults.drain import drain
from harness.faults.fault import hold
from harness.faults.kubelet_restart import kubelet_restart
from harness.faults.node_loss import node_loss
from harness.faults.partition import partition
from harness.faults.pod_kill import pod_kill
from harness.faults.pressure import disk_pressure, memory_pressure, pid_pressure
from harness.faults.priority_flood import priority_flood
from harness.faults.shrinking_quota import shrinking_quota
from harness.faults.taint import taint
from harness.faults.webhook import webhook_outage, webhook_slowness
from harness.undo.recovery import recover

__all__ = [
    "abort_when",
    "api_server_restart",
    "controller_manager_restart",
    "cpu_pressure",
    "disk_pressure",
    "drain",
    "hold",
    "kubelet_restart",
    "memory_pressure",
    "node_loss",
    "partition",
    "pid_pressure",
    "pod_kill",
    "priority_flood",
    "recover",
    "scheduler_restart",
    "shrinking_quota",
    "taint",
    "webhook_outage",
    "webhook_slowness",
]
