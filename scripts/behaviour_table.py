"""Write the behaviour table from the suites' own marks and names. With --check, only say if it is current."""

import argparse
import contextlib
import io
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

import pytest
import yaml

from evidence.defect import Kind, all_defects
from evidence.plugin import test_for
from harness.bundled import SUITES
from harness.plugin._promise import behaviours_of, promise_of
from harness.prove.campaign import broken_profiles

PAGE = SUITES.parent / "docs/reference/behaviours.md"
UPSTREAM = Path(__file__).with_name("upstream_tests.yaml")
ORIGINALS = Path(__file__).with_name("originals.yaml")
AREAS = {
    "PRI": "Priority",
    "PRE": "Preemption",
    "PDB": "Disruption budgets and the Eviction API",
    "EVI": "Eviction by the kubelet and by taints",
    "QUO": "Resource quotas",
    "LIM": "Limit ranges",
    "ADM": "The order of admission",
    "WH": "Any webhook that rewrites requests",
    "PS": "The pod-scaler",
    "AR": "Armada",
}
SUBJECTS = ("WH", "PS", "AR")
INTRODUCTION = """\
# Behaviours

The suites check {total} behaviours: {kubernetes} of Kubernetes, and the rest of
[any webhook](../how-to/test-a-webhook.md), the
[pod-scaler](pod-scaler-rules.md) and [Armada](../how-to/armada.md). Of Kubernetes', {covered} have a
counterpart among the upstream end-to-end tests for these areas, and {conformance} among the conformance
tests. Run some by their ids:

    kube-harness run --behaviour PRE-17,PRE-18

- **Needs**: a cluster that lacks this skips the test, and says why.
- **Upstream**: the file in kubernetes/kubernetes under `test/`, and the subject of the test there. (C) marks
  a conformance test.
- **Shown on**: whether every test of it has passed against the original program, or some only against the
  stand-in that is bundled here.
- **Fails on**: the evidence that the test can fail: a [broken cluster](../concepts/checkers.md)
  or a defect. Every behaviour has some.

| Evidence | Behaviours |
|---|---|
{kinds}

| Subject | Original | Shown on the original | On the stand-in only |
|---|---|---|---|
{subjects}

`python scripts/behaviour_table.py` writes this page from the tests.
"""
BROKEN_CLUSTER = "broken cluster"


class Collector:
    def __init__(self) -> None:
        self.tests: defaultdict[str, list[pytest.Item]] = defaultdict(list)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        for item in session.items:
            for behaviour in behaviours_of(item):
                self.tests[behaviour].append(item)


def collect() -> dict[str, list[pytest.Item]]:
    collector = Collector()
    arguments = [str(SUITES), "--collect-only", "-p", "no:cacheprovider"]
    with contextlib.redirect_stdout(io.StringIO()) as output:
        status = pytest.main(arguments, plugins=[collector])
    if status != pytest.ExitCode.OK:
        sys.exit(f"the suites could not be collected:\n{output.getvalue()}")
    return collector.tests


def upstream_tests() -> defaultdict[str, list[str]]:
    found = defaultdict(list)
    for file, tests in yaml.safe_load(UPSTREAM.read_text()).items():
        for subject, behaviours in tests.items():
            for behaviour in behaviours:
                found[behaviour].append(f"`{file}`: {subject}")
    return found


def promises(items: list[pytest.Item]) -> list[str]:
    """One link for each test, however many parameters it has."""
    texts = {
        (promise_of(item).removesuffix(f" {item.name[len(item.originalname) :]}"), item.path)
        for item in items
    }
    return [
        f"[{text[0].upper()}{text[1:]}](../../suites/{path.relative_to(SUITES).as_posix()})".replace(
            "|", r"\|"
        )
        for text, path in sorted(texts)
    ]


def evidence_for(tests: dict[str, list[pytest.Item]]) -> dict[str, dict[str, list[str]]]:
    """By behaviour, and then by kind."""
    found: dict[str, dict[str, list[str]]] = {}
    for profile in broken_profiles([]):
        for behaviour in profile.must_fail:
            found.setdefault(behaviour, {}).setdefault(BROKEN_CLUSTER, []).append(profile.path.stem)
    for defect in all_defects():
        test_for(defect, tests.get(defect.behaviour, ()))
        found.setdefault(defect.behaviour, {}).setdefault(defect.kind, []).append(defect.does)
    if lacking := tests.keys() - found.keys():
        sys.exit(
            f"nothing shows that {', '.join(sorted(lacking))} can fail: add it to the `mustFail` of a broken "
            "cluster, or add a defect to evidence/defects/"
        )
    return found


def shown_on_originals(tests: dict[str, list[pytest.Item]], originals: dict[str, Any]) -> set[str]:
    shown = set()
    for prefix, run in originals.items():
        names = {
            behaviour: {item.originalname for item in items}
            for behaviour, items in tests.items()
            if behaviour.startswith(f"{prefix}-")
        }
        if unknown := set(run["passed"]).difference(*names.values()):
            sys.exit(f"{ORIGINALS.name} names tests that do not exist: {', '.join(sorted(unknown))}")
        shown |= {behaviour for behaviour, needed in names.items() if needed.issubset(run["passed"])}
    return shown


def render(tests: dict[str, list[pytest.Item]]) -> str:
    upstream, evidence = upstream_tests(), evidence_for(tests)
    if unknown := (evidence.keys() | upstream.keys()) - tests.keys():
        sys.exit(
            f"no test checks {', '.join(sorted(unknown))}, which a broken cluster or {UPSTREAM.name} names"
        )
    areas: dict[str, list[str]] = {prefix: [] for prefix in AREAS}
    for behaviour in sorted(tests, key=lambda one: int(one.rpartition("-")[2])):
        areas[behaviour.rpartition("-")[0]].append(behaviour)
    counts = {kind: sum(kind in one for one in evidence.values()) for kind in (BROKEN_CLUSTER, *Kind)}
    originals = yaml.safe_load(ORIGINALS.read_text())
    real = shown_on_originals(tests, originals)
    lines = [
        INTRODUCTION.format(
            total=len(tests),
            kubernetes=sum(len(areas[prefix]) for prefix in AREAS if prefix not in SUBJECTS),
            covered=len(upstream),
            conformance=sum(any("(C)" in test for test in found) for found in upstream.values()),
            kinds="\n".join(f"| {kind} | {count} |" for kind, count in counts.items()),
            subjects="\n".join(
                f"| {AREAS[prefix]} | {originals[prefix]['original']} "
                f"| {len(real.intersection(areas[prefix]))} | {len(set(areas[prefix]) - real)} |"
                for prefix in SUBJECTS
            ),
        )
    ]
    for prefix, behaviours in areas.items():
        columns = ["Id", "Promise", "Needs", "Shown on" if prefix in SUBJECTS else "Upstream", "Fails on"]
        lines += [f"## {AREAS[prefix]}", "", f"| {' | '.join(columns)} |", "|---" * len(columns) + "|"]
        for behaviour in behaviours:
            marks = (mark for item in tests[behaviour] for mark in item.iter_markers("needs"))
            cells = {
                "Id": behaviour,
                "Promise": "<br>".join(promises(tests[behaviour])),
                "Needs": ", ".join(sorted({str(need) for mark in marks for need in mark.args})),
                "Upstream": "<br>".join(upstream[behaviour]),
                "Shown on": "original" if behaviour in real else "stand-in only",
                "Fails on": "<br>".join(
                    f"{kind}: {', '.join(some)}" for kind, some in evidence[behaviour].items()
                ),
            }
            lines.append(f"| {' | '.join(cells[column] for column in columns)} |")
        lines.append("")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if the page is out of date")
    if not parser.parse_args().check:
        PAGE.write_text(render(collect()), encoding="utf-8")
    elif PAGE.read_text(encoding="utf-8") != render(collect()):
        sys.exit("docs/reference/behaviours.md is out of date: run `python scripts/behaviour_table.py`")


if __name__ == "__main__":
    main()
