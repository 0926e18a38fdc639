"""Short ways to write manifests. A scene has its own namespace and nodes, so many share a rehearsal."""

import yaml

from harness.kube.objects import merged
from harness.kube.resources import WELL_KNOWN

HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def obj(kind, name, namespace=None, labels=None, **fields):
    metadata = merged({"name": name}, {"namespace": namespace, "labels": labels})
    return {"apiVersion": WELL_KNOWN[kind].api_version, "kind": kind, "metadata": metadata, **fields}


def priority_class(name, value, **fields):
    return obj("PriorityClass", name, value=value, **fields)


def apart(app, key=HOSTNAME):
    term = {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": key}
    return {"affinity": {"podAntiAffinity": {REQUIRED: [term]}}}


def claims(size="1Gi", **spec):
    spec |= {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}
    return {"volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": spec}]}


def rolling(surge, unavailable, key="strategy"):
    return {
        key: {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}
    }


def write(path, *groups):
    objects = [each for group in groups for each in (group.objects if isinstance(group, Scene) else group)]
    path.write_text(yaml.safe_dump_all(objects))
    return path


class Scene:
    def __init__(self, name, nodes=2, cpu="2", **node_spec):
        self.name = name
        self.objects = []
        for number in range(1, nodes + 1):
            labels = {"scene": name, ZONE: f"zone-{number}"}
            status = {"allocatable": {"cpu": cpu, "memory": "8Gi"}}
            self.objects.append(obj("Node", f"{name}-{number}", labels=labels, spec=node_spec, status=status))

    def add(self, kind, name, **spec):
        self.objects.append(obj(kind, name, self.name, spec=spec))
        return self

    def template(self, name, cpu, pod):
        container = {"name": "main", "image": "example.invalid/app:1"}
        container |= {"resources": {"requests": {"cpu": cpu}}} if cpu else {}
        spec = merged({"containers": [container], "nodeSelector": {"scene": self.name}}, pod or {})
        return {"metadata": {"labels": {"app": name}}, "spec": spec}

    def workload(self, kind, name, replicas=None, cpu="100m", pod=None, **spec):
        spec |= {"selector": {"matchLabels": {"app": name}}, "template": self.template(name, cpu, pod)}
        return self.add(kind, name, **merged(spec, {"replicas": replicas}))

    def deployment(self, name, replicas=None, cpu="100m", pod=None, **spec):
        return self.workload("Deployment", name, replicas, cpu, pod, **spec)

    def stateful_set(self, name, replicas, cpu="100m", pod=None, **spec):
        return self.workload("StatefulSet", name, replicas, cpu, pod, serviceName=name, **spec)

    def daemon_set(self, name, cpu="100m", pod=None, **spec):
        return self.workload("DaemonSet", name, None, cpu, pod, **spec)

    def job(self, name, cpu="100m", pod=None, **spec):
        return self.add(
            "Job", name, template=self.template(name, cpu, {"restartPolicy": "Never", **(pod or {})}), **spec
        )

    def pod(self, name, cpu="100m", pod=None):
        self.objects.append(merged(obj("Pod", name, self.name), self.template(name, cpu, pod)))
        return self

    def budget(self, name, app, **spec):
        return self.add("PodDisruptionBudget", name, **{"selector": {"matchLabels": {"app": app}}, **spec})

    def quota(self, name, hard, **spec):
        return self.add("ResourceQuota", name, hard=hard, **spec)

    def limits(self, name, **entry):
        return self.add("LimitRange", name, limits=[{"type": "Container", **entry}])

    def running(self, deployment, nodes, *, ready=True):
        """Pods of a Deployment, as `kubectl get pods -o yaml` would show them."""
        template = next(each for each in self.objects if each["metadata"]["name"] == deployment)["spec"][
            "template"
        ]
        owner = {"kind": "ReplicaSet", "name": f"{deployment}-5d8f", "controller": True}
        for index, node in enumerate(nodes):
            dumped = {
                "metadata": {"labels": {"pod-template-hash": "5d8f"}, "ownerReferences": [owner], "uid": "1"},
                "spec": {"nodeName": f"{self.name}-{node}"},
                "status": {"phase": "Running", "conditions": [{"type": "Ready", "status": str(ready)}]},
            }
            self.objects.append(
                merged(merged(obj("Pod", f"{deployment}-5d8f-{index}", self.name), template), dumped)
            )
        return self
