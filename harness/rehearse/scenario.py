"""What one play of a rehearsal is made of."""

import copy
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace

from harness.rehearse.inputs.manifest import Bundle
from harness.rehearse.nodes import Pool
from harness.rehearse.simulation.ballast import Ballast
from harness.rehearse.steps.step import Step

Script = Sequence[tuple[Step, Bundle]]  # each with the manifests at its paths


@dataclass(frozen=True)
class Scenario:
    start: Bundle
    script: Script = ()
    pools: Sequence[Pool] = ()
    sized_for: Sequence["Scenario"] = ()  # whose workloads the default nodes fit, if not only its own
    ballast: Ballast | None = None  # for what has been left out of it
    valid: Container[str] = ()  # manifests, as JSON, that this version has already taken as they are

    @property
    def bundles(self) -> list[Bundle]:
        return [self.start, *(bundle for _, bundle in self.script)]

    def copy(self) -> "Scenario":
        """Playing changes the manifests. Their documents, and the steps, are shared."""
        documents = [each.document for bundle in self.bundles for each in bundle.manifests]
        shared = {id(document): document for document in documents}
        start, *others = (copy.deepcopy(bundle, dict(shared)) for bundle in self.bundles)
        script = [(step, bundle) for (step, _), bundle in zip(self.script, others, strict=True)]
        return replace(self, start=start, script=script)


def sharing_nodes(*scenarios: Scenario) -> list[Scenario]:
    """Where no nodes are given, each gets the same ones, which fit them all."""
    return [replace(each, sized_for=scenarios) for each in scenarios]
