"""Priority classes: the default, the unknown, and what Kubernetes is told."""

import pytest

from harness import behaviour
from harness.subjects.armada import DEFAULT, PREEMPTIBLE, job, reach, still_running

pytestmark = pytest.mark.conformance


def pytest_generate_tests(metafunc):
    """The bundled scheduler takes each setting in turn. An installation has the one that it has."""
    bundled = not metafunc.config.option.kube_harness_armada_url
    if bundled and metafunc.function is test_the_override_decides_the_pods_kubernetes_class:
        settings, names = ["armada-default", "", None], ["armada-default", "empty", "left out"]
        metafunc.parametrize("armada_class_override", settings, ids=names)


@behaviour("AR-24", "AR-33", "AR-46")
def test_a_job_that_names_no_class_gets_the_default_and_cannot_be_preempted(armada, expect):
    queue = armada.queue()
    (plain,) = queue.start(job("plain"))
    stored = plain.event("submitted").job
    spec = stored.pod_specs[0] if stored.pod_specs else stored.pod_spec
    expect.equal("its class", spec.priorityClassName, armada.target.class_named(DEFAULT))

    queue.preempt(plain, "please")

    expect.eventually(reach("preempting", plain))
    armada.settle()
    expect.now(still_running(plain))
    expect.equal("its pod's deletion time", armada.pod_of(plain)["metadata"].get("deletionTimestamp"), None)


@behaviour("AR-22", "AR-4")
def test_an_unknown_class_refuses_the_whole_request(armada, expect):
    queue = armada.queue()

    with armada.refusal("INVALID_ARGUMENT", "priority class no-such-class is not supported"):
        queue.submit(job("sound"), job("odd", spec={"priorityClassName": "no-such-class"}))

    armada.settle()
    expect.equal("the jobs in the set", [one.name for one in queue.jobs], ["witness"])


@behaviour("AR-64")
def test_the_override_decides_the_pods_kubernetes_class(armada, armada_class_override, cluster, expect):
    (batch,) = armada.queue().start(job("batch", PREEMPTIBLE))

    submitted = armada.target.class_named(PREEMPTIBLE)
    fallback = [
        one["metadata"]["name"] for one in cluster.api.list("PriorityClass") if one.get("globalDefault")
    ]
    wanted = {None: submitted, "": next(iter(fallback), None)}.get(
        armada_class_override, armada_class_override
    )
    expect.equal("the pod's class", armada.pod_of(batch)["spec"].get("priorityClassName"), wanted)


@behaviour("AR-63", "AR-60", "AR-61")
def test_armada_chooses_the_node_of_a_jobs_one_bare_pod(armada, cluster, expect):
    queue = armada.queue()
    (batch,) = queue.start(job("batch", PREEMPTIBLE))

    pod = armada.pod_of(batch)
    metadata, spec = pod["metadata"], pod["spec"]
    labels = cluster.api.get("Node", batch.event("running").node_name)["metadata"]["labels"]
    hostname = "kubernetes.io/hostname"
    expect.equal("the node selected", spec.get("nodeSelector", {}).get(hostname), labels[hostname])
    expect.equal("the pod's name", metadata["name"], f"armada-{batch.id}-0")
    expect.equal("its owners", metadata.get("ownerReferences"), None)
    expect.equal("its restart policy", spec["restartPolicy"], "Never")
    expect.equal("its queue label", metadata["labels"].get("armada_queue_id"), queue.name)
