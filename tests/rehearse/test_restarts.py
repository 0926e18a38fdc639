"""An apply leaves alone the mark of a restart that no manifest wrote, and so rolls nothing for it."""

import json

import pytest

from harness.kube.objects import merged
from harness.rehearse import run
from harness.rehearse.plan import parse_plan
from tests.rehearse.checks import live
from tests.rehearse.manifests import Scene, write

pytestmark = live

RESTARTED = {"kubectl.kubernetes.io/restartedAt": "2026-01-01T00:00:00Z"}
DUMPED = {"uid": "1", "resourceVersion": "1"}


def found(folder, before, after, *steps):
    """The quota that comes with the apply leaves no room for a rollout."""
    applied = write(
        folder / "after.yaml", [*after, *Scene("shop", nodes=0).quota("pods", {"pods": 2}).objects]
    )
    start = write(folder / "before.yaml", Scene("shop"), before)
    report = run.rehearse(parse_plan([str(start), *steps, "--apply", str(applied)]))
    assert not report.unsettled
    return [each.kind for each in report.findings]


def web(metadata=None, annotations=None):
    [written] = Scene("shop", nodes=0).deployment("web", 2).objects
    template = {"metadata": {"annotations": annotations}} if annotations else {}
    return [merged(written, {"metadata": metadata or {}, "spec": {"template": template}})]


def test_an_apply_does_not_undo_a_rollout(tmp_path):
    assert found(tmp_path, web(), web(), "--rollout", "all") == []


def test_an_apply_does_not_undo_a_restart_that_a_dump_shows(tmp_path):
    assert found(tmp_path, web(DUMPED, RESTARTED), web()) == []


def test_removing_a_mark_that_was_written_rolls_the_pods(tmp_path):
    assert found(tmp_path, web(annotations=RESTARTED), web()) == ["rollout-stuck"]


def last_applied(annotations=None):
    [written] = web(annotations=annotations)
    return DUMPED | {"annotations": {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(written)}}


def test_an_apply_leaves_any_annotation_that_the_last_one_did_not_write(tmp_path):
    assert found(tmp_path, web(last_applied(), {"example.invalid/reloaded": "1"}), web()) == []


@pytest.mark.parametrize("removal", ["last-applied", "exported", "null", "null-map"])
def test_a_mark_in_a_dump_rolls_the_pods_if_the_apply_removes_it(tmp_path, removal):
    before = web(last_applied(RESTARTED) if removal == "last-applied" else DUMPED, RESTARTED)
    after = web(DUMPED if removal == "exported" else {})
    if removal == "null":
        after[0]["spec"]["template"]["metadata"]["annotations"] = dict.fromkeys(RESTARTED)
    if removal == "null-map":
        after[0]["spec"]["template"]["metadata"]["annotations"] = None
    assert found(tmp_path, before, after) == ["rollout-stuck"]


def test_what_kubectl_once_applied_says_nothing_of_what_helm_wrote_since(tmp_path):
    adopted = merged(last_applied(), {"annotations": {"meta.helm.sh/release-name": "shop"}})
    assert found(tmp_path, web(adopted, {"checksum/config": "1"}), web()) == ["rollout-stuck"]
