"""A fault counts as survived only if it affected something."""

from collections import defaultdict

from harness.checkers.core.checker import Checker
from harness.checkers.core.coverage import Coverage
from harness.checkers.core.order import Moment
from harness.history import Record
from harness.kube.objects import Json


class Faults(Checker):
    """One empty node does not spoil a rolling drain, nor one miss a random mix: each is judged as a whole."""

    name = "faults"
    promise = "a fault counts as survived only if it affected something"
    case = "faults"
    reads = ("fault", "mix")

    def __init__(self, about: Json, coverage: Coverage) -> None:
        super().__init__(about, coverage)
        self._in_mix = False
        self._struck: set[str] = set()
        self._misses: defaultdict[str, list[Record]] = defaultdict(list)

    def observe(self, record: Record, now: Moment) -> None:
        if record.kind == "mix":
            self._in_mix = record.body["phase"] == "start"
        elif "affected" in record.body:  # older histories do not say, and nor do plugins' faults
            group = "random mix" if self._in_mix else record.body["name"]
            if record.body["affected"]:
                self._struck.add(group)
                self.passed()
            else:
                self._misses[group].append(record)

    def finish(self) -> None:
        for group, misses in self._misses.items():
            for at, _, _, fault in misses:
                if group in self._struck:
                    self.not_covered("that affected nothing")
                else:
                    miss = f"the {fault['name']} ({fault['target']}) affected nothing"
                    self.inconclusive(at, f"{miss}: {fault['reason']}")
