"""Patches against what was written, and what counts as verified. No cluster is needed."""

import copy
import json
import random
from dataclasses import replace

import pytest

from harness.errors import HarnessError
from harness.findings import Finding
from harness.patches import Edit, Field, Patch
from harness.rehearse import kinds
from harness.rehearse.findings import Report
from harness.rehearse.formats import render
from harness.rehearse.json_patch import NoSuchItem, edit_in_place
from harness.rehearse.patching import Written, apply_patch, describe_patches
from harness.rehearse.plan import parse_plan
from harness.rehearse.reading import read_inputs
from harness.rehearse.verification import MAX_TRIES, judge_fix, verify_fixes
from tests.rehearse.manifests import Scene, write

WEB = "shop/Deployment/web"
CONTAINERS = ("spec", "template", "spec", "containers")
POOL = "1:name=extra,cpu=2,memory=1Gi"


def read(*words):
    plan = parse_plan(list(map(str, words)))
    return Written(read_inputs(plan, Report()), plan.nodes)


@pytest.fixture
def shop(tmp_path):
    return write(tmp_path / "shop.yaml", Scene("shop", 0).deployment("web", 1))


def scaled_to(replicas):
    return Patch(f"To {replicas}.", (Edit(WEB, ("spec", "replicas"), replicas),))


def found(kind=kinds.UNSCHEDULABLE, pods=1, *patches):
    return Finding(kind, WEB, "Why.", "How.", figures={"pods": pods}, patches=patches)


def replicas_of(written):
    return [each.spec.get("replicas") for bundle in written.bundles for each in bundle.of("Deployment")]


def by_the_standard(obj, operation):
    *parents, last = (each.replace("~1", "/").replace("~0", "~") for each in operation["path"].split("/")[1:])
    for key in parents:
        obj = obj[int(key) if isinstance(obj, list) else key]
    if isinstance(obj, list) and last == "-":
        return obj.append(operation["value"])
    last = int(last) if isinstance(obj, list) else last
    assert operation["op"] != "add" or isinstance(obj, dict), "adding at a position would insert"
    if operation["op"] != "add":
        obj[last]  # must exist
    return obj.pop(last) if operation["op"] == "remove" else obj.__setitem__(last, operation["value"])


@pytest.mark.parametrize("seed", range(20))
def test_the_operations_do_what_the_edits_did(seed):
    chance = random.Random(seed)
    edited = {"a/b": {"~": 1}, "empty": None, "containers": [{"name": "x"}, {"name": "y", "a/b": {}}]}
    patched = copy.deepcopy(edited)
    for _ in range(30):
        start = chance.choice([(), ("containers", "y"), ("containers", 0)])
        rest = chance.choice([("a/b", "~"), ("a/b",), ("empty", "c", "d"), ("list", "-"), ("empty",)])
        if operation := edit_in_place(edited, start + rest, chance.choice([None, 0, False, "v", {"k": 1}])):
            by_the_standard(patched, copy.deepcopy(operation))
        assert patched == edited


@pytest.mark.parametrize(
    "path", [("containers", "z", "a"), ("containers", 1), ("initContainers", "x", "a"), ("b", 0)]
)
def test_an_item_that_is_not_written_is_not_invented(path):
    with pytest.raises(NoSuchItem):
        edit_in_place({"containers": [{"name": "x"}]}, path, 1)


def test_a_patch_names_positions_and_leaves_the_input_alone(shop):
    written = read(shop)
    edit = Edit(WEB, (*CONTAINERS, "main", "resources", "limits", "example.com/gpu"), "1")

    patch, patched = apply_patch(written, Patch("Limit.", (edit,)))

    path = "/spec/template/spec/containers/0/resources/limits"
    assert patch.changes[0]["patch"] == [{"op": "add", "path": path, "value": {"example.com/gpu": "1"}}]
    for manifest, limited in (
        (written.inputs.head.built_in[0], False),
        (patched.inputs.head.built_in[0], True),
    ):
        assert ("limits" in str(manifest.body), "limits" in str(manifest.document.value)) == (
            limited,
            limited,
        )


def test_the_state_before_a_step_is_not_rewritten_to_fix_that_step(shop, tmp_path):
    change = write(tmp_path / "change.yaml", Scene("shop", 0).deployment("web", 2))
    written = read(shop, "--apply", change)

    assert replicas_of(apply_patch(written, scaled_to(5), f"--apply {change}")[1]) == [1, 5]
    assert replicas_of(apply_patch(written, scaled_to(5))[1]) == [5, 5]


def test_more_replicas_are_asked_of_the_autoscaler(tmp_path):
    target = {"kind": "Deployment", "name": "web"}
    scene = (
        Scene("shop", 0)
        .deployment("web")
        .add("HorizontalPodAutoscaler", "auto", scaleTargetRef=target, maxReplicas=2)
    )

    patch, _ = apply_patch(read(write(tmp_path / "in.yaml", scene)), scaled_to(3))

    (change,) = patch.changes
    assert change["object"] == "shop/HorizontalPodAutoscaler/auto"
    assert {each["path"]: each["value"] for each in change["patch"]} == {
        "/spec/minReplicas": 3,
        "/spec/maxReplicas": 3,
    }


def test_nodes_are_added_in_the_way_that_they_were_given(shop, tmp_path):
    patch = Patch("Add.", nodes=(POOL,))
    with_objects = read(write(tmp_path / "nodes.yaml", Scene("shop", 1).deployment("web", 1)))

    assert apply_patch(read(shop), patch) is None
    assert apply_patch(read(shop, "--nodes", "2:cpu=1,memory=1Gi"), patch)[1].nodes == [
        "2:cpu=1,memory=1Gi",
        POOL,
    ]
    described, patched = apply_patch(with_objects, patch)
    assert (described.nodes, described.changes[0]["action"]) == ((), "create")
    assert [each.ref.name for each in patched.inputs.head.of("Node")] == ["shop-1", "extra-1"]


def test_a_report_shows_only_patches_that_change_what_was_written(shop):
    injected = Patch("Sidecar.", (Edit(WEB, (*CONTAINERS, "proxy", "image"), "x"),))
    absent = Patch("Other.", (Edit("shop/Deployment/other", ("spec", "replicas"), 2),))
    finding = found(kinds.UNSCHEDULABLE, 1, injected, absent, scaled_to(1), scaled_to(2))
    report = Report(findings=[replace(finding, cause_field=Field(WEB, (*CONTAINERS, "main", "image")))])

    describe_patches(report, read(shop))

    (shown,) = json.loads(render(report, "json"))["findings"]
    assert [(each["summary"], each["status"]) for each in shown["patches"]] == [("To 2.", "not tried")]
    assert shown["cause_field"] == {"object": WEB, "path": [*CONTAINERS, 0, "image"]}
    assert '- {"op": "replace", "path": "/spec/replicas", "value": 2}' in render(report, "text")


@pytest.mark.parametrize(
    ("after", "verified", "reason"),
    [
        (Report(), True, ""),
        (Report(findings=[found(kinds.PREEMPTED, 2)]), True, ""),
        (Report(warnings=[found(kinds.CREATE_DELAYED)]), True, "brings a warning: create-delayed"),
        (Report(findings=[found()]), False, "remains"),
        (Report(warnings=[found()]), False, "remains, as a warning"),
        (Report(findings=[found(kinds.PREEMPTED, 3)]), False, "worsens preempted"),
        (Report(findings=[found(kinds.POD_LOST)]), False, "brings pod-lost"),
        (Report(unsettled="It hung."), False, "inconclusive. It hung."),
        (Report(skipped={WEB: "why"}), False, f"skips {WEB}"),
    ],
)
def test_what_counts_as_verified(after, verified, reason):
    outcome = judge_fix(found(), Report(findings=[found()], accepted=[found(kinds.PREEMPTED, 2)]), after)

    assert outcome.verified == verified
    assert reason in outcome.reason


def test_patches_are_tried_until_one_is_verified(shop):
    def replay(written):
        if replicas_of(written) == [2]:
            raise HarnessError("it is invalid")
        return Report(findings=[found()] * (replicas_of(written) == [3]))

    report = Report(findings=[found(kinds.UNSCHEDULABLE, 1, *map(scaled_to, (2, 3, 4, 5)))])

    verify_fixes(report, read(shop), replay)

    patches = report.findings[0].patches
    assert [(each.summary, each.verified) for each in patches] == [
        ("To 4.", True),
        ("To 2.", False),
        ("To 3.", False),
        ("To 5.", None),
    ]
    assert "it is invalid" in patches[1].reason


def test_a_patch_that_uncovers_a_finding_is_completed_with_that_ones(shop):
    uncovered = found(kinds.PREEMPTED, 1, Patch("Add.", nodes=(POOL,)))
    report = Report(findings=[found(kinds.UNSCHEDULABLE, 1, scaled_to(2))])

    verify_fixes(
        report,
        read(shop, "--nodes", "1:cpu=1,memory=1Gi"),
        lambda written: Report(findings=[uncovered] * (POOL not in written.nodes)),
    )

    assert [(each.summary, each.verified) for each in report.findings[0].patches] == [
        ("To 2. Add.", True),
        ("To 2.", False),
    ]


def test_trying_ends_and_one_patch_is_played_once(shop):
    more, plays = Patch("Add.", nodes=(POOL,)), []
    findings = [found(kinds.UNSCHEDULABLE, 1, more), found(kinds.PREEMPTED, 1, more)]
    report = Report(findings=findings)

    verify_fixes(
        report,
        read(shop, "--nodes", "1:cpu=1,memory=1Gi"),
        lambda written: plays.append(written) or Report(findings=findings),
    )

    assert len(plays) == MAX_TRIES
    assert {each.verified for finding in report.findings for each in finding.patches} == {False}
