"""Seeded fleets, each as small as will still test what is left out of a rehearsal."""

import copy
import json
import random
from pathlib import Path

HOSTNAME, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
CLASSES = {"low": 10, "middle": 1000, "high": 100000}
BUDGETS = [
    {"maxUnavailable": 1},
    {"maxUnavailable": "50%"},
    {"minAvailable": 1},
    {"minAvailable": "80%"},
    None,
]
STILL = [
    [],
    [],
    [],
    ["--rollout", "TARGET"],
    ["--scale", "TARGET=6"],
    ["--drain", "NODE"],
    ["--lose", "NODE"],
]
STILL += [["--fail-node", "NODE"]]
SWEEPING = [["--drain", "all"], ["--rollout", "all"], ["--fail-zone", "zone-b"], ["--scale", "all=max"]]
SWEEPING += [["--drain", "all"], ["--rollout", "all", "--drain", "all"], ["--fail-zone", "each"]]
SWEEPING += [["--fail-zone", "zone-a", "--rollout", "all"]]


def obj(version, kind, name, namespace=None, **rest):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": version, "kind": kind, "metadata": metadata, **rest}


def node(name, zone, cpu, pods=110):
    made = obj("v1", "Node", name, status={"allocatable": {"cpu": cpu, "memory": "8Gi", "pods": pods}})
    made["metadata"]["labels"] = {ZONE: f"zone-{zone}"}
    return made


def workload(name, namespace, replicas, cpu, priority="middle", kind="Deployment", **spec):
    requests = {"cpu": f"{cpu}m", "memory": f"{cpu + 28}Mi"} if cpu else {}
    container = {"name": "main", "image": f"registry.example/{name}:1", "resources": {"requests": requests}}
    pod = {"priorityClassName": priority, "containers": [container], **spec}
    body = {"template": {"metadata": {"labels": {"app": name}}, "spec": pod}}
    if kind == "Job":
        pod["restartPolicy"] = "Never"
        return obj("batch/v1", kind, name, namespace, spec=body | {"backoffLimit": 0})
    body["selector"] = {"matchLabels": {"app": name}}
    return obj("apps/v1", kind, name, namespace, spec=body | ({"replicas": replicas} if replicas else {}))


def budget(name, namespace, limits, apps=None):
    selector = {"matchExpressions": [{"key": "app", "operator": "In", "values": apps or [name]}]}
    return obj("policy/v1", "PodDisruptionBudget", name, namespace, spec=limits | {"selector": selector})


def term(app, key=HOSTNAME):
    return {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": key}


def spread(app, when):
    return {"topologySpreadConstraints": [term(app, ZONE) | {"maxSkew": 1, "whenUnsatisfiable": when}]}


def shunning(app):
    return {"affinity": {"podAntiAffinity": {REQUIRED: [term(app)]}}}


def pod_of(made):
    return made["spec"]["template"]["spec"]


def classes():
    return [obj("scheduling.k8s.io/v1", "PriorityClass", name, value=n) for name, n in CLASSES.items()]


class Fleet:
    """Of every five, three are roomy, one is nearly full, and one has a small pool that is."""

    def __init__(self, seed):
        self.random = rng = random.Random(seed)
        self.tight, self.has_tight_pool = seed % 5 == 0, seed % 5 == 1
        self.steps = rng.choice(SWEEPING if rng.random() < (0.15 if self.tight else 0.55) else STILL)
        self.objects = classes()
        self.apps = self._apps()
        self._oddity()
        self._nodes()
        self.base, self.target = None, rng.choice(self.apps)
        self.applied = []
        self.running = self._running() if self.steps in STILL and seed % 4 == 2 else []
        if not self.steps or rng.random() < 0.15:
            before = copy.deepcopy(self.objects)
            self._change()
            self.applied = [each for each in self.objects if each not in before] if rng.random() < 0.6 else []
            if self.applied:
                self.objects, self.steps = before, ["--apply", "CHANGE", *self.steps]
            else:
                self.base = before
        if any(each["kind"] == "CronJob" for each in self.objects):
            self.steps = ["--cronjob", "all", *self.steps]

    def write(self, folder: Path):
        """The arguments that rehearse it."""
        (folder / "head.json").write_text(json.dumps(self.objects + self.running))
        (folder / "base.json").write_text(json.dumps(self.base and self.base + self.running))
        (folder / "change.json").write_text(json.dumps(self.applied))
        names = self.target["metadata"]
        target = f"{names['namespace']}/Deployment/{names['name']}"
        steps = [word.replace("TARGET", target).replace("NODE", "node-2") for word in self.steps]
        steps = [word.replace("CHANGE", str(folder / "change.json")) for word in steps]
        return [str(folder / "head.json"), *["--base", str(folder / "base.json")] * bool(self.base), *steps]

    def _apps(self):
        rng, apps = self.random, []
        usual = rng.choice([1, 2, 2, 2]), rng.choice(BUDGETS)
        odd = rng.choice([(3, usual[1]), (usual[0], rng.choice(BUDGETS))])  # alike in all but one way
        for number in range(10):
            replicas, limits = odd if number == 9 else usual
            name, home = f"app-{number}", f"team-{int(number in (2, 3))}"
            preferred = {PREFERRED: [{"weight": 50, "podAffinityTerm": term(name)}]}
            rules = [{}] * 6 + [shunning(name), {"affinity": {"podAntiAffinity": preferred}}]
            rules += [spread(name, "ScheduleAnyway")] * bool(limits)
            cpu, priority = rng.choice([0, 100, 200, 200, 300]), rng.choice(list(CLASSES))
            apps.append(workload(name, home, replicas, cpu, priority, **rng.choice(rules)))
            self.objects += [apps[-1], *([budget(name, home, limits)] if limits else [])]
            if "all=max" in self.steps:
                target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": name}
                bounds = {"scaleTargetRef": target, "minReplicas": replicas, "maxReplicas": replicas + 1}
                self.objects.append(obj("autoscaling/v2", "HorizontalPodAutoscaler", name, home, spec=bounds))
        return apps

    def _oddity(self):
        """Something that is tied to the others, or that cannot be ballast."""
        rng, add, home = self.random, self.objects.append, "team-1"
        limit = {"type": "Container", "defaultRequest": {"cpu": "150m"}, "max": {"cpu": "250m"}}
        match rng.randrange(15):
            case 0:
                add(workload("agent", "system", None, 50, "high", "DaemonSet"))
            case 1:
                add(workload("db", home, 2, 200, kind="StatefulSet"))
            case 2:
                add(workload("rival", home, 2, 100, **shunning("app-2")))
            case 3:
                add(
                    workload(
                        "friend", home, 1, 50, "low", affinity={"podAffinity": {REQUIRED: [term("app-2")]}}
                    )
                )
            case 4:
                add(workload("even", home, 3, 100, **spread("even", "DoNotSchedule")))
            case 5:
                add(budget("both", home, {"minAvailable": 2}, ["app-2", "app-3"]))
            case 6:
                pods = sum(each["spec"]["replicas"] for each in self.apps[2:4]) + rng.choice(
                    [-1, 0, 0, 1, 20]
                )
                add(obj("v1", "ResourceQuota", "pods", home, spec={"hard": {"pods": pods}}))
            case 7:
                add(obj("v1", "LimitRange", "sizes", home, spec={"limits": [limit]}))
            case 8:
                add(made := obj("v1", "Namespace", home))
                made["metadata"]["labels"] = {"pod-security.kubernetes.io/enforce": "restricted"}
            case 9:
                for each in self.apps[3:4]:
                    pod_of(each)["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 80}]
            case 10:
                add(workload("migrate", home, None, 100, kind="Job"))
            case 11:
                add(workload("giant", home, 1, 64000))
            case 12:
                zone = {"matchExpressions": [{"key": ZONE, "operator": "In", "values": ["zone-b"]}]}
                pod_of(self.apps[5])["affinity"] = {
                    "nodeAffinity": {PREFERRED: [{"weight": 5, "preference": zone}]}
                }
            case 13:
                job = workload("report", home, None, 200, kind="Job")["spec"] | {"parallelism": 2}
                spec = {"schedule": "0 0 1 1 *", "jobTemplate": {"spec": job}}
                add(obj("batch/v1", "CronJob", "report", home, spec=spec))
            case 14:
                for each in self.apps[2:4]:
                    pod_of(each)["containers"][0]["resources"]["limits"] = {"cpu": "500m"}
                pods = sum(each["spec"]["replicas"] for each in self.apps[2:4]) + rng.choice([0, 1, 20])
                add(obj("v1", "ResourceQuota", "cpu", home, spec={"hard": {"limits.cpu": f"{500 * pods}m"}}))

    def _nodes(self):
        rng = self.random
        count = 6 + 3 * any("podAntiAffinity" in str(each) for each in self.objects if not self.tight)
        asked = [(int(cpu_of(each)), each["spec"]["replicas"]) for each in self.apps]
        cpu, pods = 4000, 110
        if self.tight and rng.random() < 0.25:
            pods = sum(replicas for _, replicas in asked) // count + 2
        elif self.tight:
            cpu = max(
                int(sum(each * replicas for each, replicas in asked) / count * rng.uniform(1.1, 1.4)), 400
            )
        for number in range(count):
            self.objects.append(
                node(f"node-{number}", "abc"[number % 3], f"{cpu * rng.choice([4, 4, 5]) // 4}m", pods)
            )
        if self.has_tight_pool:
            own = {"nodeSelector": {"pool": "small"}, "tolerations": [{"key": "small", "operator": "Exists"}]}
            for number in range(2):
                self.objects.append(made := node(f"small-{number}", "ab"[number], "1"))
                made["metadata"]["labels"]["pool"] = "small"
                made["spec"] = {"taints": [{"key": "small", "effect": "NoSchedule"}]}
                priority = ["low", "high"][number]
                self.objects.append(workload(f"big-{number}", "small", 2, 400, priority, **own))
        self.cpu = cpu

    def _running(self):
        """The pods of the applications, as a dump has them. One is not Ready, or has an old priority."""
        nodes, pods = [f"node-{number}" for number in range(6)], []
        for app in self.apps:
            name, home = app["metadata"]["name"], app["metadata"]["namespace"]
            owner = {"kind": "ReplicaSet", "name": f"{name}-1", "controller": True}
            for _ in range(app["spec"]["replicas"]):
                spec = copy.deepcopy(pod_of(app)) | {"nodeName": nodes[len(pods) % len(nodes)]}
                pods.append(
                    obj("v1", "Pod", f"{name}-1-{len(pods)}", home, spec=spec, status={"phase": "Running"})
                )
                pods[-1]["metadata"] |= {
                    "labels": {"app": name, "pod-template-hash": "1"},
                    "ownerReferences": [owner],
                }
        if self.random.random() < 0.5:
            pods[-1]["status"]["conditions"] = [{"type": "Ready", "status": "False"}]
        else:
            pods[-1]["spec"]["priority"] = 5
        return pods

    def _change(self):
        rng, target = self.random, self.target
        name, home, pod = target["metadata"]["name"], target["metadata"]["namespace"], pod_of(target)
        match rng.choice([0, 0, 1, 2] if self.tight else range(8)):
            case 0:
                pod["containers"][0]["resources"] = {
                    "requests": {"cpu": f"{int(self.cpu * rng.choice([0.5, 0.9, 2]))}m"}
                }
            case 1:
                target["spec"]["replicas"] += 6
            case 2:
                self.objects.append(workload("new", home, 3, self.cpu // 2, rng.choice(list(CLASSES))))
            case 3:
                self.objects.append(budget("strict", home, {"maxUnavailable": 0}, [name]))
            case 4:
                self.objects.append(obj("v1", "ResourceQuota", "less", home, spec={"hard": {"pods": 2}}))
            case 5:
                self.objects[:] = [each for each in self.objects if each["metadata"]["name"] != "low"]
            case 6:
                target["spec"]["strategy"] = {"rollingUpdate": {"maxUnavailable": "100%"}}
                pod["containers"][0]["image"] += ".1"
            case 7:
                pod["nodeSelector"] = {ZONE: rng.choice(["zone-a", "zone-x"])}


def cpu_of(made):
    return pod_of(made)["containers"][0]["resources"]["requests"].get("cpu", "0").removesuffix("m")
