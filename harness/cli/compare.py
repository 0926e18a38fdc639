"""`kube-harness compare`"""

import argparse
from pathlib import Path

from harness.report.conformance import FAILURES, ConformanceReport, Entry, read_report
from harness.terminal import printable, table
from harness.verdict import Verdict, worst
from harness.wording import counted

_ABSENT = Entry(name="", outcome="notRun")


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="kube-harness compare",
        description="Show the tests whose outcomes differ between two conformance reports.",
        epilog="exit status: 1 a test newly fails; else 3 one that was judged no longer is; else 0",
    )
    parser.add_argument("before", type=Path, help="the earlier conformance.yaml")
    parser.add_argument("after", type=Path, help="the later one")
    options = parser.parse_args(arguments)
    before, after = read_report(options.before), read_report(options.after)

    old, new = _tests(before), _tests(after)
    pairs = {name: (old.get(name, _ABSENT), new.get(name, _ABSENT)) for name in sorted(old | new)}
    changed = {name: (was, now) for name, (was, now) in pairs.items() if was.outcome != now.outcome}
    lines = table([("", "before", "after"), *zip(_FACTS, _facts(before), _facts(after), strict=True)])
    for name, (was, now) in changed.items():
        title = " ".join([*(now.behaviours or was.behaviours), name])
        lines += ["", title, f"  {was.outcome} -> {now.outcome}" + (f": {now.reason}" if now.reason else "")]
    failing = sum(was.outcome in FAILURES and now.outcome in FAILURES for was, now in pairs.values())
    lines += [
        "",
        f"{counted(len(changed), 'test')} changed" + (f"; {failing} still failing" if failing else ""),
    ]
    print(printable("\n".join(lines)))
    return worst(_verdict(was, now) for was, now in changed.values()).exit_status


_FACTS = ("Kubernetes", "provider", "kube-harness", "result")


def _facts(report: ConformanceReport) -> tuple[str, ...]:
    provider = report.cluster.provider + (", simulated nodes" if report.cluster.simulated else "")
    return report.cluster.version, provider, report.harness_version, report.result


def _tests(report: ConformanceReport) -> dict[str, Entry]:
    return {f"{area.name}/{test.name}": test for area in report.areas for test in area.tests}


def _verdict(was: Entry, now: Entry) -> Verdict:
    if now.outcome in FAILURES:
        return Verdict.PASSED if was.outcome in FAILURES else Verdict.FAILED
    lost = was.outcome in ("passed", *FAILURES) and now.outcome != "passed"
    return Verdict.INCONCLUSIVE if lost else Verdict.PASSED
