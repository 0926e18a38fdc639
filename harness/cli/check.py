"""`kube-harness check`: judge stored histories again, with no cluster."""

import argparse
from pathlib import Path

from harness.checkers.core.counts import counts_table
from harness.checkers.core.run import judge
from harness.history import open_history
from harness.model.versions import minor_version, untested_notice
from harness.verdict import Verdict, worst


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="kube-harness check",
        description="Judge a stored history again, with no cluster.",
        epilog="exit status: 0 all held; 1 a promise was broken; 2 bad input; 3 inconclusive",
    )
    parser.add_argument("histories", nargs="+", type=Path, metavar="HISTORY", help="as in reports/history/")
    paths = parser.parse_args(arguments).histories
    return worst([_judge(path) for path in paths]).exit_status


def _judge(path: Path) -> Verdict:
    history = open_history(path)
    if notice := untested_notice(minor_version(history.about.get("kubernetes"))):
        print(notice)
    findings, counts = judge(history)
    for line in (*findings, *counts_table(counts)):
        print(line)
    if not findings:
        print(f"{path}: inconclusive: it holds nothing that a checker judges")
        return Verdict.INCONCLUSIVE
    verdict = worst(finding.verdict for finding in findings)
    print(f"{path}: {verdict}")
    return verdict
