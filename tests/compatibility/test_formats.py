"""What release 567362a stored opens whole. tests/profiles does the same for a profile."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

import pytest

from harness.cli.main import main
from harness.documents import read_documents
from harness.faults.schedule import read_schedule
from harness.findings import Finding
from harness.history import State, open_history
from harness.providers import registry
from harness.providers.native.cluster import NativeCluster
from harness.rehearse.accepted import apply_accepted, read_accepted
from harness.rehearse.findings import Report
from harness.rehearse.formats import render
from harness.rehearse.inputs.intake import bundle_of
from harness.subjects.podscaler.cache.escalations import read_escalations
from harness.subjects.podscaler.cache.usage import UsageFile
from harness.undo.file import read_journal
from tests.podscaler.support import Webhook, resources_of, step_pod

STORED = Path(__file__).with_name("567362a")


def stored(name):
    return json.loads((STORED / name).read_text())


def stored_lines(name):
    return list(map(json.loads, (STORED / name).read_text().splitlines()))


def includes(new, old):
    """A later release may add keys, and nothing else."""
    if isinstance(old, dict):
        return all(key in new and includes(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(includes, new, old))
    return new == old


def findings_in(entries):
    return [
        Finding(one["kind"], one["object"], one["cause"], one["mend"], one["evidence"], one["step"])
        for one in entries
    ]


def test_a_history_gives_every_record_and_can_be_judged_and_drawn(tmp_path, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    path = STORED / "history.jsonl"
    header, *lines, _end = stored_lines(path.name)

    history = open_history(path)

    assert includes(history.about, header["about"])
    assert history.started == header["started"]
    assert includes([record._asdict() for record in history], lines)
    assert {"high", "web"} <= {pod["metadata"]["labels"].get("app") for pod in State(history).all("Pod")}
    assert main(["check", str(path)]) == 0
    assert main(["timeline", str(path), "--output", str(tmp_path / "page.html")]) == 0
    assert "scheduler restart" in (tmp_path / "page.html").read_text()


def test_a_clusters_directory_gives_its_owner_nodes_and_programs(tmp_path, monkeypatch):
    monkeypatch.setenv("KUBE_HARNESS_STATE", str(shutil.copytree(STORED / "state", tmp_path / "state")))
    record, state = (stored(f"state/clusters/sample/{name}.json") for name in ("cluster", "state"))
    del record["version"]

    home = registry.find("sample")
    cluster = NativeCluster(home, None)

    assert registry.homes() == [home]
    assert includes(asdict(home), record)
    assert home.kept_marker.exists()
    assert cluster.kubeconfig == home.path / "kubeconfig"
    assert list(cluster.nodes) == state["nodes"]
    assert includes(asdict(cluster._toolbox), state["toolbox"])


def test_an_undo_journal_gives_its_cluster_and_every_step():
    header, *lines = stored_lines("journal.jsonl")

    address, steps = read_journal(STORED / "journal.jsonl")

    assert includes(asdict(address), header["cluster"])
    read = [
        {"add": number, "step": type(step).__name__, "with": vars(step)} for number, step in steps.items()
    ]
    assert includes(read, lines)


def test_a_fault_schedule_gives_every_round():
    rounds = read_schedule(STORED / "schedule.json")

    read = [asdict(one) | {"faults": list(one.faults)} for one in rounds]
    assert includes(read, stored("schedule.json")["rounds"])


def test_a_snapshot_gives_every_object():
    bundle = bundle_of(read_documents(STORED / "snapshot.json"), "default", Report())

    items = stored("snapshot.json")["items"]
    for item in items:  # a rehearsal's own cluster gives these anew
        item.pop("status", None)
        for key in ("uid", "ownerReferences", "creationTimestamp", "generation"):
            item["metadata"].pop(key, None)
    assert includes([manifest.body for manifest in bundle.built_in], items)


@pytest.mark.parametrize(
    ("file", "accepted", "unused"),
    [("accepted.yaml", ["rollout-stuck"], 1), ("report.json", ["drain-blocked", "rollout-stuck"], 0)],
)
def test_accepted_findings_and_an_old_report_accept_what_they_did(file, accepted, unused):
    old = stored("report.json")
    report = Report(findings=findings_in(old["findings"] + old["accepted"]), kubernetes=old["kubernetes"])

    apply_accepted(report, read_accepted(STORED / file))

    assert sorted(finding.kind for finding in report.accepted) == accepted
    assert len(report.unused_acceptances) == unused


def test_a_json_report_still_has_every_key():
    old = stored("report.json")
    old["warnings"] = old["findings"]  # the sample has none, and they have the same keys
    plain = ("assumptions", "unused_acceptances", "steps", "workloads", "nodes", "kubernetes", "unsettled")
    report = Report(
        **{key: old[key] for key in plain},
        **{key: findings_in(old[key]) for key in ("findings", "accepted", "warnings")},
        skipped={one["object"]: one["reason"] for one in old["skipped"]},
    )

    new = json.loads(render(report, "json"))

    assert isinstance(new["untested"], str)
    assert includes(new, old | {"untested": new["untested"]})


def test_a_pod_scaler_cache_gives_every_run_and_the_same_requests():
    cache = STORED / "cache"
    files = {str(path.relative_to(cache)): path.read_text() for path in cache.rglob("*.json")}

    admitted = Webhook(files).admit(step_pod({"cpu": "1", "memory": "1Gi"}))

    # The run used 2 cores and 2e9 bytes. Its bins' p80 is 2.08 times the unit, and the buffer is a fifth.
    assert resources_of(admitted)["requests"] == {"cpu": "2496m", "memory": "2437500Ki"}
    assert read_escalations(files.pop("escalations/v1.json").encode()) == {"step/killed-test": {"memory": 1}}
    for text in files.values():
        assert includes(json.loads(UsageFile.read(text.encode()).content()), json.loads(text))
