"""Short ways to write custom resources, and to see what is made of them."""

from harness.rehearse.findings import Report
from harness.rehearse.plan import parse_plan
from harness.rehearse.reading import read_inputs
from tests.rehearse.manifests import obj, write

GROUPS = {
    "Rollout": "argoproj.io/v1alpha1",
    "Prometheus": "monitoring.coreos.com/v1",
    "Cluster": "postgresql.cnpg.io/v1",
    "Kafka": "kafka.strimzi.io/v1beta2",
    "KafkaNodePool": "kafka.strimzi.io/v1beta2",
    "ScaledObject": "keda.sh/v1alpha1",
    "Cache": "example.com/v1",
}
ROUTED = {"trafficRouting": {"nginx": {}}, "steps": [{"setWeight": n} for n in (25, 50, 75)]}


def resource(kind, name, namespace="default", metadata=None, **spec):
    identity = {"name": name, "namespace": namespace, **(metadata or {})}
    return {"apiVersion": GROUPS[kind], "kind": kind, "metadata": identity, "spec": spec}


def pods(name, cpu="100m", metadata=None, **spec):
    container = {"name": "main", "image": "app", "resources": {"requests": {"cpu": cpu}}}
    labels = {"app": name, **(metadata or {}).get("labels", {})}
    template = {
        "metadata": {**(metadata or {}), "labels": labels},
        "spec": {"containers": [container], **spec},
    }
    return {"selector": {"matchLabels": {"app": name}}, "template": template}


def deployment(name, namespace="default", replicas=2, **template):
    return obj("Deployment", name, namespace, spec={"replicas": replicas, **pods(name, **template)})


def kafka(namespace="default", pod=None, **spec):
    member = {"labels": {"strimzi.io/cluster": "log"}}
    pool = {"storage": {"type": "ephemeral"}, "template": {"pod": pod or {}}}
    return [
        resource("Kafka", "log", namespace, kafka=spec),
        resource("KafkaNodePool", "a", namespace, member, replicas=2, roles=["broker"], **pool),
        resource("KafkaNodePool", "b", namespace, member, replicas=1, roles=["controller"], **pool),
    ]


def dumped(manifest, owner=None, node=None):
    manifest["metadata"]["uid"] = manifest["metadata"]["name"]
    if owner:
        reference = {key: owner[key] for key in ("apiVersion", "kind")}
        manifest["metadata"]["ownerReferences"] = [
            reference | {"name": owner["metadata"]["name"], "uid": "u", "controller": True}
        ]
    if node:
        manifest["spec"]["nodeName"] = node
        manifest["status"] = {"phase": "Running"}
    return manifest


def played(*words):
    report = Report()
    return read_inputs(parse_plan(list(map(str, words))), report).with_stand_ins(report), report


def made(folder, objects, *words):
    """What would be loaded, by Kind/name."""
    return by_name(played(write(folder / "in.yaml", objects), *words)[0].head)


def by_name(bundle):
    return {f"{each.kind}/{each.ref.name}": each for each in bundle.built_in}
