"""Whether the results on a broken cluster, beside those on a healthy one, show that the break was caught."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from harness.prove.runs import Result
from harness.providers.profile import Profile
from harness.terminal import table
from harness.verdict import Verdict


class WorkloadStatus(StrEnum):
    """How one behaviour that must fail came out. Where its tests differ, the first of these counts."""

    CAUGHT = "failed, as it must"
    UNSOUND = "failed, but does not pass on a healthy cluster either"
    PASSED = "passed, though the cluster is broken"
    CHECKERS = "passed its own check; only the checkers objected"
    BROKEN = "broke in its set-up, before the check"
    INCONCLUSIVE = "was inconclusive"
    SKIPPED = "was skipped, since this machine or provider cannot run it"


@dataclass
class Proof:
    profile: Profile
    results: list[Result] = field(default_factory=list)
    healthy: Sequence[Result] = ()

    def status(self, behaviour: str) -> WorkloadStatus:
        found = (self._workload_status(result) for result in self.results if behaviour in result.behaviours)
        return min(found, key=list(WorkloadStatus).index, default=WorkloadStatus.SKIPPED)

    def having(self, status: WorkloadStatus) -> list[str]:
        return [behaviour for behaviour in self.profile.must_fail if self.status(behaviour) == status]

    @property
    def verdict(self) -> Verdict:
        """Passed if every listed behaviour that can run here failed by its own check."""
        standings = set(map(self.status, self.profile.must_fail)) - {WorkloadStatus.SKIPPED}
        if standings == {WorkloadStatus.CAUGHT}:
            return Verdict.PASSED
        return (
            Verdict.FAILED
            if standings - {WorkloadStatus.CAUGHT, WorkloadStatus.INCONCLUSIVE}
            else Verdict.INCONCLUSIVE
        )

    def _workload_status(self, result: Result) -> WorkloadStatus:
        if result.verdict != "failed":
            return WorkloadStatus[result.verdict.upper()]
        return (
            WorkloadStatus.CAUGHT
            if result._replace(verdict="passed") in self.healthy
            else WorkloadStatus.UNSOUND
        )


def matrix(proofs: Sequence[Proof]) -> list[str]:
    words = {Verdict.PASSED: "caught", Verdict.FAILED: "MISSED", Verdict.INCONCLUSIVE: "inconclusive"}
    rows = [
        (
            proof.profile.name,
            "+".join(dict.fromkeys(one.provider for one in proof.results if one.verdict != "skipped")),
            words[proof.verdict],
            f"{len(proof.having(WorkloadStatus.CAUGHT))} of {len(proof.profile.must_fail)}",
            " ".join(proof.having(WorkloadStatus.CAUGHT)),
        )
        for proof in proofs
    ]
    exceptions = [
        f"{proof.profile.name}: {behaviour} {status}"
        for proof in proofs
        for behaviour in proof.profile.must_fail
        if (status := proof.status(behaviour)) != WorkloadStatus.CAUGHT
    ]
    caught = sum(proof.verdict == Verdict.PASSED for proof in proofs)
    return [
        *table([("broken cluster", "provider", "result", "failed", "behaviours"), *rows]),
        *(["", *exceptions] if exceptions else []),
        "",
        f"{caught} of {len(proofs)} broken clusters caught",
    ]
