"""The priority that admission gives a pod."""

import pytest

from harness import HIGH, LOW, MEDIUM, Unsupported, behaviour, gone, has, needs, pod

pytestmark = pytest.mark.conformance


@pytest.fixture
def no_global_default(cluster):
    for one in cluster.api.list("PriorityClass"):
        if one.get("globalDefault"):
            raise Unsupported(f"this cluster already has a global default class, {one['metadata']['name']}")


def admitted(namespace, **options):
    return namespace.create(pod("probe", **options), dry_run=True)["spec"]


def await_default(namespace, expect, value):
    """Admission reads classes from a cache."""
    expect.retrying(
        f"a pod with no class gets priority {value}",
        lambda: expect.equal(
            "the priority of a pod with no class", admitted(namespace).get("priority"), value
        ),
    )


@behaviour("PRI-3")
def test_admission_copies_the_value_of_the_named_class_into_the_pod(cluster, namespace, expect):
    for value in (-LOW, LOW, HIGH):
        spec = admitted(namespace, priority=cluster.priority_class(value))

        expect.equal("spec.priority", spec.get("priority"), value)


@behaviour("PRI-6")
def test_with_no_class_and_no_default_the_priority_is_zero(no_global_default, namespace, expect):
    await_default(namespace, expect, 0)

    expect.equal("spec.priorityClassName", admitted(namespace).get("priorityClassName"), None)


@behaviour("PRI-7")
def test_a_pod_inherits_the_policy_of_its_class_which_defaults_to_preempting(cluster, namespace, expect):
    plain, polite = cluster.priority_class(HIGH), cluster.priority_class(HIGH, policy="Never")

    expect.equal("the policy of a class that names none", plain["preemptionPolicy"], "PreemptLowerPriority")
    expect.equal(
        "its pod's", admitted(namespace, priority=plain).get("preemptionPolicy"), "PreemptLowerPriority"
    )
    expect.equal(
        "a Never class's pod's", admitted(namespace, priority=polite).get("preemptionPolicy"), "Never"
    )


@behaviour("PRI-8")
@needs("cluster-wide")
def test_a_global_default_gives_its_value_and_name_to_pods_that_name_no_class(
    no_global_default, cluster, namespace, expect
):
    default = cluster.priority_class(MEDIUM, default=True)

    await_default(namespace, expect, MEDIUM)
    expect.equal("its class", admitted(namespace).get("priorityClassName"), default["metadata"]["name"])
    expect.equal("the priority of a pod with a class", admitted(namespace, priority=LOW).get("priority"), LOW)


@behaviour("PRI-9")
@needs("cluster-wide")
def test_a_new_global_default_leaves_old_pods_at_zero_and_its_removal_changes_none(
    no_global_default, cluster, namespace, expect
):
    await_default(namespace, expect, 0)
    old = namespace.start(pod("old"))
    default = cluster.priority_class(MEDIUM, default=True)
    await_default(namespace, expect, MEDIUM)
    new = namespace.start(pod("new"))
    as_admitted = has(old, spec={"priority": 0, "priorityClassName": None}) & has(
        new, spec={"priority": MEDIUM}
    )

    with expect.throughout(as_admitted):
        cluster.api.delete(default)
        expect.eventually(gone(default))
        await_default(namespace, expect, 0)


@behaviour("PRI-10")
@needs("cluster-wide")
def test_a_second_global_default_is_refused(no_global_default, cluster, expect):
    first = cluster.priority_class(MEDIUM, default=True)
    second = first | {"metadata": {"name": cluster.unique("second")}}

    def refused():
        with expect.refused(403, first["metadata"]["name"], "is already marked as default"):
            cluster.api.create(second, dry_run=True)

    expect.retrying("admission knows of the first default", refused)


@behaviour("PRI-11")
def test_a_pod_that_names_a_missing_class_is_refused(cluster, namespace, expect):
    missing = cluster.unique("missing")

    with expect.refused(403, f"no PriorityClass with name {missing} was found"):
        namespace.create(pod("lost", priority=missing, parked=True))


@behaviour("PRI-12")
def test_a_pod_cannot_choose_its_own_priority_or_policy_or_edit_them_later(cluster, namespace, expect):
    gold = cluster.priority_class(HIGH)
    with expect.accepted():
        honest = namespace.create(pod("honest", priority=gold, parked=True, spec={"priority": HIGH}))

    for claim in ({"priority": HIGH + 1}, {"preemptionPolicy": "Never"}):
        with expect.refused(403, "must not be provided in pod spec"):
            admitted(namespace, priority=gold, spec=claim)
    with expect.refused(422, "pod updates may not change fields"):
        namespace.patch(honest, {"spec": {"priority": HIGH + 1}})


@behaviour("PRI-13")
def test_the_system_classes_can_be_used_in_an_ordinary_namespace(namespace, expect):
    """The system classes can be used in an ordinary namespace, if need be under a quota that covers both."""
    namespace.allow_system_classes()

    for name, value in (("system-cluster-critical", 2_000_000_000), ("system-node-critical", 2_000_001_000)):
        with expect.accepted():
            spec = admitted(namespace, priority=name)

        expect.equal(f"the priority under {name}", spec.get("priority"), value)
