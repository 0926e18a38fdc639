"""What a rehearsal has to say."""

from dataclasses import dataclass, field

from harness.findings import Finding
from harness.kube.objects import Json
from harness.verdict import Verdict


@dataclass
class Report:
    """Only `findings` fail a rehearsal."""

    findings: list[Finding] = field(default_factory=list)
    accepted: list[Finding] = field(default_factory=list)
    warnings: list[Finding] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)  # the reason, by object
    assumptions: list[str] = field(default_factory=list)
    unused_acceptances: list[str] = field(default_factory=list)
    added_acceptances: list[str] = field(default_factory=list)  # by the change itself
    steps: list[str] = field(default_factory=list)
    workloads: int = 0
    played_pods: int = 0  # of the starting state
    ballast_pods: int = 0  # the others, which only held their room
    nodes: str = ""
    kubernetes: str = ""
    unsettled: str | None = None  # why it is inconclusive
    covered: list[str] = field(default_factory=list)
    not_covered: list[str] = field(default_factory=list)
    change_has_gaps: bool = False  # some of `not_covered` is of the change itself
    base: str | None = None  # the name of the state that was compared with
    existing: list[Finding] = field(default_factory=list)  # the base has them too, and no less badly
    existing_warnings: list[Finding] = field(default_factory=list)
    fixed: list[Finding] = field(default_factory=list)  # only the base has them
    live: bool = False
    live_steps: list[Json] = field(default_factory=list)  # each one's recovery time, and its traffic

    @property
    def verdict(self) -> Verdict:
        if self.unsettled:
            return Verdict.INCONCLUSIVE
        return Verdict.FAILED if self.findings else Verdict.PASSED

    def assume(self, sentence: str) -> None:
        if sentence not in self.assumptions:
            self.assumptions.append(sentence)
