import re
import subprocess
import sys
from pathlib import Path

from harness.prove.campaign import broken_profiles

ROOT = Path(__file__).parents[2]
COUNTS = {"PRI": 13, "PRE": 26, "PDB": 20, "EVI": 31, "QUO": 26, "LIM": 12, "ADM": 8}


def test_the_table_is_current():
    command = [sys.executable, "scripts/behaviour_table.py", "--check"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


def test_no_behaviour_has_lost_its_test():
    listed = re.findall(
        r"^\| (\w{3}-\d+) ", (ROOT / "docs/reference/behaviours.md").read_text(), re.MULTILINE
    )
    assert listed == [f"{area}-{number}" for area, count in COUNTS.items() for number in range(1, count + 1)]


def test_every_row_has_evidence_and_the_broken_clusters_are_credited_with_just_what_they_claim():
    rows = re.findall(
        r"^\| ([A-Z]+-\d+) .*\| (.*) \|$", (ROOT / "docs/reference/behaviours.md").read_text(), re.M
    )
    credited = {
        (behaviour, cluster)
        for behaviour, cell in rows
        for clusters in re.findall(r"broken cluster: ([^<]+)", cell)
        for cluster in clusters.split(", ")
    }

    assert len(rows) >= 212
    assert [behaviour for behaviour, cell in rows if not cell] == []
    assert credited == {
        (behaviour, one.path.stem) for one in broken_profiles([]) for behaviour in one.must_fail
    }


def test_a_new_behaviour_with_no_evidence_is_refused():
    program = "from scripts.behaviour_table import *; render(collect() | {'PRI-99': []})"
    result = subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True, text=True)
    assert (result.returncode, "nothing shows that PRI-99 can fail" in result.stderr) == (1, True)
