"""One input and one seed give one report, and several placements are merged into one."""

from unittest.mock import Mock

import pytest

from harness.errors import HarnessError, Inconclusive
from harness.findings import Finding
from harness.rehearse import kinds, run
from harness.rehearse.findings import Report
from harness.rehearse.formats import render
from harness.rehearse.merging import merged, over_placements
from harness.rehearse.plan import parse_plan
from harness.rehearse.playing import open_stage
from harness.rehearse.reading import read_inputs
from harness.rehearse.scenario import Scenario
from harness.rehearse.simulation.callbacks import Callbacks
from harness.rehearse.simulation.chance import masked
from harness.rehearse.simulation.scheduler_config import with_tie_breaker
from harness.rehearse.simulation.settling import Settler
from harness.rehearse.steps.rollout import Rollout
from tests.rehearse.checks import live, slow
from tests.rehearse.manifests import Scene, claims, obj, priority_class, write


def marked(marks):
    return lambda test: marks[0](marked(marks[1:])(test)) if marks else test


def tight():
    scene = Scene("tight", 3, cpu="4").deployment("db", 1, "2500m")
    return scene.deployment("api", 3, "1").deployment("web", 4, "500m")


def races(folder):
    """Equal victims, rivals for one quota and for one node's room, and a rollout that picks old pods."""
    victims, quota = Scene("victims", 3), Scene("quota", 2).quota("pods", {"pods": "9"})
    room = Scene("room", 3).deployment("old", 7, "500m")
    start = [victims, quota, room]
    changes = [Scene(each.name, 0) for each in start]
    for name in "abc":
        victims.deployment(name, 2, "1")
        quota.deployment(name, 2)
        changes[1].deployment(name, 4)
        changes[2].deployment(name, 2, "700m")
    changes[0].deployment("urgent", 2, "1", {"priorityClassName": "high"})
    changes[2].deployment("old", 6, "400m")
    paths = (
        write(folder / "start.yaml", [priority_class("high", 10)], *start),
        write(folder / "new.yaml", *changes),
    )
    return paths[0], "--apply", paths[1], "--drain", "room-1", "--lose", "victims-2"


@marked(live)
def test_races_come_out_the_same_way_every_time(rehearse, tmp_path):
    words = races(tmp_path)
    first, second = rehearse(*words), rehearse(*words)
    assert {kinds.PREEMPTED, kinds.CREATE_REFUSED, kinds.UNSCHEDULABLE} <= {
        each.kind for each in first.findings
    }
    assert render(first, "json") == render(second, "json")


@marked(live)
def test_two_revisions_do_not_race_for_the_place_that_an_eviction_frees(
    control_plane_can_run, tmp_path, monkeypatch
):
    allowed = []

    def admit(self, request, real=Callbacks.admit):
        allowed.append(len(self.may_create))
        return real(self, request)

    monkeypatch.setattr(Callbacks, "admit", admit)
    scene = Scene("shop", 2).quota("pods", {"pods": "2"}).deployment("web", 2)
    path = write(tmp_path / "in.yaml", scene)
    report = run.rehearse(parse_plan([str(path), "--rollout", "all", "--drain", "shop-1"]))
    assert kinds.ROLLOUT_STUCK in {each.kind for each in report.findings}
    assert max(allowed) == 1


def test_a_rollout_gives_the_same_template_however_often_the_workload_was_nudged():
    """Its hash decides which revision's pod is scheduled first."""

    def rolled(generation, template):
        web = obj("Deployment", "web", "shop") | {"spec": {"template": template}}
        web["metadata"]["generation"] = generation
        Rollout("shop/Deployment/web").play(context := Mock(get=Mock(return_value=web)))
        return context.patch.call_args.args[1]["spec"]["template"]

    first = rolled(1, {})
    assert rolled(7, {}) == first
    assert rolled(2, first) != first


@marked(slow)
def test_the_seed_that_is_printed_replays_what_only_some_placements_show(rehearse, tmp_path):
    words = write(tmp_path / "in.yaml", tight()), "--drain", "all"
    (finding,) = [
        each for each in rehearse(*words, "--placements", "8").findings if each.kind == "unschedulable"
    ]
    cause, _, tally = finding.cause.partition(" Seen in ")
    assert tally[0] in "1234567"
    assert cause in [
        each.cause for each in rehearse(*words, "--seed", tally.split()[-1].rstrip(".")).findings
    ]


def pending(pods, cause, **figures):
    return Finding(kinds.UNSCHEDULABLE, "shop/Deployment/db", cause, figures={"pods": pods, **figures})


def test_a_finding_is_counted_and_told_at_its_worst():
    reports = {
        4: Report(findings=[pending(1, "One.", cpu=3)], assumptions=["A."]),
        5: Report(warnings=[pending(1, "Only waits.")], assumptions=["A.", "B."]),
        6: Report(findings=[pending(2, "Two.", cpu=1)]),
    }
    report = over_placements(reports)
    assert report.findings == [pending(2, "Two. Seen in 2 of 3 placements; replay it with --seed 6.", cpu=3)]
    assert not report.warnings
    assert report.assumptions[:2] == ["A.", "B."]


def test_one_play_that_does_not_settle_is_neither_a_pass_nor_hides_the_findings_of_another():
    report = merged([Report(findings=[pending(1, "One.")]), Report(unsettled="It waits."), Report()])
    assert (report.unsettled, len(report.findings)) == ("It waits.", 1)


def test_a_new_node_or_template_leaves_the_order_of_the_other_nodes():
    def order(seed, revision, nodes):
        metadata = {
            "name": "x",
            "generateName": f"web-{revision}-",
            "labels": {"pod-template-hash": revision},
        }
        scores = Callbacks(seed).prioritize({"Pod": {"metadata": metadata}, "NodeNames": list(nodes)})
        return [
            each["Host"] for each in sorted(scores, key=lambda each: each["Score"]) if each["Host"] != "z"
        ]

    assert order(1, "5d8f", "abcdefgh") == order(1, "77c9", "zhgfedcba") != order(2, "5d8f", "abcdefgh")


def test_a_profile_keeps_its_own_ranking_of_nodes():
    plugins = {
        "multiPoint": {"disabled": [{"name": "ImageLocality"}]},
        "score": {"enabled": [{"name": "NodeResourcesFit", "weight": 5}]},
    }
    (profile,) = with_tie_breaker({"profiles": [{"plugins": plugins}]}, {})["profiles"]
    weights = {each["name"]: each["weight"] for each in profile["plugins"]["multiPoint"]["enabled"]}
    assert "ImageLocality" not in weights
    assert profile["plugins"]["score"]["enabled"][0]["weight"] * 3 == weights["TaintToleration"] * 5


def test_only_random_names_are_masked():
    text = "shop/web-5d8f-x2k9z, web-5d8f-x2k9z. db-bcdfg"
    assert masked(text, {"web-5d8f-x2k9z"}) == "shop/web-5d8f-xxxxx, web-5d8f-xxxxx. db-bcdfg"


@pytest.mark.parametrize("word", ["--seed=-1", "--seed=x", "--placements=0", "--placements=101"])
def test_a_bad_number_is_refused(word):
    with pytest.raises(HarnessError, match="give a whole number"):
        parse_plan(["in.yaml", word])


@marked(live)
def test_a_play_leaves_nothing_for_the_next_on_the_same_control_plane(tmp_path, capsys):
    def scenario(name, *groups):
        plan = parse_plan([str(write(tmp_path / name, *groups))])
        return Scenario(read_inputs(plan, Report()).head)

    restricted = {"pod-security.kubernetes.io/enforce": "restricted"}
    untidy = Scene("shop", 2).deployment("web", 3, "1").stateful_set("db", 1, **claims()).job("once")
    others = [priority_class("usual", 5, globalDefault=True), obj("Namespace", "default", labels=restricted)]
    probe = scenario(
        "probe.yaml",
        Scene("shop", 1).deployment("web", 3, "1").budget("db", "db", minAvailable=1),
        Scene("default", 1).deployment("app", 1).deployment("api", 1, pod={"priorityClassName": "usual"}),
    )
    with open_stage(parse_plan(["unused"])) as stage:
        before = stage.play(probe)
        stage.play(scenario("untidy.yaml", untidy, others))
        assert stage.play(probe) == before
    assert len(before.findings) == 3
    assert capsys.readouterr().err.count("Starting ") == 1


@marked(slow)
def test_what_would_wait_for_ever_still_ends_in_a_verdict(rehearse, tmp_path):
    scene = Scene("shop", 2).deployment("gated", 2, pod={"schedulingGates": [{"name": "example.com/never"}]})
    scene.deployment("foreign", 2, pod={"schedulerName": "nobody"})
    scene.deployment("slow", 2, minReadySeconds=10**8, progressDeadlineSeconds=10**9)
    scene.stateful_set("db", 1, **claims(storageClassName="none", selector={"matchLabels": {"no": "such"}}))
    scene.job("fragile", backoffLimit=0).job("stubborn", backoffLimit=10**6).pod("held")
    scene.objects[-1]["metadata"]["finalizers"] = ["example.com/never"]
    report = rehearse(write(tmp_path / "in.yaml", scene), "--rollout", "all", "--drain", "all")
    assert {kinds.JOB_FAILED, kinds.POD_LOST} <= {each.kind for each in report.findings}


@marked(slow)
def test_a_step_that_never_settles_still_shows_what_it_did(tmp_path, monkeypatch):
    settle = Settler.settle

    def restless(self, **options):
        settle(self, **options)
        if self._view.step_events.departed:
            raise Inconclusive("gave up waiting for a test")

    monkeypatch.setattr(Settler, "settle", restless)
    report = run.rehearse(
        parse_plan([str(write(tmp_path / "in.yaml", Scene("shop", 1).pod("bare"))), "--lose", "shop-1"])
    )
    assert "waiting for a test" in report.unsettled
    assert [each.kind for each in report.findings] == [kinds.POD_LOST]
