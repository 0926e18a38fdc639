"""Made-up histories, from two pods to hundreds."""

import itertools
import random

from harness.history import History, Record


class Script:
    def __init__(self):
        self._records = []
        self._versions = itertools.count(1)

    def history(self, **about):
        return History(sorted(self._records, key=lambda record: record.at), about)

    def note(self, at, topic, **body):
        self._records.append(Record(at, "note", topic, body))

    def gap(self, at, kind):
        self._records.append(Record(at, "gap", kind, {"since": at - 1, "reason": "the watch expired"}))

    def put(self, at, change, kind, name, metadata=None, **fields):
        identity = {"name": name, "uid": f"uid-{name}", "resourceVersion": str(next(self._versions))}
        body = {"kind": kind, "metadata": identity | (metadata or {}), **fields}
        self._records.append(Record(at, change, kind, body))

    def pod(self, name, *, priority=0, node="worker-1", born=0, bound=None, stops=None, reason=None, why=""):
        metadata = {"namespace": "shop", "generateName": name.rpartition("-")[0]}
        spec = {"priority": priority, "containers": []}
        bound = born + 0.1 if bound is None else bound
        ready = [{"type": "Ready", "status": "True"}]
        self.put(born, "added", "Pod", name, metadata, spec=spec)
        spec = spec | {"nodeName": node}
        self.put(bound, "modified", "Pod", name, metadata, spec=spec)
        self.put(bound + 1, "modified", "Pod", name, metadata, spec=spec, status={"conditions": ready})
        if stops is not None:
            cause = {"type": "DisruptionTarget", "status": "True", "reason": reason, "message": why}
            metadata = metadata | {"deletionTimestamp": "soon"}
            for at, change in ((stops, "modified"), (stops + 1.5, "deleted")):
                self.put(at, change, "Pod", name, metadata, spec=spec, status={"conditions": [cause]})

    def preemption(self, at, victim, preemptor, *, low=10, high=1000, node="worker-1"):
        self.pod(victim, priority=low, node=node, stops=at, reason="PreemptionByScheduler")
        self.pod(preemptor, priority=high, node=node, born=at - 0.1, bound=at + 1.6)
        message = f"Preempted by pod uid-{preemptor} on node {node}"
        subject = {"uid": f"uid-{victim}"}
        self.put(
            at, "added", "Event", f"{victim}.1", reason="Preempted", message=message, involvedObject=subject
        )

    def fault(self, name, target, start, end):
        self.note(start, "fault", name=name, target=target, phase="start")
        self.note(end, "fault", name=name, target=target, phase="end")

    def load(self, name, seconds, *, failing=(), workload=None, error="connection refused"):
        self.note(0, "load-run", name=name, phase="start", rate=20, max_failures=0, workload=workload)
        for second in range(seconds):
            errors = [{"at": at, "request": "GET /", "error": error} for at in failing if int(at) == second]
            figures = {"requests": 20, "failures": len(errors), "p50_ms": 2, "p95_ms": 4 + 30 * len(errors)}
            self.note(
                second + 1,
                "load",
                name=name,
                errors=errors,
                **{"from": second, "until": second + 1},
                **figures,
            )
        self.note(seconds, "load-run", name=name, phase="stop")
        self.note(seconds, "load-run", name=name, phase="end", complete=True)


def crowd(pods=500, nodes=8):
    """A busy cluster in which one Deployment preempts a few pods and one node runs short of memory."""
    script, dice = Script(), random.Random(1)
    for index in range(pods - 13):
        workload, priority = dice.choice([("batch", 10), ("batch", 10), ("web", 1000), ("cache", 500)])
        born = dice.uniform(0, 8) if index % 4 else dice.uniform(0, 100)
        stops = born + dice.uniform(5, 19) if index % 4 == 0 else None
        script.pod(
            f"{workload}-{index}",
            priority=priority,
            node=f"worker-{index % nodes + 1}",
            born=born,
            stops=stops,
        )
    for index in range(6):
        node = f"worker-{3 + 3 * (index % 2)}"
        script.preemption(40 + index / 3, f"report-{index}", f"checkout-{index}", high=9000, node=node)
    why = "The node was low on resource: memory."
    script.pod("web-big", priority=1000, node="worker-3", stops=81, reason="TerminationByKubelet", why=why)
    script.fault("memory pressure", "worker-3", 72, 92)
    for at, status in ((79, "True"), (91, "False")):
        conditions = [{"type": "MemoryPressure", "status": status}]
        script.put(at, "modified", "Node", "worker-3", status={"conditions": conditions})
    for at in range(60, 121):
        free = 600 - 55 * min(at - 72, 8) if 72 < at < 90 else 600
        script.note(at, "usage", node="worker-3", memory={"available": free << 20, "threshold": 250 << 20})
    script.load("web traffic", 120, failing=[81.2, 81.4, 81.9, 82.3], workload="web")
    return script.history(title="A crowded cluster")
