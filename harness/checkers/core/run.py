"""One pass over a history, feeding every checker."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from harness import hooks
from harness.checkers.core.checker import Checker
from harness.checkers.core.counts import Counts
from harness.checkers.core.coverage import Coverage
from harness.checkers.core.order import Moment, in_written_order
from harness.findings import Finding
from harness.history import History
from harness.verdict import Verdict

_LOADS = "every plugin works"


class Judgement(NamedTuple):
    findings: list[Finding]
    counts: list[Counts]  # of the checkers that met a case


def check(history: History, checkers: Sequence[type[Checker]] | None = None) -> list[Finding]:
    """Judge a history against every promise that it bears on. The worst findings come first."""
    return judge(history, checkers).findings


def judge(history: History, checkers: Sequence[type[Checker]] | None = None) -> Judgement:
    coverage = Coverage(float(history.about.get("time_scale", 1)))
    unloaded: list[hooks.PluginCrashed] = []
    running: list[Checker] = []
    readers: defaultdict[str, list[Checker]] = defaultdict(list)
    crashes: dict[type[Checker], Finding] = {}

    def crashed(kind: type[Checker], error: BaseException, where: str) -> None:
        if isinstance(error, KeyboardInterrupt):
            raise error
        broke = f"the checker broke {where}: {error!r}"
        lines = [broke, hooks.raised_at(error), f"it belongs to plugin {hooks.plugin_of(kind)}"]
        promise = getattr(kind, "promise", _LOADS)
        crashes.setdefault(kind, Finding.of_checker(kind.name, Verdict.INCONCLUSIVE, promise, lines))

    for kind in checkers or hooks.classes("checkers", Checker, unloaded).values():  # type: ignore[type-abstract]
        try:
            running.append(kind(history.about, coverage))
            if isinstance(kind.reads, str):
                raise TypeError(f"`reads` must be a tuple, such as ({kind.reads!r},)")
            for read in kind.reads:
                readers[read].append(running[-1])
        except BaseException as error:
            crashed(kind, error, "on starting")

    for position, record in enumerate(in_written_order(history)):
        coverage.observe(record)
        if record.type == "gap":
            continue
        now = Moment(position, record.at)
        for checker in readers[record.kind]:
            try:
                if type(checker) not in crashes:
                    checker.observe(record, now)
            except BaseException as error:
                crashed(type(checker), error, f"on the {record.kind} record at +{record.at:.1f}s")

    findings = list(coverage.findings())
    counts: list[Counts] = []
    for checker in running:
        try:
            if type(checker) not in crashes:
                checker.finish()
        except BaseException as error:
            crashed(type(checker), error, "at the end of the history")
        try:
            whole = type(checker) not in crashes
            findings += [one for one in checker.findings() if whole or one.verdict != Verdict.PASSED]
            counts.append(checker.counts())
        except BaseException as error:
            crashed(type(checker), error, "while reporting")
    findings += crashes.values()
    findings += [
        Finding.of_checker("plugins", Verdict.INCONCLUSIVE, _LOADS, [str(crash)]) for crash in unloaded
    ]
    findings.sort(key=lambda one: (-list(Verdict).index(one.verdict), not one.remark))
    return Judgement(findings, [one for one in counts if any(one.figures)])
