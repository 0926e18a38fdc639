from pathlib import Path

ROOT = Path(__file__).parents[2]
OUTSIDE = ("suites/**/*.py", "harness/subjects/armada/client/*.py", "harness/subjects/armada/checkers/*.py")


def test_nothing_that_judges_the_scheduler_imports_it():
    sources = [path for pattern in OUTSIDE for path in ROOT.glob(pattern)]
    assert sources
    assert [path for path in sources if "armada.scheduler" in path.read_text()] == []
