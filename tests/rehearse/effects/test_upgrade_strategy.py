import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import HarnessError
from harness.kube.nodes import CORDON_TAINT, HOSTNAME, ZONE
from harness.kube.objects import name_of
from harness.providers.sim.nodes import simulated_node
from harness.rehearse.effects.upgrade_strategy import (
    STRATEGIES,
    batches_of,
    parse_strategy,
    pools_of,
    successor_of,
)
from harness.rehearse.nodes import nodes_of, parse_pool
from harness.rehearse.plan import parse_plan


def nodes(*pools):
    return nodes_of([parse_pool(f"{pool},cpu=1,memory=1Gi") for pool in pools])


def numbers(group):
    return "".join(name_of(node).rpartition("-")[2] for node in group)


@pytest.mark.parametrize(
    ("text", "batches"),  # the nodes that a new one precedes > the nodes drained. Zones: 147, 258, 369
    [
        ("gke", "1>1 4>4 7>7 2>2 5>5 8>8 3>3 6>6 9>9"),
        ("gke,max-surge=0,max-unavailable=2", ">14 >7 >25 >8 >36 >9"),
        ("GKE, max-unavailable=1", "1>14 7>7 2>25 8>8 3>36 9>9"),
        ("eks", "123456>1 7>2 8>3 9>4 >5 >6 >7 >8 >9"),
        ("eks,spare-per-zone=0,max-unavailable=50%", ">1234 >5678 >9"),
        ("aks,max-surge=25%", "123>123 >456 >789"),
        ("openshift,max-unavailable=1%", ">1 >4 >7 >2 >5 >8 >3 >6 >9"),
        ("karpenter,max-surge=50%", "12345>12345 6789>6789"),
    ],
)
def test_the_order_and_surge_on_nine_nodes(text, batches):
    planned = batches_of(parse_strategy(text), nodes("9:"))
    assert " ".join(f"{numbers(add)}>{numbers(drain)}" for add, drain in planned) == batches


@given(st.sampled_from(list(STRATEGIES)), st.integers(1, 30), st.integers(0, 5), st.integers(1, 5))
def test_each_node_is_drained_once_and_preceded_at_most_once(provider, count, surge, unavailable):
    pool = nodes(f"{count}:")
    strategy = parse_strategy(f"{provider},max-surge={surge},max-unavailable={unavailable}")
    added, drained = [], []
    for batch in batches_of(strategy, pool):
        assert 0 < len(batch.drain) <= surge + unavailable
        assert not set(map(name_of, batch.add)) & {*added, *drained}
        added += map(name_of, batch.add)
        drained += map(name_of, batch.drain)
    assert sorted(drained) == sorted(map(name_of, pool))


def test_pools_go_by_the_providers_label_or_else_by_likeness():
    def cloud(name, cpu="1", **labels):
        return simulated_node(name, {"cpu": cpu}, labels=labels)

    labelled = [cloud("a", agentpool="x"), cloud("b", "2", agentpool="x"), cloud("c", agentpool="y")]
    plain = [cloud("ip-10-0-1-5"), cloud("ip-10-0-2-6"), cloud("ip-10-0-3-7", "2")]
    pools = pools_of([*labelled, *plain, *nodes("2:name=gpu", "1:")])
    assert [" ".join(map(name_of, pool)) for pool in pools] == [
        "a b",
        "c",
        "gpu-1 gpu-2",
        "worker-1",
        "ip-10-0-1-5 ip-10-0-2-6",
        "ip-10-0-3-7",
    ]


def test_a_new_node_keeps_the_pool_and_zone_but_not_the_name_or_cordon():
    (node,) = nodes("1:label:pool=a,label:slot=worker-1,taint:gpu=true:NoSchedule")
    node["spec"]["taints"].append(CORDON_TAINT)
    labels, taints = successor_of(node, "next")
    assert [labels[key] for key in ("pool", ZONE, HOSTNAME, "slot")] == ["a", "zone-a", "next", "next"]
    assert [taint["key"] for taint in taints] == ["gpu"]


@pytest.mark.parametrize(
    ("step", "argument", "message"),
    [
        ("upgrade", "gce", "one of gke, eks"),
        ("upgrade", "gke,surge=1", "surge is not one of the settings max-surge"),
        ("upgrade", "gke,max-surge=-1", "a count or a percentage"),
        ("upgrade", "gke,max-surge=101%", "a count or a percentage"),
        ("upgrade", "gke,max-surge=0%", "cannot both be 0"),
        ("upgrade", "aks,timeout=30", "such as 90s"),
        ("upgrade", "karpenter,timeout=1h", "needs on-timeout"),
        ("upgrade", "openshift,on-timeout=force", "give one"),
        ("scale", "all=3", "all=max"),
        ("cronjob", "backup", "NS/NAME"),
    ],
)
def test_a_bad_argument_is_refused_before_anything_starts(step, argument, message):
    with pytest.raises(HarnessError, match=message):
        parse_plan(["k8s", f"--{step}", argument])
