"""`kube-harness compare`"""

import argparse
from pathlib import Path

from harness.report.conformance import FAILURES, ConformanceReport, Entry, read_report
from harness.terminal import printable, table
from harness.verdict import Verdict, worst
from harness.wording import counted

_ABSENT = Entry(name="", outcome="notRun")
_JUDGED = ("passed", "failed")


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="kube-harness compare",
        description="Show the tests whose outcomes differ between two conformance reports.",
        epilog="exit status: 1 a test newly fails; else 3 one is no longer judged, or none is; else 0",
    )
    parser.add_argument("before", type=Path, help="the earlier conformance.yaml")
    parser.add_argument("after", type=Path, help="the later one")
    options = parser.parse_args(arguments)
    before, after = read_report(options.before), read_report(options.after)

    old, new = _tests(before), _tests(after)
    pairs = {name: (old.get(name, _ABSENT), new.get(name, _ABSENT)) for name in sorted(old | new)}
    changed = {name: (was, now) for name, (was, now) in pairs.items() if _shown(was) != _shown(now)}
    lines = table([("", "before", "after"), *zip(_FACTS, _facts(before), _facts(after), strict=True)])
    lines += [
        f"newly adapted: {each}"
        for each in after.cluster.adaptations
        if each not in before.cluster.adaptations
    ]
    for name, (was, now) in changed.items():
        title = " ".join([*(now.behaviours or was.behaviours), name])
        lines += ["", title, f"  {_shown(was)} -> {_shown(now)}" + (f": {now.reason}" if now.reason else "")]
    failing = sum(now.outcome in FAILURES for name, now in new.items() if name not in changed)
    lines += [
        "",
        f"{counted(len(changed), 'test')} changed" + (f"; {failing} still failing" if failing else ""),
    ]
    verdicts = [_verdict(was, now) for was, now in changed.values()]
    if not any(test.outcome in _JUDGED for test in new.values()):
        lines.append("inconclusive: the later run judged no test")
        verdicts.append(Verdict.INCONCLUSIVE)
    print(printable("\n".join(lines)))
    return worst(verdicts).exit_status


_FACTS = ("Kubernetes", "provider", "kube-harness", "result")


def _facts(report: ConformanceReport) -> tuple[str, ...]:
    provider = report.cluster.provider + (", simulated nodes" if report.cluster.simulated else "")
    return report.cluster.version, provider, report.harness_version, report.result


def _tests(report: ConformanceReport) -> dict[str, Entry]:
    return {f"{area.name}/{test.name}": test for area in report.areas for test in area.tests}


def _shown(test: Entry) -> str:
    return test.outcome + " on a stand-in" * (test.stand_in and test.outcome in _JUDGED)


def _verdict(was: Entry, now: Entry) -> Verdict:
    """Of a test that changed. One that broke never met its promise, so it excuses no later failure."""
    if now.outcome == "failed" and (was.outcome != "failed" or was.stand_in):
        return Verdict.FAILED
    if now.outcome == "broken" and was.outcome != "failed":
        return Verdict.FAILED
    less_real = now.stand_in and not was.stand_in
    lost = was.outcome in ("passed", *FAILURES) and (
        now.outcome != "passed" or (less_real and was.outcome in _JUDGED)
    )
    return Verdict.INCONCLUSIVE if lost else Verdict.PASSED
