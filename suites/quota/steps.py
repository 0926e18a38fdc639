"""Steps that the tests of quotas share. Admission is all that matters here, so most pods are parked."""

from harness import has, manifest, pod


def asking(name, cpu="100m", **options):
    return pod(name, requests={"cpu": cpu}, parked=True, **options)


def claim(name, size, **spec):
    """Of a storage class that does not exist, so that no volume is made."""
    fixed = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}
    return manifest(
        "v1", "PersistentVolumeClaim", name, spec=fixed | {"storageClassName": "kube-harness-none"} | spec
    )


def expect_used(expect, ceiling, used):
    expect.eventually(has(ceiling, status={"used": used}), within=30)


def replica_set_of(namespace, workload):
    """Enough of a Deployment's ReplicaSet to state conditions on it."""
    (owner,) = namespace.pods(workload)[0]["metadata"]["ownerReferences"]
    return {
        "kind": owner["kind"],
        "metadata": {"name": owner["name"], "uid": owner["uid"], "namespace": namespace.name},
    }
