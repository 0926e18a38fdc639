"""The conformance report: one YAML file that says what a run showed of a cluster, and what it did not."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal, get_args

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from harness.documents import read_documents
from harness.errors import HarnessError

_API_VERSION = "kube-harness.test/v1"
_KIND = "ConformanceReport"

Outcome = Literal["failed", "broken", "inconclusive", "skipped", "notRun", "passed"]
WORST_FIRST: tuple[Outcome, ...] = get_args(Outcome)
FAILURES = ("failed", "broken")
Result = Literal["success", "partial", "failure"]


class _Part(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True)


class Entry(_Part):
    name: str  # its file and function, within the area
    behaviours: list[str] = []
    outcome: Outcome
    reason: str | None = None
    stand_in: bool = False  # it was run against our stand-in for another project's program


class Area(_Part):
    name: str
    result: Result
    statistics: dict[str, int]
    uncollected_files: list[str] = []
    tests: list[Entry] = []


class Target(_Part):
    provider: str
    version: str
    simulated: bool
    profile: str | None = None
    adaptations: list[str] = []


class ConformanceReport(_Part):
    api_version: str
    kind: str
    date: datetime
    harness_version: str
    cluster: Target
    result: Result
    statistics: dict[str, int]
    reproduce: str
    areas: list[Area]


def compile_report(
    cluster: Mapping[str, Any], tests: Mapping[str, Mapping[str, Any]], files: Collection[str], reproduce: str
) -> ConformanceReport:
    """`tests` are by `area/file::function`. Each of `files` that has none among them was left out."""
    entries: dict[str, list[Entry]] = {}
    for path, facts in tests.items():
        area, _, name = path.partition("/")
        entries.setdefault(area, []).append(Entry(name=name, **facts))
    left_out: dict[str, list[str]] = {}
    for path in sorted(set(files) - {path.partition("::")[0] for path in tests}):
        area, _, name = path.partition("/")
        left_out.setdefault(area, []).append(name)
    areas = [
        _area(name, entries.get(name, []), left_out.get(name, [])) for name in sorted(entries | left_out)
    ]
    every = [test for area in areas for test in area.tests]
    return ConformanceReport(
        api_version=_API_VERSION,
        kind=_KIND,
        date=datetime.now(UTC).replace(microsecond=0),
        harness_version=version("kube-harness"),
        cluster=Target(**cluster),
        result=_result(every, whole=not left_out),
        statistics=_statistics(every),
        reproduce=reproduce,
        areas=areas,
    )


def write_report(report: ConformanceReport, path: Path) -> None:
    content = report.model_dump(mode="json", by_alias=True, exclude_defaults=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    text = yaml.safe_dump(content, sort_keys=False, default_flow_style=None, width=200)
    partial.write_text(text, encoding="utf-8")
    partial.replace(path)


def read_report(path: Path) -> ConformanceReport:
    documents = read_documents(path)
    if (
        len(documents) != 1
        or not isinstance(content := documents[0].value, dict)
        or content.get("kind") != _KIND
    ):
        raise HarnessError(f"{path} is not one conformance report, such as reports/conformance.yaml")
    if (found := content.get("apiVersion")) != _API_VERSION:
        raise documents[0].error(f"this kube-harness reads {_API_VERSION}, not {found!r}", "apiVersion")
    try:
        return ConformanceReport.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        raise documents[0].error(f"{first['loc'][-1]}: {first['msg']}", *first["loc"]) from None


def _area(name: str, tests: list[Entry], left_out: list[str]) -> Area:
    return Area(
        name=name,
        result=_result(tests, whole=not left_out),
        statistics=_statistics(tests),
        uncollected_files=left_out,
        tests=sorted(tests, key=lambda test: (WORST_FIRST.index(test.outcome), test.name)),
    )


def _result(tests: Iterable[Entry], *, whole: bool) -> Result:
    outcomes = {test.outcome for test in tests}
    if outcomes.intersection(FAILURES):
        return "failure"
    return "success" if whole and outcomes == {"passed"} else "partial"


def _statistics(tests: Collection[Entry]) -> dict[str, int]:
    counts = Counter(test.outcome for test in tests)
    statistics: dict[str, int] = {outcome: counts[outcome] for outcome in ("passed", *WORST_FIRST[:-1])}
    if stood_in := sum(test.stand_in and test.outcome == "passed" for test in tests):
        statistics["passedOnStandIn"] = stood_in
    return statistics
