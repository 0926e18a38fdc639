"""Reading Kubernetes' JSON. The suites do this for themselves, and so share no mistake with the harness."""

from harness import parse_quantity


def dig(obj, *keys):
    for key in keys:
        obj = (obj or {}).get(key)
    return obj


def merged(base, extra):
    """A JSON merge patch."""
    result = dict(base)
    for key, value in extra.items():
        if value is None:
            result.pop(key, None)
        else:
            result[key] = merged(result.get(key) or {}, value) if isinstance(value, dict) else value
    return result


def name_of(obj):
    return obj["metadata"]["name"]


def namespace_of(obj):
    return obj["metadata"]["namespace"]


def uid_of(obj):
    return obj["metadata"]["uid"]


def revision_of(obj):
    return int(obj["metadata"]["resourceVersion"])


def condition_of(obj, kind):
    return next((one for one in dig(obj, "status", "conditions") or () if one["type"] == kind), {})


def node_of(pod):
    return pod["spec"].get("nodeName")


def priority_of(pod):
    return pod["spec"].get("priority", 0)


def is_finished(pod):
    return dig(pod, "status", "phase") in ("Succeeded", "Failed")


def is_ready(pod):
    return condition_of(pod, "Ready").get("status") == "True" and "deletionTimestamp" not in pod["metadata"]


def disruption_of(pod):
    condition = condition_of(pod, "DisruptionTarget")
    return condition.get("reason") if condition.get("status") == "True" else None


def requested(pod, resource):
    """The most that the pod requests at any one time."""

    def request(holder):
        return parse_quantity(dig(holder, "resources", "requests", resource) or 0)

    spec, sidecars, peak = pod["spec"], 0, 0
    for container in spec.get("initContainers", ()):
        peak = max(peak, sidecars + request(container))
        if container.get("restartPolicy") == "Always":
            sidecars += request(container)
    peak = max(peak, sidecars + sum(map(request, spec["containers"])))
    return (request(spec) or peak) + parse_quantity(dig(spec, "overhead", resource) or 0)


def unrequested_memory(cluster, node):
    pods = cluster.api.list("Pod", fields=f"spec.nodeName={name_of(node)}")
    taken = sum(requested(one, "memory") for one in pods if not is_finished(one))
    return int(parse_quantity(node["status"]["allocatable"]["memory"]) - taken)


def with_volume(manifest, **empty_dir):
    """With an emptyDir where the stress actions write, in place of the writable layer."""
    mounts = {"volumeMounts": [{"name": "scratch", "mountPath": "/scratch"}]}
    containers = [container | mounts for container in manifest["spec"]["containers"]]
    volumes = [{"name": "scratch", "emptyDir": empty_dir}]
    return merged(manifest, {"spec": {"containers": containers, "volumes": volumes}})
