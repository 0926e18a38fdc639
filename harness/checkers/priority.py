"""Every admitted pod has the priority and the preemption policy of its class.

A class that was deleted within a lag is excused. Ignoring a default that is under a lag old is inconclusive.
"""

from harness.checkers.core.admission import AdmissionChecker
from harness.checkers.core.coverage import Coverage
from harness.checkers.core.order import Moment
from harness.checkers.core.timeline import objects
from harness.history import Record
from harness.kube.objects import Json, name_of, uid_of
from harness.model.names import path_of
from harness.terminal import table

_DEFAULT_POLICY = "PreemptLowerPriority"
_NO_CLASS: Json = {"value": 0}


class Priority(AdmissionChecker):
    name = "priority"
    promise = "every admitted pod has the priority and the preemption policy of its class"
    reads = ("Pod", "PriorityClass")

    def __init__(self, about: Json, coverage: Coverage) -> None:
        super().__init__(about, coverage)
        self._classes = objects(self.lag)
        self._first_used: dict[str, float] = {}  # by uid: when a pod showed that admission knew the class

    def follow(self, record: Record, now: Moment) -> None:
        self._classes.apply(record, now, opening=self.is_opening(record))
        if record.type == "deleted":
            self._first_used.pop(uid_of(record.body), None)

    def judge(self, pod: Json, now: Moment) -> None:
        spec = pod["spec"]
        if "priority" not in spec:
            self.failed(now.at, f"{path_of(pod)} was admitted with no priority at all")
        elif name := spec.get("priorityClassName"):
            self._judge_by_class(pod, name, now)
        elif "PriorityClass" in self.coverage.hidden:
            self.not_covered("with no class, while the global default is hidden")
        else:
            self._judge_without_class(pod, now)

    def _judge_by_class(self, pod: Json, name: str, now: Moment) -> None:
        current, *older = self._classes.get(None, name).possible(now, self.lag)
        versions = [one for one in (current, *older) if one]
        if current and _agrees(pod, current):
            self._first_used.setdefault(uid_of(current), now.at)
            self.passed()
        elif any(_agrees(pod, version) for version in versions):  # only that class could have given it
            self.excused(now.at, f"{path_of(pod)} got its priority from {name}, which had just been deleted")
        elif versions:
            self.failed(now.at, f"{path_of(pod)} differs from its class", *_compare(pod, versions[0], name))
        elif now.at < self.lag:
            self.inconclusive(
                now.at, f"{path_of(pod)} names the class {name}, which may have gone just before the history"
            )
        else:
            self.failed(now.at, f"{path_of(pod)} was admitted though its class {name} does not exist")

    def _judge_without_class(self, pod: Json, now: Moment) -> None:
        if not _agrees(pod, _NO_CLASS):
            return self.failed(
                now.at, f"{path_of(pod)} names no class", *_compare(pod, _NO_CLASS, "no class")
            )
        # Admission writes the default's name into the pod, so a pod without a name got no default.
        doubt = None
        for timeline in self._classes:
            if (default := timeline.latest) and default.get("globalDefault"):
                lines = [
                    f"{path_of(pod)} did not get the global default",
                    *_compare(pod, default, name_of(default)),
                ]
                used = self._first_used.get(uid_of(default), now.at) < now.at - self.in_flight
                versions = [one for one in timeline.possible(now, self.lag) if one or not used]
                if all(one and one.get("globalDefault") for one in versions):
                    return self.failed(now.at, *lines)
                doubt = [*lines, "this is not certain: nothing shows whether admission knew the default yet"]
        return self.inconclusive(now.at, *doubt) if doubt else self.passed()


def _policy(holder: Json) -> str:
    return str(holder.get("preemptionPolicy", _DEFAULT_POLICY))


def _agrees(pod: Json, priority_class: Json) -> bool:
    spec = pod["spec"]
    return bool(spec["priority"] == priority_class["value"]) and _policy(spec) == _policy(priority_class)


def _compare(pod: Json, priority_class: Json, name: str) -> list[str]:
    return table(
        [
            ("", "priority", "policy"),
            (name, priority_class["value"], _policy(priority_class)),
            (name_of(pod), pod["spec"]["priority"], _policy(pod["spec"])),
        ]
    )
