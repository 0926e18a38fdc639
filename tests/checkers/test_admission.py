"""In the recording, a quota allows one CPU. `plain` gets the default class and 250m; `sized` asks for 750m.

Then `plain` is deleted, and five seconds later `late` takes its place.
"""

import pytest

from harness.model.quota import charge, in_scope
from tests.checkers.altering import Draft

UNMARKED = {"metadata": {"annotations": None}}


@pytest.fixture
def draft():
    return Draft("admission")


@pytest.mark.parametrize("checker", ["priority", "limit ranges", "quota"])
def test_real_admissions_pass(draft, checker):
    (finding,) = draft.findings(checker)
    assert (finding.verdict, finding.remark) == ("passed", False)
    assert finding.explanation[0].endswith(": 3")


@pytest.mark.parametrize(
    ("name", "change", "saying"),
    [
        ("sized", {"priority": 999}, "differs from its class"),
        ("sized", {"preemptionPolicy": "Never"}, "differs from its class"),
        ("sized", {"priority": None}, "no priority at all"),
        ("sized", {"priorityClassName": "unheard-of"}, "does not exist"),
        ("plain", {"priorityClassName": None, "priority": 0}, "did not get the global default"),
    ],
)
def test_a_wrong_priority_fails(draft, name, change, saying):
    assert draft.edit("Pod", name, {"spec": change}).verdict("priority") == "failed"
    assert saying in draft.says("priority")


def test_a_pod_of_no_class_must_have_priority_zero(draft):
    draft.edit("PriorityClass", "", {"globalDefault": False}).edit(
        "Pod", "plain", {"spec": {"priorityClassName": None}}
    )
    assert draft.verdict("priority") == "failed"
    assert draft.edit("Pod", "plain", {"spec": {"priority": 0}}).verdict("priority") == "passed"


@pytest.mark.parametrize(("earlier", "verdict"), [(1, "passed"), (4, "failed")])
def test_a_deleted_class_serves_only_for_as_long_as_a_cache_may_lag(draft, earlier, verdict):
    default = draft.first("PriorityClass", where=lambda one: one.get("globalDefault"))
    draft.insert(default, {}, before=draft.first("Pod", "late"), type="deleted", earlier=earlier)
    assert draft.verdict("priority") == verdict


def test_priorities_are_inconclusive_when_classes_are_hidden(draft):
    draft.drop(draft.of("PriorityClass")).add(
        0, "note", "unrecorded", kind="PriorityClass", reason="forbidden"
    )
    assert draft.verdict("priority") == "inconclusive"


@pytest.mark.parametrize(
    ("resources", "saying"),
    [
        ({"requests": {"cpu": "99m"}, "limits": {"cpu": "1"}}, "cpu min 100m request 99m"),
        ({"requests": {"cpu": "750m"}, "limits": {"cpu": "1001m"}}, "cpu max 1 request 750m, limit 1001m"),
        ({"requests": {"cpu": "750m"}}, "cpu default limit 1 none"),
    ],
)
def test_a_pod_outside_its_range_fails(draft, resources, saying):
    draft.resize("sized", **resources).edit("Pod", "sized", UNMARKED)
    assert draft.verdict("limit ranges") == "failed"
    assert saying in draft.says("limit ranges")


@pytest.mark.parametrize(
    ("entry", "verdict"),
    [
        ({"type": "Container", "maxLimitRequestRatio": {"cpu": "4"}}, "passed"),
        ({"type": "Container", "maxLimitRequestRatio": {"cpu": "3"}}, "failed"),
        ({"type": "Pod", "max": {"cpu": "1"}}, "passed"),
        ({"type": "Pod", "min": {"cpu": "300m"}}, "failed"),
    ],
)
def test_ratios_and_bounds_on_the_whole_pod_are_held(draft, entry, verdict):
    draft.first("LimitRange").body["spec"]["limits"].append(entry)
    assert draft.verdict("limit ranges") == verdict


def test_a_wrong_default_fails_unless_a_webhook_may_have_rewritten_it(draft):
    draft.resize("plain", requests={"cpu": "200m"}, limits={"cpu": "1"})
    assert draft.verdict("limit ranges") == "failed"
    assert "default request 250m 200m" in draft.says("limit ranges")
    metadata = {"name": "scaler", "uid": "scaler", "resourceVersion": "1"}
    draft.add(0, "listed", "MutatingWebhookConfiguration", metadata=metadata)
    assert draft.verdict("limit ranges") == "passed"


def rule(operation="CREATE", resource="pods"):
    return {"rules": [{"operations": [operation], "apiGroups": [""], "resources": [resource]}]}


@pytest.mark.parametrize(
    ("webhook", "verdict"),
    [
        (rule(), "passed"),
        (rule() | {"namespaceSelector": {"matchLabels": {"scaled": "yes"}}}, "passed"),
        (rule() | {"objectSelector": {"matchLabels": {"scaled": "yes"}}}, "inconclusive"),
        (rule() | {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "far"}}}, "failed"),
        (rule(resource="services"), "failed"),
        (rule(operation="UPDATE"), "failed"),
    ],
)
def test_only_a_webhook_that_could_see_the_pod_excuses_its_defaults(draft, webhook, verdict):
    draft.resize("plain", requests={"cpu": "200m"}, limits={"cpu": "1"})
    metadata = {"name": "scaler", "uid": "scaler", "resourceVersion": "1"}
    draft.add(0, "listed", "MutatingWebhookConfiguration", metadata=metadata, webhooks=[webhook])
    assert draft.verdict("limit ranges") == verdict


@pytest.mark.parametrize(("earlier", "verdict"), [(1, "passed"), (4, "failed")])
def test_a_tightened_range_is_overlooked_only_for_as_long_as_a_cache_may_lag(draft, earlier, verdict):
    tighter = {"spec": {"limits": [{"type": "Container", "max": {"cpu": "500m"}}]}}
    draft.insert(draft.first("LimitRange"), tighter, before=draft.first("Pod", "late"), earlier=earlier)
    assert draft.verdict("limit ranges") == verdict
    assert ("the defaults of a moment before" in draft.says()) == (verdict == "passed")


def test_a_range_is_inconclusive_where_its_watch_had_a_gap(draft):
    draft.resize("sized", requests={"cpu": "1m"}).gap("LimitRange", around=draft.first("Pod", "sized"))
    assert draft.verdict("limit ranges") == "inconclusive"


def test_pods_past_the_ceiling_fail_though_the_status_stays_within_it(draft):
    draft.resize("sized", requests={"cpu": "751m"}, limits={"cpu": "1"})
    assert draft.verdict("quota") == "failed"
    assert "to 1001m, past the 1 that the quota team allows\npod requests.cpu\nplain 250m" in draft.says(
        "quota"
    )


@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        ({"status": {"phase": "Succeeded"}}, "passed"),
        ({"metadata": {"deletionTimestamp": "soon", "deletionGracePeriodSeconds": 30}}, "failed"),
        ({"metadata": {"deletionTimestamp": "soon", "deletionGracePeriodSeconds": 1}}, "passed"),
    ],
)
def test_a_pod_is_charged_until_it_has_finished_or_outstayed_its_grace(draft, change, verdict):
    first, *rest = draft.of("Pod", "plain")
    draft.drop(rest).insert(first, change, before=draft.first("Pod", "late"), earlier=4)
    draft.drop([one for one in draft.of("ResourceQuota") if one.at >= rest[0].at])
    assert draft.verdict("quota") == verdict


def test_a_lowered_ceiling_binds_later_pods_and_leaves_those_that_are_there(draft):
    last = draft.of("ResourceQuota")[-1]
    lower = {part: {"hard": {"requests.cpu": "500m"}} for part in ("spec", "status")}
    draft.insert(last, lower, before=last, earlier=2).edit("ResourceQuota", "", lower, since=last.at)
    assert draft.verdict("quota") == "failed"
    assert draft.drop(draft.of("Pod", "late")).verdict("quota") == "passed"


def test_a_charge_that_a_recount_dropped_is_excused_only_if_the_recount_had_a_cause(draft):
    draft.drop(draft.of("Pod", "plain")[1:])  # so the controller took a living pod off the books
    assert draft.verdict("quota") == "inconclusive"

    plain, other = draft.first("Pod", "plain"), {"metadata": {"name": "other", "uid": "other"}}
    other["spec"] = plain.body["spec"] | {"containers": [{"name": "main"}]}
    for change in ("added", "deleted"):
        draft.insert(plain, other, before=plain, type=change)
    assert draft.verdict("quota") == "passed"
    assert "Kubernetes allows this" in draft.says("quota")


def test_a_quota_is_inconclusive_where_the_watch_of_pods_had_a_gap(draft):
    draft.resize("late", requests={"cpu": "1"}).gap("Pod", around=draft.first("Pod", "late"))
    assert draft.verdict("quota") == "inconclusive"


def by_class(operator, *values):
    rule = {"scopeName": "PriorityClass", "operator": operator, "values": list(values)}
    return {"scopeSelector": {"matchExpressions": [rule]}}


@pytest.mark.parametrize(
    ("scope", "matches"),
    [
        ({"scopes": ["NotBestEffort", "NotTerminating"]}, True),
        ({"scopes": ["BestEffort"]}, False),
        ({"scopes": ["Terminating"]}, False),
        ({"scopes": ["CrossNamespacePodAffinity"]}, False),
        (by_class("Exists"), True),
        (by_class("NotIn", "other"), True),
        (by_class("In", "other"), False),
        (by_class("DoesNotExist"), False),
    ],
)
def test_scopes(draft, scope, matches):
    assert in_scope({"spec": scope}, draft.first("Pod", "sized").body) == matches


def test_a_finished_pod_is_counted_only_as_an_object(draft):
    pod = draft.first("Pod", "sized").body
    assert charge(pod).keys() == {"count/pods", "pods", "cpu", "requests.cpu", "limits.cpu"}
    assert charge(pod | {"status": {"phase": "Failed"}}) == {"count/pods": 1}
