"""Nodes, priority classes and namespaces for one scenario."""

import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from harness.capability import Capability
from harness.cluster.drain import drain
from harness.cluster.images import find_image
from harness.cluster.kubelet import Kubelet
from harness.cluster.kubelet_probe import KubeletProbe
from harness.cluster.namespace import Namespace
from harness.cluster.scenario import Scenario
from harness.cluster.teardown import empty_namespaces
from harness.cluster.webhook_server import Answer, serve_webhook
from harness.errors import HarnessError, Unsupported
from harness.history.recorder import Narrator, Recorder, silent
from harness.history.state import State
from harness.kube.api import Api
from harness.kube.builders import manifest
from harness.kube.nodes import mirrors_a_condition, taints_of
from harness.kube.objects import Json, merged, name_of
from harness.kube.transport import ApiError, ignoring
from harness.model.versions import Rule, holds
from harness.polling import Pace, poll
from harness.providers.base import RunningCluster
from harness.undo import Patch, RemoveTaint
from harness.undo.steps import replace_taints


class Cluster(Scenario):
    """Everything made or changed through this object is undone when the scenario ends."""

    def __init__(self, running: RunningCluster, api: Api, recorder: Recorder) -> None:
        super().__init__(running, api, recorder)
        self.namespaces: list[Namespace] = []
        self._nodes_given: set[str] = set()

    @property
    def version(self) -> tuple[int, int]:
        """Of Kubernetes, such as `(1, 34)`."""
        return self.api.version

    def follows(self, rule: str) -> bool:
        """Whether a rule that differs between versions, such as `in-place-resize`, holds in this one."""
        if rule not in set(Rule):
            raise HarnessError(f"there is no rule {rule!r}: choose one of {', '.join(Rule)}")
        return holds(Rule(rule), self.version)

    @property
    def admission_configuration(self) -> Json | None:
        """The API server's, where the harness started it with one."""
        return self.running.profile.api_server.admission_configuration() if self.running.profile else None

    def step(self, title: str) -> AbstractContextManager[None]:
        """Make the block a step in the report."""
        return self.recorder.step(title)

    def state(self) -> State:
        """The history so far, which may lag the API server."""
        return self.recorder.state()

    def kubelet(self, node: Json) -> KubeletProbe:
        """The node's kubelet, whose usage can be read."""
        self.require(Capability.KUBELET)
        return KubeletProbe(Kubelet(self.api, name_of(node)), self.recorder)

    def serve_webhook(self, answer: Answer) -> AbstractContextManager[Json]:
        """Serve a webhook over TLS, and give its `clientConfig`. `answer` takes an AdmissionReview's
        `request` and gives its `response`, or None for a 503.
        """
        return serve_webhook(self.running.listen(), answer)

    def namespace(self, purpose: str = "test", *, labels: Mapping[str, str] | None = None) -> Namespace:
        """Another namespace of this test's own."""
        stem = re.sub(r"[^a-z0-9]+", "-", purpose.lower())[:32].strip("-") or "test"
        name = self.unique(f"{stem}-{len(self.namespaces) + 1}" if self.namespaces else stem)
        return self._new_namespace(name, labels)

    def load_image(self, image: str | Path) -> str:
        """Put an image on every worker: a Docker or OCI archive, or a name in the local engine.

        Its name comes back. This scenario's pods then never try to pull it.
        """
        with self.recorder.step(f"load the image {image}"), tempfile.TemporaryDirectory() as scratch:
            found = find_image(image, Path(scratch))
            self.running.load_image(found.archive)
        self._images += found.names
        return found.names[0]

    def _new_namespace(self, name: str, labels: Mapping[str, str] | None = None) -> Namespace:
        self._create(manifest("v1", "Namespace", name, labels=labels))
        namespace = Namespace(self, name)
        self.namespaces.append(namespace)
        self.recorder.add_namespace(name)
        namespace.await_service_account()
        return namespace

    def workers(self) -> list[Json]:
        """The nodes that take ordinary pods, the untroubled ones first."""

        def taints(node: Json) -> list[Json]:
            return [taint for taint in taints_of(node) if taint["effect"] != "PreferNoSchedule"]

        nodes = [node for node in self.api.list("Node") if not node["spec"].get("unschedulable")]
        workers = [node for node in nodes if all(map(mirrors_a_condition, taints(node)))]
        return sorted(workers, key=lambda node: (bool(taints(node)), name_of(node)))

    def node(self, *, slots: int = 0) -> Json:
        """A worker that this scenario has not had yet, with room for exactly so many `slots`.

        Slots are an extended resource, so a node is full whatever its size and whoever else is on it.
        """
        node = next((node for node in self.workers() if name_of(node) not in self._nodes_given), None)
        if node is None:
            raise Unsupported(
                f"this needs {len(self._nodes_given) + 1} worker nodes, and the cluster has fewer"
            )
        self._nodes_given.add(name_of(node))
        if not slots:
            return node
        amounts = {self.slot: str(slots)}
        with self.recorder.step(f"give {name_of(node)} {slots} slots"):
            change = {"status": {"capacity": amounts, "allocatable": amounts}}
            return self.patch_node(node, change, subresource="status")

    def patch_node(self, node: Json, change: Json, *, subresource: str | None = None) -> Json:
        """A merge patch, whose fields get their old values back at the end."""
        self.require(Capability.CLUSTER_WIDE)
        self.api.patch(node, change, subresource=subresource, dry_run=True)
        undo = _old_values(self.api.refresh(node), change)
        self.journal.add(Patch("Node", name_of(node), undo, subresource=subresource))
        return self.api.patch(node, change, subresource=subresource)

    def create(self, obj: Json) -> Json:
        """Store any cluster-wide object, such as a webhook configuration."""
        self.require(Capability.CLUSTER_WIDE)
        return self._create(obj)

    def cordon(self, node: Json) -> None:
        """As `kubectl cordon`."""
        with self.recorder.step(f"cordon {name_of(node)}"):
            self.patch_node(node, {"spec": {"unschedulable": True}})

    def uncordon(self, node: Json) -> None:
        """As `kubectl uncordon`."""
        self.require(Capability.CLUSTER_WIDE)
        with self.recorder.step(f"uncordon {name_of(node)}"):
            self.api.patch(node, {"spec": {"unschedulable": None}})

    def taint(self, node: Json, key: str, effect: str, *, value: str | None = None) -> None:
        """As `kubectl taint`."""
        self.require(Capability.CLUSTER_WIDE)
        with self.recorder.step(f"taint {name_of(node)} with {key}:{effect}"):
            self.journal.add(RemoveTaint(name_of(node), key))
            taint = merged({"key": key, "effect": effect}, {"value": value})
            self._edit_taints(node, key, taint)

    def untaint(self, node: Json, key: str) -> None:
        """Remove the taints with that key."""
        self.require(Capability.CLUSTER_WIDE)
        with self.recorder.step(f"remove the taint {key} from {name_of(node)}"):
            self._edit_taints(node, key)

    def drain(self, node: Json, *, within: float = 120) -> None:
        """Cordon the node and evict its pods, and leave it cordoned.

        This is `kubectl drain --force --delete-emptydir-data --ignore-daemonsets`.
        """
        __tracebackhide__ = True
        self.cordon(node)
        drain(self.api, self.recorder, node, within=within)

    def close(self) -> None:
        """End the history, undo everything, and wait until the scenario's pods have left their nodes."""
        try:
            self.recorder.close()
        finally:
            self.journal.unwind()
        empty_namespaces(self.api, [namespace.name for namespace in self.namespaces])

    def _edit_taints(self, node: Json, key: str, taint: Json | None = None) -> None:
        poll(
            lambda: replace_taints(self.api, name_of(node), key, taint),
            Pace(10, 0.01),
            until=lambda _: True,
            retry=lambda error: isinstance(error, ApiError) and error.status == 409,
        )


def _old_values(obj: Json, change: Json) -> Json:
    return {
        key: _old_values(obj.get(key) or {}, value) if isinstance(value, dict) else obj.get(key)
        for key, value in change.items()
    }


@contextmanager
def open_cluster(
    running: RunningCluster, api: Api, history: Path, *, title: str = "", narrator: Narrator = silent
) -> Iterator[Cluster]:
    """Run a scenario, recording it to `history`."""
    about = {
        "title": title,
        "provider": running.provider,
        "kubernetes": api.version_text,
        "simulated": running.simulated,
    }
    shared = running.lacks(Capability.CLUSTER_WIDE) is not None
    with Recorder(api, history, about=about, own_namespaces=shared, narrator=narrator) as recorder:
        _record_policies(recorder)
        cluster = Cluster(running, api, recorder)
        try:
            yield cluster
        except KeyboardInterrupt:
            recorder.close(catch_up=False)
            raise
        finally:
            cluster.close()


def _record_policies(recorder: Recorder) -> None:
    """A bound policy may rewrite requests, as a webhook may. The kind is served by default from 1.36."""
    for version in ("v1", "v1beta1"):
        with ignoring(404, forbidden=True):
            recorder.include("MutatingAdmissionPolicyBinding", f"admissionregistration.k8s.io/{version}")
            return
