from harness.kube.stress import STRESS_IMAGE, container_fields
from harness.providers.supervisor import wait_until


def start_pod(api, name, node, *actions, container=None, **spec):
    container = {"name": "main", "image": STRESS_IMAGE, **container_fields(actions), **(container or {})}
    pod = api.create(
        {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": name, "namespace": "default", "labels": {"app": name}},
            "spec": {"containers": [container], "nodeSelector": {"kubernetes.io/hostname": node}, **spec},
        }
    )
    wait_until(lambda: is_ready(api.refresh(pod)), f"pod {name} to be Ready")
    return api.refresh(pod)


def is_ready(obj):
    return any(c["type"] == "Ready" and c["status"] == "True" for c in obj["status"].get("conditions", []))
