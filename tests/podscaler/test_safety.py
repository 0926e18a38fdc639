"""What holds for every pod, history and set of flags."""

from fractions import Fraction

from hypothesis import given
from hypothesis import strategies as st

from harness.kube.quantity import parse_amounts, parse_quantity
from tests.podscaler.support import Webhook, resources_of, step_pod, using

CAPS = {"cpu": 4, "memory": 8 * 2**30}
CAP_FLAGS = ["--cpu-cap=4", "--memory-cap=8Gi"]
FIELDS = [f"{resource}-{side}" for resource in CAPS for side in ("request", "limit")]
AUTHORITATIVE = [f"--authoritative-{field}" for field in FIELDS]
OTHER_FLAGS = [
    "--mutate-resource-limits",
    "--authoritative-guaranteed-qos",
    "--recommendation-buffer-percent=150",
    "--pod-scaler-authoritative-decrease-usage-basis=peak",
    "--pod-scaler-skip-workload-type-request-decrease=step",
    "--authoritative-memory-limit-max-reduction-percent=0.5",
]
QUANTITIES = {
    "cpu": st.integers(0, 12_000).map("{}m".format) | st.sampled_from(["0", "0.0005", "1", "2.5"]),
    "memory": st.integers(0, 2**34).map(str) | st.sampled_from(["0", "100Ki", "64Mi", "1.1Gi", "2.3Gi"]),
}
cores, memory = st.sampled_from([0.005, 0.02, 0.5, 2.0, 9.0]), st.sampled_from([2e6, 3e8, 2e9, 1.9e10])
levels = st.fixed_dictionaries(
    {"cpu_level": st.integers(0, 3), "memory_level": st.sampled_from([0, 2, 10**6])}
)
caches = st.builds(
    using,
    st.none() | cores,
    st.none() | memory,
    st.none() | st.fixed_dictionaries({"step/unit-run-test": levels}),
)


def some(flags):
    return st.lists(st.sampled_from(flags), unique=True)


@st.composite
def valid_pods(draw):
    requests, limits = {}, {}
    for resource, quantities in QUANTITIES.items():
        pair = sorted([draw(quantities), draw(quantities)], key=parse_quantity)
        for side, quantity in zip((requests, limits), pair, strict=True):
            if draw(st.integers(0, 3)):
                side[resource] = quantity
    return step_pod(requests | {"ephemeral-storage": "1Gi"}, limits, futureField={"kept": [1]})


def sides(pod):
    return [parse_amounts(resources_of(pod).get(side)) for side in ("requests", "limits")]


@given(valid_pods(), caches, some(AUTHORITATIVE + OTHER_FLAGS), st.booleans())
def test_a_valid_pod_stays_valid_and_within_the_caps(pod, cache, flags, measured):
    admitted = Webhook(cache, *CAP_FLAGS, *flags, f"--percentage-measured={100 * measured}").admit(pod)

    requests, limits = sides(admitted)
    highest = CAPS | ({"cpu": 6} if measured else {})
    for resource in CAPS:
        assert resource not in limits or requests.get(resource, 0) <= limits[resource]
        assert all(0 <= side.get(resource, 0) <= highest[resource] for side in (requests, limits))
    assert resources_of(admitted)["requests"]["ephemeral-storage"] == "1Gi"
    assert admitted["spec"]["futureField"] == {"kept": [1]}


@given(valid_pods(), caches, some([*AUTHORITATIVE, "--mutate-resource-limits"]))
def test_a_field_is_never_filled_in_and_never_brought_to_zero(pod, cache, flags):
    admitted = Webhook(cache, *flags).admit(pod)

    for before, after in zip(sides(pod), sides(admitted), strict=True):
        assert after.keys() <= before.keys()
        assert all((after[resource] > 0) == (before[resource] > 0) for resource in after)


@given(valid_pods(), cores, memory)
def test_by_default_a_field_only_grows_and_at_most_tenfold(pod, cpu_used, memory_used):
    admitted = Webhook(using(cpu_used, memory_used), *CAP_FLAGS).admit(pod)

    least = {"cpu": Fraction(1, 1000), "memory": 2**20}
    for before, after in zip(sides(pod), sides(admitted), strict=True):
        for resource in before.keys() & CAPS:
            assert min(before[resource], CAPS[resource]) <= after[resource]
            assert after[resource] <= 10 * max(before[resource], least[resource]) + 10 * (
                resource == "memory"
            )


@given(st.integers(2**20, 2**33), memory, st.floats(0, 1))
def test_a_decrease_stops_at_its_bound_and_above_what_is_used(configured, used, bound):
    flags = [
        "--authoritative-memory-request",
        f"--authoritative-memory-request-max-reduction-percent={bound}",
    ]

    admitted = Webhook(using(memory=used), *flags).admit(step_pod({"memory": str(configured)}))

    request = sides(admitted)[0]["memory"]
    assert request >= min(configured, 10 * used) * (1 - bound) - 1
    assert request >= min(configured, used * 1.2)


@given(
    valid_pods(), st.builds(using, st.none() | cores, st.none() | memory), some(AUTHORITATIVE + OTHER_FLAGS)
)
def test_a_measured_pod_is_not_boosted_twice(pod, cache, flags):
    webhook = Webhook(cache, *CAP_FLAGS, *flags, "--percentage-measured=100")

    once = webhook.admit(pod)
    twice = webhook.admit(once)

    assert [side.get("cpu") for side in sides(twice)] == [side.get("cpu") for side in sides(once)]
    assert twice["spec"]["affinity"] == once["spec"]["affinity"]
