"""Whole rehearsals, each a folder with manifests and a case.json.

The outcomes at the top level were seen on real kubelets. Those in gate/ and what-if/ are reasoned from
Kubernetes' rules and the public report that `source` names.
"""

import json
import subprocess
import sys
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

from tests.rehearse.checks import slow

pytestmark = slow

CASES = Path(__file__).with_name("cases")


def assert_among(wanted, entries):
    def matches(entry, key):
        return any(fnmatchcase(entry[key], pattern) for pattern in wanted[key].split("|"))

    same = [entry for entry in entries if matches(entry, "kind") and matches(entry, "object")]
    assert same, entries
    assert all(word in json.dumps(same) for word in wanted.get("says", ())), same


@pytest.mark.parametrize("path", sorted(CASES.rglob("case.json")), ids=lambda path: path.parent.name)
def test_the_outcome(path):
    case = json.loads(path.read_text())
    command = [sys.executable, "-m", "harness", "rehearse", *case["args"], "--format", "json"]
    first, *others = (
        subprocess.run(command, cwd=path.parent, capture_output=True, text=True, timeout=600)
        for _ in range(case.get("runs", 1))
    )
    assert all((other.returncode, other.stdout) == (first.returncode, first.stdout) for other in others)
    assert first.returncode in case.get("exit", [1 if case.get("expect") else 0]), first.stdout + first.stderr
    if first.returncode == 2:
        assert all(word in first.stderr for word in case["error"]), first.stderr
        return
    report = json.loads(first.stdout)
    for wanted in case.get("expect", ()):
        assert_among(wanted, report["findings"])
    for wanted in case.get("mention", ()):
        assert_among(wanted, report["findings"] + report["warnings"])
    assert not [each for each in report["findings"] if {"*", each["kind"]} & set(case.get("forbid", ()))]
