"""Faults, each a context manager: in force for the block, undone after it. See docs/how-to/chaos.md."""

from harness.faults.abort import abort_when
from harness.faults.api_server_restart import api_server_restart
from harness.faults.container_kill import container_kill
from harness.faults.controller_manager_restart import controller_manager_restart
from harness.faults.cpu_pressure import cpu_pressure
from harness.faults.disk_pressure import disk_pressure
from harness.faults.drain import drain
from harness.faults.fault import Fault, confirm, hold, injected
from harness.faults.kubelet_restart import kubelet_restart
from harness.faults.memory_pressure import memory_pressure
from harness.faults.node_loss import node_loss
from harness.faults.partition import partition
from harness.faults.pid_pressure import pid_pressure
from harness.faults.pod_kill import pod_kill
from harness.faults.priority_flood import priority_flood
from harness.faults.scheduler_restart import scheduler_restart
from harness.faults.shrinking_quota import shrinking_quota
from harness.faults.taint import taint
from harness.faults.targets import choose
from harness.faults.webhook_outage import webhook_outage
from harness.faults.webhook_slowness import webhook_slowness
from harness.faults.workload_restart import workload_restart
from harness.faults.workload_scale import workload_scale
from harness.faults.zone_failure import zone_failure
from harness.undo.recovery import recover

__all__ = [
    "Fault",
    "abort_when",
    "api_server_restart",
    "choose",
    "confirm",
    "container_kill",
    "controller_manager_restart",
    "cpu_pressure",
    "disk_pressure",
    "drain",
    "hold",
    "injected",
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
    "workload_restart",
    "workload_scale",
    "zone_failure",
]
