import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
COUNTS = {"PRI": 13, "PRE": 23, "PDB": 20, "EVI": 30, "QUO": 25, "LIM": 12, "ADM": 7}


def test_the_table_is_current():
    command = [sys.executable, "scripts/behaviour_table.py", "--check"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


def test_no_behaviour_has_lost_its_test():
    listed = re.findall(r"^\| (\w{3}-\d+) ", (ROOT / "docs" / "behaviours.md").read_text(), re.MULTILINE)
    assert listed == [f"{area}-{number}" for area, count in COUNTS.items() for number in range(1, count + 1)]
