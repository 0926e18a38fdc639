"""A pod's own limits on local storage, which need no pressure on the node."""

import pytest

from harness import behaviour, container, fill_disk, needs, pod, running
from suites.objects import disruption_of, with_volume
from suites.rewriting import needs_exact_requests

from .observations import evicted, expect_logged

pytestmark = [pytest.mark.conformance, needs("kubelet")]


@pytest.fixture
def timeout(running_cluster):
    """A kubelet with the usual settings measures volumes only every minute or two."""
    return 40 if running_cluster.profile else 180


def storage_limit(amount):
    """With no request, so that the pod also starts on a node that does not account for storage."""
    return {"requests": {"ephemeral-storage": 0}, "limits": {"ephemeral-storage": amount}}


@behaviour("EVI-22")
def test_a_pod_whose_empty_dir_outgrows_its_size_limit_is_evicted(cluster, namespace, expect, timeout):
    node = cluster.node()
    within = namespace.start(with_volume(pod("within", on=node, does=[fill_disk("8Mi")]), sizeLimit="10Mi"))
    expect_logged(cluster, expect, within, "done fill-disk")

    over = namespace.create(with_volume(pod("over", on=node, does=[fill_disk("12Mi")]), sizeLimit="10Mi"))

    cause = 'Usage of EmptyDir volume "scratch" exceeds the limit "10Mi"'
    state = expect.eventually(evicted(over, cause), within=timeout)
    expect.equal("its DisruptionTarget", disruption_of(state.last_seen(over)), None)
    expect.now(running(within))


@behaviour("EVI-23")
@needs_exact_requests
def test_a_pod_or_container_over_its_storage_limit_is_evicted(cluster, namespace, expect, timeout):
    node, limited = cluster.node(), storage_limit("10Mi")
    within = namespace.start(pod("within", on=node, **limited, does=[fill_disk("8Mi")]))
    expect_logged(cluster, expect, within, "done fill-disk")

    whole = namespace.create(pod("whole", on=node, **limited, does=[fill_disk("12Mi")]))
    pair = [container("greedy", **limited, does=[fill_disk("12Mi")]), container("idle", **limited)]
    part = namespace.create(pod("part", on=node, spec={"containers": pair}))

    expect.eventually(evicted(whole, "exceeds the total limit of containers 10Mi"), within=timeout)
    expect.eventually(evicted(part, "greedy exceeded its local ephemeral storage limit"), within=timeout)
    expect.now(running(within))


@behaviour("EVI-24")
@needs_exact_requests
def test_a_memory_backed_empty_dir_refuses_writes_and_is_no_storage(cluster, namespace, expect, timeout):
    node, limited = cluster.node(), storage_limit("4Mi")
    writer = pod("writer", on=node, **limited, does=[fill_disk("12Mi"), fill_disk("8Mi")])

    writer = namespace.start(with_volume(writer, medium="Memory", sizeLimit="16Mi"))

    expect_logged(cluster, expect, writer, f"done fill-disk:{12 << 20}", f"failed fill-disk:{8 << 20}")
    # The same on disk is evicted, which shows that the kubelet has looked since.
    control = namespace.create(with_volume(pod("control", on=node, **limited, does=[fill_disk("12Mi")])))
    expect.eventually(evicted(control, "exceeds the total limit of containers"), within=timeout)
    expect.now(running(writer))
