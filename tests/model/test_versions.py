"""Rules of versions that no cluster here can run, as their sources state them."""

import re
from pathlib import Path

import pytest

from harness.bundled import SUITES
from harness.kube.pods import preemption_nominee
from harness.model.node_filters import Filter, tolerates
from harness.model.versions import Rule
from tests.model.objects import node, pod, verdicts


@pytest.mark.parametrize(
    ("operator", "bound", "tolerated"),
    [("Gt", "900", ["950"]), ("Lt", "900", ["-5", "80"]), ("Gt", "0900", []), ("Equal", "900", ["900"])],
)
def test_a_comparing_toleration_compares_numbers(operator, bound, tolerated):
    spec = {"tolerations": [{"key": "sla", "operator": operator, "value": bound}]}
    values = ["-5", "80", "900", "950", "0950", "high", "", "9" * 19]
    assert [
        one for one in values if tolerates(spec, {"key": "sla", "value": one, "effect": "NoSchedule"})
    ] == tolerated


@pytest.mark.parametrize(("version", "failures"), [((1, 37), set()), ((1, 38), {Filter.MAX_SKEW})])
def test_a_spread_with_an_empty_selector_counts_every_pod_from_1_38(version, failures):
    rule = {"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule", "labelSelector": {}}
    nodes = [node(name, {"zone": name}) for name in "ab"]
    found = verdicts(pod("new", topologySpreadConstraints=[rule]), nodes, [pod("old", nodeName="a")], version)
    assert found == {"a": failures, "b": set()}


@pytest.mark.parametrize(
    ("message", "nominee"),
    [
        ("0/1 nodes are available: 1 Insufficient cpu.", "a"),
        (
            "preemption: not eligible due to a terminating pod on the nominated node.",
            "a",
        ),
        (
            "0/1 nodes are available. preemption: 0/1 nodes are available: 1 No preemption victims found.",
            None,
        ),
        ("0/1 nodes are available. preemption: not eligible due to preemptionPolicy=Never.", None),
        (None, None),
    ],
)
def test_a_nomination_while_binding_is_no_preemption(message, nominee):
    conditions = [{"type": "PodScheduled", "reason": "Unschedulable", "message": message}] if message else []
    assert preemption_nominee({"status": {"nominatedNodeName": "a", "conditions": conditions}}) == nominee


def test_the_suites_ask_the_table_and_every_rule_is_asked():
    suites, harness = (
        "".join(path.read_text() for path in Path(SUITES.parent, name).rglob("*.py"))
        for name in ("suites", "harness")
    )
    assert re.findall(r"cluster\.version [<>].*", suites) == []
    asked = {*map(Rule, re.findall(r'\.follows\("(.*?)"', suites))}
    assert [rule for rule in Rule if rule not in asked and f"Rule.{rule.name}" not in harness] == []
