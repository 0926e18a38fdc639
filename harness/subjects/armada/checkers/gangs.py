"""Armada's gangs start and stop whole."""

from dataclasses import dataclass, field

from harness.checkers.core.checker import Checker
from harness.checkers.core.coverage import Coverage
from harness.checkers.core.order import Moment
from harness.history import Record
from harness.kube.objects import Json
from harness.subjects.armada.checkers.jobs import ENDS


@dataclass
class _Gang:
    title: str
    size: int
    members: set[str] = field(default_factory=set)
    leases: dict[str, float] = field(default_factory=dict)
    ends: dict[str, float] = field(default_factory=dict)
    started: Record | None = None  # the first lease
    broken: Record | None = None  # the first preemption


class ArmadaGangs(Checker):
    name = "armada-gangs"
    promise = "An Armada gang starts whole, and stops whole when a member is preempted"
    case = "starts and stops of gangs"
    reads = ("armada",)

    def __init__(self, about: Json, coverage: Coverage) -> None:
        super().__init__(about, coverage)
        self._gangs: list[_Gang] = []
        self._by_name: dict[str, _Gang] = {}
        self._by_job: dict[str, _Gang] = {}
        self._last_heard = 0.0

    def observe(self, record: Record, now: Moment) -> None:
        note, self._last_heard = record.body, now.at
        if note["event"] == "submitted" and note.get("gang"):
            self._join(note)
        elif gang := self._by_job.get(note.get("job", "")):
            if note["event"] == "leased":
                gang.leases.setdefault(note["job"], note["time"])
                gang.started = gang.started or record
            elif note["event"] == "preempted" or note["event"] in ENDS:
                gang.ends.setdefault(note["job"], note["time"])
                gang.broken = gang.broken or (record if note["event"] == "preempted" else None)

    def finish(self) -> None:
        for gang in self._gangs:
            if gang.started:
                self._judge(gang, "started", gang.started, list(gang.leases.values()), gang.size)
            if gang.broken:
                ends = [gang.ends[job] for job in gang.leases if job in gang.ends]
                self._judge(gang, "stopped", gang.broken, ends, len(gang.leases))

    def _join(self, note: Json) -> None:
        title = f"gang {note['gang']['id']} of queue {note['queue']}"
        gang = self._by_name.get(title)
        if gang is None or gang.members <= gang.ends.keys():  # an id may be used again
            gang = self._by_name[title] = _Gang(title, note["gang"]["size"])
            self._gangs.append(gang)
        gang.members.add(note["job"])
        self._by_job[note["job"]] = gang

    def _judge(self, gang: _Gang, did: str, first: Record, times: list[float], wanted: int) -> None:
        together = sum(time <= first.body["time"] + self.in_flight for time in times)
        headline = f"{gang.title}: {together} of {wanted} members {did} with job {first.body['job']}"
        if together >= wanted:
            self.passed()
        elif len(times) > together or self._last_heard - first.at > self.lag:
            self.failed(first.at, headline)
        else:
            self.inconclusive(first.at, headline, "the events end too soon to tell about the rest")
