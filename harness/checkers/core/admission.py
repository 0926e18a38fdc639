"""What the checkers of admission share: noticing that a pod is new."""

from abc import abstractmethod

from harness.checkers.core.checker import Checker
from harness.checkers.core.coverage import Coverage
from harness.checkers.core.order import Moment
from harness.history import Record
from harness.kube.objects import Json, uid_of


class AdmissionChecker(Checker):
    """Judges each pod once, as it was first stored, against the objects that govern admission."""

    case = "pods"

    def __init__(self, about: Json, coverage: Coverage) -> None:
        super().__init__(about, coverage)
        self._known: set[str] = set()

    @abstractmethod
    def follow(self, record: Record, now: Moment) -> None:
        """Take in a change to something other than a pod."""

    @abstractmethod
    def judge(self, pod: Json, now: Moment) -> None: ...

    def observe(self, record: Record, now: Moment) -> None:
        if record.kind != "Pod":
            self.follow(record, now)
        elif record.type == "deleted":
            self._known.discard(uid_of(record.body))
        elif record.type != "modified" and uid_of(record.body) not in self._known:
            self._known.add(uid_of(record.body))
            if not self.is_opening(record):
                self.judge(record.body, now)
