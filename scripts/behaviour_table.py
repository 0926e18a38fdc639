"""Write docs/behaviours.md from the suites' own marks and names. With --check, only say if it is current."""

import argparse
import contextlib
import io
import sys
from collections import defaultdict
from pathlib import Path

import pytest
import yaml

from harness.bundled import SUITES
from harness.plugin._promise import behaviours_of, promise_of
from harness.prove.campaign import broken_profiles

PAGE = SUITES.parent / "docs" / "behaviours.md"
UPSTREAM = Path(__file__).with_name("upstream_tests.yaml")
AREAS = {
    "PRI": "Priority",
    "PRE": "Preemption",
    "PDB": "Disruption budgets and the Eviction API",
    "EVI": "Eviction by the kubelet and by taints",
    "QUO": "Resource quotas",
    "LIM": "Limit ranges",
    "ADM": "The order of admission",
}
INTRODUCTION = """\
# Behaviours

The suites check {total} behaviours of Kubernetes. Of these, {covered} have a counterpart among the upstream
end-to-end tests for these areas, and {conformance} among the conformance tests. Run some by their ids:

    kube-harness run --behaviour PRE-17,PRE-18

- **Needs**: a cluster that lacks this skips the test, and says why.
- **Upstream**: the file in kubernetes/kubernetes under `test/`, and the subject of the test there. (C) marks
  a conformance test.
- **Fails on**: the [broken clusters](checkers.md#broken-clusters) on which the behaviour must fail.

`python scripts/behaviour_table.py` writes this page from the tests.
"""


class Collector:
    def __init__(self) -> None:
        self.tests: defaultdict[str, list[pytest.Item]] = defaultdict(list)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        for item in session.items:
            for behaviour in behaviours_of(item):
                if behaviour.partition("-")[0] in AREAS:
                    self.tests[behaviour].append(item)


def collect() -> dict[str, list[pytest.Item]]:
    collector = Collector()
    arguments = [str(SUITES), "--collect-only", "-m", "conformance", "-p", "no:cacheprovider"]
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
        f"[{text[0].upper()}{text[1:]}](../suites/{path.relative_to(SUITES).as_posix()})".replace("|", r"\|")
        for text, path in sorted(texts)
    ]


def render() -> str:
    tests, upstream, profiles = collect(), upstream_tests(), broken_profiles([])
    listed = {behaviour for profile in profiles for behaviour in profile.must_fail} | upstream.keys()
    if unknown := listed - tests.keys():
        sys.exit(
            f"no test checks {', '.join(sorted(unknown))}, which a broken cluster or {UPSTREAM.name} names"
        )
    conformance = sum(any("(C)" in test for test in found) for found in upstream.values())
    lines = [INTRODUCTION.format(total=len(tests), covered=len(upstream), conformance=conformance)]
    for prefix, title in AREAS.items():
        lines += [
            f"## {title}",
            "",
            "| Id | Promise | Needs | Upstream | Fails on |",
            "|---|---|---|---|---|",
        ]
        for behaviour in sorted(
            (one for one in tests if one.startswith(prefix)), key=lambda one: int(one[4:])
        ):
            marks = (mark for item in tests[behaviour] for mark in item.iter_markers("needs"))
            cells = [
                behaviour,
                "<br>".join(promises(tests[behaviour])),
                ", ".join(sorted({str(need) for mark in marks for need in mark.args})),
                "<br>".join(upstream[behaviour]),
                ", ".join(profile.path.stem for profile in profiles if behaviour in profile.must_fail),
            ]
            lines.append(f"| {' | '.join(cells)} |")
        lines.append("")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if the page is out of date")
    if not parser.parse_args().check:
        PAGE.write_text(render(), encoding="utf-8")
    elif PAGE.read_text(encoding="utf-8") != render():
        sys.exit("docs/behaviours.md is out of date: run `python scripts/behaviour_table.py`")


if __name__ == "__main__":
    main()
