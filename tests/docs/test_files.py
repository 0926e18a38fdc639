"""The manual's YAML and JSON, read by the code that would read the user's copy."""

import pytest
import yaml

from harness.faults.schedule import read_schedule
from harness.history import open_history
from harness.providers.profile import load_profile
from harness.rehearse.plan import parse_plan
from harness.rehearse.selection import sources_of
from harness.rehearse.stand_ins.definitions import load_stand_ins
from tests.docs.manual import ROOT, blocks, each


def profile(path):
    assert load_profile(path).nodes


def settings(path):
    plan = parse_plan(["--config", str(path), "--env", "prod"])
    assert sources_of(plan, plan.settings)


def schedule(path):
    assert read_schedule(path)


def history(path):
    assert [record.type for record in open_history(path)] == ["added"]


def job_file(path):
    pytest.importorskip("armada_client", reason="needs the armada extra")
    from harness.subjects.armada.client.job_file import read_job_file

    read_job_file(path)


def workflow_steps(path):
    inputs = yaml.safe_load((ROOT / "action.yml").read_text())["inputs"]
    steps = yaml.safe_load(path.read_text())
    if isinstance(steps, dict):  # a whole workflow
        steps = [step for job in steps["jobs"].values() for step in job["steps"]]
    (step,) = [step for step in steps if "kube-harness" in step["uses"]]
    assert step["with"].keys() <= inputs.keys()


# By a piece of text that only that sort of file has. Anything else must be a profile.
READERS = {
    "makes:": lambda path: load_stand_ins([str(path)]),
    "environments:": settings,
    '"rounds"': schedule,
    "kube-harness-history": history,
    "jobSetId:": job_file,
    "- uses:": workflow_steps,
}


@each("example", blocks("yaml", "json"))
def test_a_file_loads(example, tmp_path):
    path = tmp_path / "example"
    path.write_text(example.text)

    next((read for sign, read in READERS.items() if sign in example.text), profile)(path)
