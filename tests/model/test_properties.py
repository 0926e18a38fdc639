"""What holds of the rules for any input."""

import copy
import random
from fractions import Fraction

from hypothesis import given
from hypothesis import strategies as st

from harness.kube.builders import limit_range, quota
from harness.kube.objects import name_of
from harness.kube.pods import node_of
from harness.model import budgets, eviction, limit_ranges, versions
from harness.model.controllers import surge_and_unavailability
from harness.model.node_filters import Filter
from harness.model.placement import Demand, conflicting_port, host_ports
from harness.model.quota import charge, exceeded, is_about_pods
from harness.tools.pins import KUBERNETES_VERSIONS
from tests.model.layouts import layout
from tests.model.objects import container, pod, verdicts, wrapped
from tests.rehearse.manifests import rolling

layouts = st.integers().map(lambda seed: layout(random.Random(seed), "layout"))
counts = st.integers(0, 30)
shares = counts | st.integers(0, 100).map("{}%".format)
cores = st.integers(1, 8)


@given(layouts)
def test_typed_failures_and_the_arithmetic_of_preemption_agree(case):
    nodes, bound, waiting = case
    on = {name_of(one): [wrapped(each) for each in bound if node_of(each) == name_of(one)] for one in nodes}
    demand = Demand(wrapped(waiting), nodes, [(one, each) for one in nodes for each in on[name_of(one)]])
    found = verdicts(waiting, nodes, bound)
    for one in nodes:
        site = demand.is_open(one) and demand.site(one, on[name_of(one)], [])
        assert bool(site and site.fits) == (not found[name_of(one)])


@given(layouts)
def test_removing_pods_closes_a_node_only_by_affinity_or_skew(case):
    nodes, bound, waiting = case
    before, after = verdicts(waiting, nodes, bound), verdicts(waiting, nodes, bound[1:])
    assert all(after[name] - before[name] <= {Filter.AFFINITY, Filter.MAX_SKEW} for name in after)


@given(layouts)
def test_the_order_of_objects_changes_no_verdict(case):
    nodes, bound, waiting = case
    assert verdicts(waiting, nodes, bound) == verdicts(waiting, nodes[::-1], bound[::-1])


ports = st.fixed_dictionaries(
    {"containerPort": st.just(1), "hostPort": st.integers(80, 81)},
    optional={
        "protocol": st.sampled_from(["TCP", "UDP"]),
        "hostIP": st.sampled_from(["0.0.0.0", "::1", "10.0.0.1"]),
    },
).map(lambda port: host_ports({"containers": [container(ports=[port])]}))


@given(ports, ports)
def test_ports_conflict_both_ways_and_with_themselves(one, other):
    assert conflicting_port(one, one)
    assert bool(conflicting_port(one, other)) == bool(conflicting_port(other, one))


def test_a_sidecar_holds_host_ports_from_1_34():
    sidecar = container("sidecar", restartPolicy="Always", ports=[{"containerPort": 80, "hostPort": 80}])
    spec = pod("web", initContainers=[sidecar])["spec"]
    assert [len(host_ports(spec, version)) for version in ((1, 33), (1, 34))] == [0, 1]


def test_the_default_version_is_the_newest_that_is_packaged():
    assert max(map(versions.parse_version, KUBERNETES_VERSIONS)) == versions.DEFAULT
    assert versions.parse_version(None) == versions.DEFAULT


@given(st.sampled_from(["minAvailable", "maxUnavailable"]), shares, st.integers(1, 30), counts)
def test_a_budget_allows_every_disruption_that_keeps_its_minimum_and_no_more(key, limit, expected, healthy):
    spec = {key: limit}
    minimum, allowed = (
        budgets.desired_healthy(spec, expected),
        budgets.disruptions_allowed(spec, expected, healthy),
    )
    assert healthy - allowed == min(healthy, minimum)
    assert budgets.disruptions_allowed(spec, 0, healthy) == 0


@given(st.integers(0, 100), counts)
def test_a_percentage_rounds_up_for_both_limits(percent, expected):
    exact = Fraction(percent * expected, 100)
    assert exact <= budgets.desired_healthy({"minAvailable": f"{percent}%"}, expected) < exact + 1
    assert (
        exact <= expected - budgets.desired_healthy({"maxUnavailable": f"{percent}%"}, expected) < exact + 1
    )


@given(shares, shares, st.integers(1, 30))
def test_a_rolling_update_can_always_take_a_first_step(surge, unavailable, replicas):
    deployment = {"kind": "Deployment", "spec": rolling(surge, unavailable)}
    extra, spared = surge_and_unavailability(deployment, replicas)
    assert extra + spared > 0
    assert spared <= replicas


figures = st.fixed_dictionaries({}, optional={"cpu": cores.map(str), "memory": cores.map("{}Gi".format)})
containers = st.fixed_dictionaries({}, optional={"requests": figures, "limits": figures})
pods = st.lists(containers, min_size=1, max_size=3).map(
    lambda sides: pod("web", containers=[container(f"c{n}", resources=one) for n, one in enumerate(sides)])
)
ranges = st.builds(
    limit_range, st.just("range"), default_request=figures, default_limit=figures, maximum=figures
)


@given(pods, ranges)
def test_defaults_fill_only_what_was_left_out_and_only_once(written, bounds):
    untouched = copy.deepcopy(written)
    completed, sources = limit_ranges.with_defaults(written, [bounds])
    assert written == untouched
    assert limit_ranges.figures(written).items() <= limit_ranges.figures(completed).items()
    assert not sources.keys() & limit_ranges.figures(written).keys()
    assert limit_ranges.defaults(written, bounds).keys() <= limit_ranges.figures(completed).keys()
    assert limit_ranges.with_defaults(completed, [bounds]) == (completed, {})


@given(cores, cores)
def test_a_range_with_only_bounds_admits_a_pod_that_states_nothing(one, other):
    bounds = limit_range("range", minimum={"cpu": min(one, other)}, maximum={"cpu": max(one, other)})
    assert list(limit_ranges.out_of_bounds(pod("web"), bounds))
    assert not list(limit_ranges.out_of_bounds(limit_ranges.with_defaults(pod("web"), [bounds])[0], bounds))


@given(pods, counts, st.integers(1, 5))
def test_a_quota_raised_to_what_is_exceeded_admits_those_pods_and_no_more(written, used, count):
    cost = charge(written)

    def full(hard):
        return quota("all", {}) | {"status": {"hard": hard, "used": dict.fromkeys(cost, used)}}

    needed = {
        key: str(total) for key, total in exceeded(full(dict.fromkeys(cost, used)), cost, count).items()
    }
    assert all(map(is_about_pods, cost))
    assert not exceeded(full(needed), cost, count)
    assert exceeded(full(needed), cost, count + 1).keys() == cost.keys()


candidates = st.builds(eviction.Candidate, st.integers(0, 2), counts, counts)


@given(candidates, candidates)
def test_memory_eviction_ranks_by_excess_then_priority_then_how_much(one, other):
    first, second = sorted([one, other], key=lambda each: eviction.rank("memory", each))
    first_over, second_over = (each.usage > each.request for each in (first, second))
    assert first_over >= second_over
    if first_over == second_over:
        assert first.priority <= second.priority
    if (first_over, first.priority) == (second_over, second.priority):
        assert first.usage - first.request >= second.usage - second.request
