"""Validating all of a large input, with no write to the cluster and no object sent twice."""

import json
from dataclasses import replace

from harness.kube import ApiError
from harness.rehearse.findings import Report
from harness.rehearse.inputs import adaptation, newer, validation
from harness.rehearse.inputs.manifest import Bundle, Manifest
from harness.rehearse.scenario import Scenario
from harness.rehearse.simulation.barriers import namespace_named
from harness.rehearse.simulation.connection import Connection
from harness.rehearse.simulation.prerequisites import namespaces_in
from harness.terminal import progress

_BATCH = 2000  # objects, between two lines of progress


class Vetter:
    def __init__(self) -> None:
        self.valid: set[str] = set()  # what the API server took as it was

    def vetted(self, scenario: Scenario, connection: Connection, report: Report) -> Scenario:
        """A copy, as a play would load it."""
        start, *later = bundles = list(map(_copied, scenario.bundles))
        taints = [taint for pool in scenario.pools for taint in pool.taints]
        newer.convert(bundles, taints, connection.api.version[1], report)
        for name, user in namespaces_in(bundles, report).items():
            if user.kind != "Namespace" and name not in self.valid:
                try:
                    connection.api.create(namespace_named(name), dry_run=True)
                except ApiError as error:
                    if error.status != 409:
                        raise validation.located(user, error) from None
                self.valid.add(name)
        for bundle in bundles:
            for manifest in bundle.built_in:
                adaptation.make_presentable(manifest)
            due = [each for each in bundle.built_in if json.dumps(each.body) not in self.valid]
            for first in range(0, len(due), _BATCH):
                if len(due) > _BATCH:
                    progress(f"Validating: {first:,} of {len(due):,} objects done")
                batch = due[first : first + _BATCH]
                kept = connection.each(lambda each: self._validate(each, connection, report), batch)
                bundle.without([each for each, usable in zip(batch, kept, strict=True) if not usable])
            adaptation.adapt(bundle, report)
        script = [(step, bundle) for (step, _), bundle in zip(scenario.script, later, strict=True)]
        return replace(scenario, start=start, script=script)

    def _validate(self, manifest: Manifest, connection: Connection, report: Report) -> bool:
        """A dry run needs a namespace that exists, and any will do."""
        written, metadata = json.dumps(manifest.body), manifest.body["metadata"]
        if "namespace" in metadata:
            metadata["namespace"] = "default"
        usable = validation.validate(connection.api, manifest, report)
        if "namespace" in metadata:
            metadata["namespace"] = manifest.ref.namespace
        if (
            not (manifest.not_covered or str(manifest.ref) in report.skipped)
            and json.dumps(manifest.body) == written
        ):
            self.valid.add(written)
        return usable


def _copied(bundle: Bundle) -> Bundle:
    """Much quicker than a deep copy. Only what validation alters is copied."""
    built_in = [
        replace(each, body=json.loads(json.dumps(each.body)), not_covered=list(each.not_covered))
        for each in bundle.built_in
    ]
    return replace(bundle, built_in=built_in)
