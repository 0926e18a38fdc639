"""What a rehearsal has to say."""

from dataclasses import dataclass, field
from typing import NamedTuple

from harness.findings import Finding
from harness.kube.objects import Json, name_of, namespace_of
from harness.verdict import Verdict


class Ref(NamedTuple):
    """An object as its author knows it. The namespace of a cluster-wide object is empty."""

    namespace: str
    kind: str
    name: str

    @classmethod
    def of(cls, obj: Json) -> "Ref":
        return cls(namespace_of(obj) or "", obj["kind"], name_of(obj))

    def __str__(self) -> str:
        return "/".join(part for part in self if part)

    def seen_from(self, namespace: str) -> str:
        """Kind and name, with the namespace only where it is another."""
        prefix = f"{self.namespace}/" if self.namespace not in ("", namespace) else ""
        return f"{self.kind} {prefix}{self.name}"


@dataclass
class Report:
    """Only `findings` fail a rehearsal."""

    findings: list[Finding] = field(default_factory=list)
    accepted: list[Finding] = field(default_factory=list)
    warnings: list[Finding] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)  # the reason, by object
    assumptions: list[str] = field(default_factory=list)
    unused_acceptances: list[str] = field(default_factory=list)
    steps: list[str] = field(default_factory=list)
    workloads: int = 0
    nodes: str = ""
    kubernetes: str = ""
    unsettled: str | None = None

    @property
    def verdict(self) -> Verdict:
        if self.unsettled:
            return Verdict.INCONCLUSIVE
        return Verdict.FAILED if self.findings else Verdict.PASSED

    def assume(self, sentence: str) -> None:
        if sentence not in self.assumptions:
            self.assumptions.append(sentence)
