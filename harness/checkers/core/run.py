"""One pass over a history, feeding every checker."""

import importlib
import inspect
import pkgutil
import traceback
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from harness.checkers.core.checker import Checker
from harness.checkers.core.coverage import Coverage
from harness.checkers.core.order import Moment, in_written_order
from harness.findings import Finding
from harness.history import History
from harness.verdict import Verdict

_PACKAGE = "harness.checkers"


@cache
def all_checkers() -> tuple[type[Checker], ...]:
    folder = str(Path(__file__).parent.parent)
    modules = (
        importlib.import_module(found.name) for found in pkgutil.iter_modules([folder], f"{_PACKAGE}.")
    )
    members = (member for module in modules for _, member in inspect.getmembers(module, inspect.isclass))
    return tuple(
        dict.fromkeys(one for one in members if issubclass(one, Checker) and not inspect.isabstract(one))
    )


def check(history: History, checkers: Sequence[type[Checker]] | None = None) -> list[Finding]:
    """Judge a history against every promise that it bears on. The worst findings come first."""
    coverage = Coverage()
    running = [checker(history.about, coverage) for checker in checkers or all_checkers()]
    readers: defaultdict[str, list[Checker]] = defaultdict(list)
    for checker in running:
        for kind in checker.reads:
            readers[kind].append(checker)
    crashes: dict[Checker, Finding] = {}

    for position, record in enumerate(in_written_order(history)):
        if not record.is_object:
            coverage.observe(record)
        if record.type == "gap":
            continue
        now = Moment(position, record.at)
        for checker in readers[record.kind]:
            try:
                if checker not in crashes:
                    checker.observe(record, now)
            except Exception as error:
                crashes[checker] = _crash(checker, error, f"on the {record.kind} record at +{record.at:.1f}s")

    findings = list(coverage.findings())
    for checker in running:
        try:
            if checker not in crashes:
                checker.finish()
        except Exception as error:
            crashes[checker] = _crash(checker, error, "at the end of the history")
        findings += [
            one for one in checker.findings() if checker not in crashes or one.verdict != Verdict.PASSED
        ]
    findings += crashes.values()
    return sorted(findings, key=lambda one: (-list(Verdict).index(one.verdict), not one.remark))


def _crash(checker: Checker, error: Exception, where: str) -> Finding:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    lines = [
        f"the checker broke {where}: {error!r}",
        f"in {frame.name}, {Path(frame.filename).name}:{frame.lineno}",
    ]
    return Finding.of_checker(checker.name, Verdict.INCONCLUSIVE, checker.promise, lines)
