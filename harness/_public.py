"""The public names. They are kept from one release to the next; every other module is private."""

from harness.cluster import Cluster, Namespace
from harness.errors import HarnessError, Inconclusive, SetupFailed, Unsupported
from harness.expect import Condition, Expect
from harness.expect.objects import containing, event, gone, has, that
from harness.expect.pods import disrupted, nominated, one_of, preempted, preempts, ready_pods, running, scheduled, unschedulable, untouched
from harness.history import State
from harness.kube import ApiError
from harness.kube.builders import HIGH, LOW, MEDIUM, budget, container, deployment, limit_range, manifest, pod, quota, replica_set
from harness.kube.stress import burn_cpu, exit_after, fail_readiness, fill_disk, fill_inodes, grow_memory, hold_memory, ignore_sigterm, ready_after, serve_http, spawn_processes, trap_sigterm
from harness.markers import behaviour, needs

__all__ = ['ApiError', 'Cluster', 'Condition', 'Expect', 'HIGH', 'HarnessError', 'Inconclusive', 'LOW', 'MEDIUM', 'Namespace', 'SetupFailed', 'State', 'Unsupported', 'behaviour', 'budget', 'burn_cpu', 'container', 'containing', 'deployment', 'disrupted', 'event', 'exit_after', 'fail_readiness', 'fill_disk', 'fill_inodes', 'gone', 'grow_memory', 'has', 'hold_memory', 'ignore_sigterm', 'limit_range', 'manifest', 'needs', 'nominated', 'one_of', 'pod', 'preempted', 'preempts', 'quota', 'ready_after', 'ready_pods', 'replica_set', 'running', 'scheduled', 'serve_http', 'spawn_processes', 'that', 'trap_sigterm', 'unschedulable', 'untouched']
