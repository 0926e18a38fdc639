"""Whether the results on a broken cluster, beside those on a healthy one, show that the break was caught."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from harness.prove.runs import Result
from harness.providers.profile import Profile
from harness.terminal import table
from harness.verdict import Verdict


class ProofResult(StrEnum):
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

    def status(self, behaviour: str) -> ProofResult:
        found = (self._result_of(result) for result in self.results if behaviour in result.behaviours)
        return min(found, key=list(ProofResult).index, default=ProofResult.SKIPPED)

    def having(self, status: ProofResult) -> list[str]:
        return [behaviour for behaviour in self.profile.must_fail if self.status(behaviour) == status]

    @property
    def verdict(self) -> Verdict:
        """Passed if every listed behaviour that can run here failed by its own check."""
        outcomes = set(map(self.status, self.profile.must_fail)) - {ProofResult.SKIPPED}
        if outcomes == {ProofResult.CAUGHT}:
            return Verdict.PASSED
        return (
            Verdict.FAILED
            if outcomes - {ProofResult.CAUGHT, ProofResult.INCONCLUSIVE}
            else Verdict.INCONCLUSIVE
        )

    def _result_of(self, result: Result) -> ProofResult:
        if result.verdict != "failed":
            return ProofResult[result.verdict.upper()]
        return (
            ProofResult.CAUGHT if result._replace(verdict="passed") in self.healthy else ProofResult.UNSOUND
        )


def matrix(proofs: Sequence[Proof]) -> list[str]:
    words = {Verdict.PASSED: "caught", Verdict.FAILED: "MISSED", Verdict.INCONCLUSIVE: "inconclusive"}
    rows = [
        (
            proof.profile.name,
            "+".join(dict.fromkeys(one.provider for one in proof.results if one.verdict != "skipped")),
            words[proof.verdict],
            f"{len(proof.having(ProofResult.CAUGHT))} of {len(proof.profile.must_fail)}",
            " ".join(proof.having(ProofResult.CAUGHT)),
        )
        for proof in proofs
    ]
    exceptions = [
        f"{proof.profile.name}: {behaviour} {status}"
        for proof in proofs
        for behaviour in proof.profile.must_fail
        if (status := proof.status(behaviour)) != ProofResult.CAUGHT
    ]
    caught = sum(proof.verdict == Verdict.PASSED for proof in proofs)
    return [
        *table([("broken cluster", "provider", "result", "failed", "behaviours"), *rows]),
        *(["", *exceptions] if exceptions else []),
        "",
        f"{caught} of {len(proofs)} broken clusters caught",
    ]
