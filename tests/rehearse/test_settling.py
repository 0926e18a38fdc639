"""A cache that lags changes no finding."""

import json
from collections import Counter

from harness.rehearse import run
from harness.rehearse.plan import parse_plan
from harness.rehearse.simulation import settling
from tests.rehearse.checks import live
from tests.rehearse.reach.fleets import budget, classes, obj, workload

pytestmark = live


def test_a_quota_that_admission_only_believes_to_be_full_refuses_nothing(tmp_path, monkeypatch):
    refusals, repeated = [], Counter()

    def lagging(*arguments, real=settling.refusal_of):
        """Gives each refusal three more times after it has ceased to be true."""
        if refusal := real(*arguments):
            refusals.append(refusal)
        elif refusals and repeated[len(refusals)] < 3:
            repeated[len(refusals)] += 1
            return refusals[-1]
        return refusal

    monkeypatch.setattr(settling, "refusal_of", lagging)
    quota = obj("v1", "ResourceQuota", "pods", "shop", spec={"hard": {"pods": 2}})
    shop = [*classes(), workload("web", "shop", 2, 100), budget("web", "shop", {"minAvailable": 1}), quota]
    (tmp_path / "shop.json").write_text(json.dumps(shop))

    report = run.rehearse(parse_plan([str(tmp_path / "shop.json"), "--drain", "all"]))

    assert repeated
    assert (report.findings, report.unsettled) == ([], None)
    assert [each.kind for each in report.warnings] == ["create-delayed"]


def test_a_full_quota_is_asked_about_again_only_when_something_has_changed(tmp_path, monkeypatch):
    asked = Counter()

    def counting(api, view, controller, missing, real=settling.refusal_of):
        refusal = real(api, view, controller, missing)
        if refusal and not refusal.is_stale(view):
            asked[view.all("ResourceQuota")[0]["metadata"]["resourceVersion"]] += 1
        return refusal

    monkeypatch.setattr(settling, "refusal_of", counting)
    quota = obj("v1", "ResourceQuota", "pods", "shop", spec={"hard": {"pods": 4}})
    (tmp_path / "shop.json").write_text(json.dumps([*classes(), workload("web", "shop", 5, 100), quota]))

    report = run.rehearse(parse_plan([str(tmp_path / "shop.json")]))

    assert [each.kind for each in report.findings] == ["create-refused"]
    assert max(asked.values()) <= 2  # while loading, and to settle
