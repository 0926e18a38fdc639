"""Shortages of disk space, inodes and process ids."""

import pytest

from harness import HIGH, LOW, MEDIUM, behaviour, container, has, needs, pod, running
from suites.objects import with_volume

from .observations import bound, evicted, relieved, tainted, under_pressure

pytestmark = [pytest.mark.conformance, needs("kubelet")]


@behaviour("EVI-17")
@needs("disk-pressure")
def test_a_full_disk_taints_the_node_and_evicts_the_pod_that_filled_it(node_pressure, expect):
    node = node_pressure("disk")
    [hog] = node.start(node.hog("hog", uses="100Mi"))

    node.run_short()

    node.expect(evicted(hog, "The node was low on resource: ephemeral-storage."))
    node.expect(under_pressure(node.node, "disk", reason="KubeletHasDiskPressure"))
    expect.eventually(tainted(node.node, "disk"))


@behaviour("EVI-18")
@needs("disk-pressure")
def test_disk_victims_are_those_over_their_request_by_priority_and_then_by_excess(node_pressure):
    node = node_pressure("disk")
    low, far_over, just_over, _ = node.start(
        node.hog("low", priority=MEDIUM, uses="30Mi"),
        node.hog("far-over", priority=HIGH, requests={"ephemeral-storage": "10Mi"}, uses="90Mi"),
        node.hog("just-over", priority=HIGH, requests={"ephemeral-storage": "100Mi"}, uses="140Mi"),
        with_volume(node.hog("within", priority=LOW, requests={"ephemeral-storage": "300Mi"}, uses="200Mi")),
    )

    node.run_short(until_gone=[low, far_over, just_over])

    node.expect_evictions(low, far_over, just_over)


@behaviour("EVI-19")
@needs("disk-pressure")
def test_inode_victims_go_by_priority_and_then_by_inodes_used(node_pressure):
    node = node_pressure("inodes")
    low, in_volume, in_layer, _ = node.start(
        node.hog("low", priority=LOW, uses=300),
        with_volume(node.hog("in-volume", priority=HIGH, uses=3000)),
        node.hog("in-layer", priority=HIGH, uses=2000),
        with_volume(node.hog("fewest", priority=HIGH, uses=1000)),
    )

    node.run_short(until_gone=[low, in_volume, in_layer])

    node.expect_evictions(low, in_volume, in_layer)
    node.expect_pressure_was_reported()


@behaviour("EVI-20")
@needs("disk-pressure")
def test_nobody_is_evicted_if_removing_dead_containers_frees_enough_disk(node_pressure, namespace, expect):
    node = node_pressure("disk")
    litter = namespace.create(bound(leaves_a_log_of(400 << 20, namespace, node.kubelet), node.node))
    [resident] = node.start(node.hog("resident", uses="20Mi"))
    expect.eventually(has(litter, status={"phase": "Succeeded"}))

    driver = node.run_short(by=100 << 20)

    node.expect(under_pressure(node.node, "disk"))
    expect.eventually(relieved(node.node, "disk"))
    expect.now(running(resident) & running(driver))


@behaviour("EVI-21")
@needs("pid-pressure")
def test_pid_victims_go_by_priority_and_then_by_processes(node_pressure):
    node = node_pressure("pids")
    low, many, _ = node.start(
        node.hog("low", priority=LOW, uses=20),
        node.hog("many", priority=HIGH, uses=200),
        node.hog("few", priority=HIGH, uses=60),
    )

    node.run_short(until_gone=[low, many])

    node.expect_evictions(low, many)
    node.expect_pressure_was_reported()


def leaves_a_log_of(size, namespace, kubelet):
    """A pod that ends at once. The kubelet removes a dead container's logs before it looks at the disk again,
    whereas containerd frees a writable layer in its own time, which may be too late."""
    logs = kubelet.config.get("podLogsDir", "/var/log/pods")
    main = container("main") | {
        "command": ["sh", "-c", f"cd /logs/{namespace.name}_litter_*/main && fallocate -l {size} 0.log.old"],
        "securityContext": {"runAsUser": 0},
        "volumeMounts": [{"name": "logs", "mountPath": "/logs"}],
    }
    volumes = [{"name": "logs", "hostPath": {"path": logs}}]
    return pod("litter", spec={"containers": [main], "volumes": volumes, "restartPolicy": "Never"})
