import pytest

from harness.model.priority import is_placeholder
from harness.model.volumes import attaches, is_zonal, oversized_scratch

WAITS = {"volumeBindingMode": "WaitForFirstConsumer"}
IN_ONE_ZONE = [{"matchLabelExpressions": [{"key": "topology.gke.io/zone", "values": ["a"]}]}]


@pytest.mark.parametrize(
    ("driver", "fields", "attached", "zonal"),
    [
        ("ebs.csi.aws.com", {}, True, True),
        ("kubernetes.io/aws-ebs", {}, True, True),
        ("pd.csi.storage.gke.io", {}, True, True),
        ("pd.csi.storage.gke.io", WAITS | {"parameters": {"replication-type": "regional-pd"}}, True, False),
        ("disk.csi.azure.com", {"parameters": {"skuName": "Premium_ZRS"}}, True, False),
        ("rbd.csi.ceph.com", {}, True, False),
        ("rbd.csi.ceph.com", {"allowedTopologies": IN_ONE_ZONE}, True, True),
        ("efs.csi.aws.com", WAITS, False, False),
        ("file.csi.azure.com", {}, False, False),
        ("rancher.io/local-path", WAITS, False, True),
    ],
)
def test_what_a_driver_is_taken_for(driver, fields, attached, zonal):
    assert (attaches(driver), is_zonal({"provisioner": driver, **fields})) == (attached, zonal)


@pytest.mark.parametrize(
    ("limits", "volumes", "expected"),
    [
        ([{"ephemeral-storage": "1Gi"}], [{"sizeLimit": "2Gi"}], ["ephemeral-storage"]),
        ([{"ephemeral-storage": "1Gi"}, {}], [{"sizeLimit": "600Mi"}] * 2, ["ephemeral-storage"]),
        ([{"ephemeral-storage": "1Gi"}] * 2, [{"sizeLimit": "2Gi"}], []),
        ([{"ephemeral-storage": "1Gi"}], [{}, {"medium": "Memory", "sizeLimit": "2Gi"}], []),
        ([{}], [{"sizeLimit": "2Gi"}], []),
        ([{"memory": "1Gi"}], [{"medium": "Memory", "sizeLimit": "2Gi"}], ["memory"]),
        ([{"memory": "1Gi"}, {}], [{"medium": "Memory", "sizeLimit": "2Gi"}], []),
    ],
)
def test_scratch_space_against_limits(limits, volumes, expected):
    spec = {
        "containers": [{"name": f"c{n}", "resources": {"limits": each}} for n, each in enumerate(limits)],
        "volumes": [{"name": f"v{n}", "emptyDir": each} for n, each in enumerate(volumes)],
    }

    assert [each.resource for each in oversized_scratch(spec)] == expected


@pytest.mark.parametrize(
    ("name", "image", "priority", "expected"),
    [
        ("spare", "registry.example/pause:3.9", -1, True),
        ("overprovisioning-5d8f", "busybox", -10, True),
        ("placeholder", "registry.example/pause:3.9", 0, False),
        ("batch", "example.invalid/pause/worker:1", -1, False),
    ],
)
def test_what_a_placeholder_is(name, image, priority, expected):
    pod = {"metadata": {"name": name}, "spec": {"priority": priority, "containers": [{"image": image}]}}

    assert is_placeholder(pod) == expected
