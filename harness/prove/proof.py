"""Whether the results on a broken cluster, beside those on a healthy one, show that the break was caught."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from harness.prove.runs import Result
from harness.providers.profile import Profile
from harness.terminal import table
from harness.verdict import Verdict


class Standing(StrEnum):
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

    def standing(self, behaviour: str) -> Standing:
        found = (self._standing_of(result) for result in self.results if behaviour in result.behaviours)
        return min(found, key=list(Standing).index, default=Standing.SKIPPED)

    def having(self, standing: Standing) -> list[str]:
        return [behaviour for behaviour in self.profile.must_fail if self.standing(behaviour) == standing]

    @property
    def verdict(self) -> Verdict:
        """Passed if every listed behaviour that can run here failed by its own check."""
        standings = set(map(self.standing, self.profile.must_fail)) - {Standing.SKIPPED}
        if standings == {Standing.CAUGHT}:
            return Verdict.PASSED
        return (
            Verdict.FAILED if standings - {Standing.CAUGHT, Standing.INCONCLUSIVE} else Verdict.INCONCLUSIVE
        )

    def _standing_of(self, result: Result) -> Standing:
        if result.verdict != "failed":
            return Standing[result.verdict.upper()]
        return Standing.CAUGHT if result._replace(verdict="passed") in self.healthy else Standing.UNSOUND


def matrix(proofs: Sequence[Proof]) -> list[str]:
    words = {Verdict.PASSED: "caught", Verdict.FAILED: "MISSED", Verdict.INCONCLUSIVE: "inconclusive"}
    rows = [
        (
            proof.profile.name,
            "+".join(dict.fromkeys(one.provider for one in proof.results if one.verdict != "skipped")),
            words[proof.verdict],
            f"{len(proof.having(Standing.CAUGHT))} of {len(proof.profile.must_fail)}",
            " ".join(proof.having(Standing.CAUGHT)),
        )
        for proof in proofs
    ]
    exceptions = [
        f"{proof.profile.name}: {behaviour} {standing}"
        for proof in proofs
        for behaviour in proof.profile.must_fail
        if (standing := proof.standing(behaviour)) != Standing.CAUGHT
    ]
    caught = sum(proof.verdict == Verdict.PASSED for proof in proofs)
    return [
        *table([("broken cluster", "provider", "result", "failed", "behaviours"), *rows]),
        *(["", *exceptions] if exceptions else []),
        "",
        f"{caught} of {len(proofs)} broken clusters caught",
    ]
