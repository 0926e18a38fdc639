from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import container, pod
from harness.kube.objects import merged
from harness.kube.pods import effective_resources
from harness.kube.selectors import requirement_holds, selects

labels = st.dictionaries(st.sampled_from("abc"), st.sampled_from("xyz"))


def cpu(amount, *, sidecar=False):
    return container("c", requests={"cpu": amount}) | ({"restartPolicy": "Always"} if sidecar else {})


@given(labels, labels)
def test_match_labels_is_a_subset_test(wanted, present):
    assert selects({"matchLabels": wanted}, present) == (wanted.items() <= present.items())
    assert not selects(None, present)


@given(labels, st.lists(st.sampled_from("xyz"), min_size=1))
def test_each_operator_is_the_opposite_of_its_twin(present, values):
    def holds(operator):
        return requirement_holds({"key": "a", "operator": operator, "values": values}, present)

    assert holds("In") == (present.get("a") in values) != holds("NotIn")
    assert holds("Exists") == ("a" in present) != holds("DoesNotExist")


def test_a_sidecar_counts_beside_the_init_containers_that_follow_it():
    before = {"containers": [cpu(1)], "initContainers": [cpu("500m", sidecar=True), cpu(2)]}
    after = {"containers": [cpu(1)], "initContainers": [cpu(2), cpu("500m", sidecar=True)]}

    assert effective_resources(before) == {"cpu": Fraction(5, 2)}
    assert effective_resources(after) == {"cpu": 2}


@given(st.lists(st.integers(0, 9), min_size=1), st.lists(st.integers(0, 40)), st.integers(0, 3))
def test_without_sidecars_the_charge_is_the_larger_stage_plus_overhead(apps, inits, overhead):
    spec = {
        "containers": [*map(cpu, apps)],
        "initContainers": [*map(cpu, inits)],
        "overhead": {"cpu": overhead},
    }

    assert effective_resources(spec) == {"cpu": max([sum(apps), *inits]) + overhead}


def test_a_merge_removes_on_none_and_leaves_its_input_alone():
    base = {"a": {"b": 1, "c": 2}, "d": [1]}

    assert merged(base, {"a": {"b": None}, "d": [2]}) == {"a": {"c": 2}, "d": [2]}
    assert base == {"a": {"b": 1, "c": 2}, "d": [1]}


def test_a_misspelt_pod_option_is_refused_and_not_ignored():
    with pytest.raises(TypeError, match="unknown pod option 'priorty'"):
        pod("web", priorty=10)
