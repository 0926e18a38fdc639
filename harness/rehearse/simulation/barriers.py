"""Proof that a component has seen all that came before: give it one more thing, and wait for its answer."""

import math
import time
from collections.abc import Callable
from itertools import count

from harness.kube import ApiError, Json
from harness.kube.builders import manifest
from harness.kube.objects import condition_of, dig
from harness.kube.transport import ignoring
from harness.model.versions import Rule, holds
from harness.rehearse.simulation.connection import Connection
from harness.rehearse.simulation.view import BARRIER, OWN

_LOWEST_PRIORITY = -(2**31)
_POLICY_API = "admissionregistration.k8s.io/v1"
_POLL_SECONDS = 0.02
_WAKE_SECONDS = 2


def priority_class(name: str, value: int) -> Json:
    return manifest("scheduling.k8s.io/v1", "PriorityClass", name, value=value)


def namespace_named(name: str) -> Json:
    return manifest("v1", "Namespace", name)


def service_account(namespace: str, name: str) -> Json:
    return {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name, "namespace": namespace}}


def probe_pod(**spec: object) -> Json:
    """For dry runs in a cluster that has nothing of ours yet."""
    pod = manifest("v1", "Pod", OWN, spec={"containers": [{"name": "probe", "image": "none"}], **spec})
    return pod | {"metadata": {"name": OWN, "namespace": "default"}}


class Barriers:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._api = connection.api
        self._names = (f"{OWN}-{number}" for number in count(1))
        self._api.create(priority_class(OWN, _LOWEST_PRIORITY))
        self._api.create(namespace_named(OWN))
        connection.create_unless_there(service_account(OWN, "default"))
        self.class_is_known(OWN, _LOWEST_PRIORITY)

    def scheduler(self) -> None:
        """Return once every waiting pod has been tried against the cluster as it is now.

        A pod of the lowest priority is turned down, and a node's label then sends it round again. It queues
        and backs off behind every other pod, so its second verdict comes after theirs.
        """
        view, name = self._connection.view, next(self._names)
        if not (nodes := view.all("Node")):
            return
        pod = self._api.create(_pod(name))

        def verdict() -> str:
            return str(condition_of(view.current(pod) or pod, "PodScheduled").get("message", ""))

        self._connection.until("the scheduler's verdict on a new pod", verdict)
        self._api.patch(nodes[0], {"metadata": {"labels": {BARRIER: name}}})
        woken_at = -math.inf

        def tried_again() -> bool:
            nonlocal woken_at
            if not holds(Rule.QUEUEING_HINTS, view.version) and time.monotonic() > woken_at + _WAKE_SECONDS:
                woken_at = time.monotonic()  # more than once, since the pod may overtake the label
                self._api.patch(pod, {"metadata": {"annotations": {BARRIER: next(self._names)}}})
            return BARRIER in verdict()

        self._connection.until("the scheduler to try waiting pods again", tried_again)
        self._api.delete(pod)
        self._connection.until("a pod to be deleted", lambda: not view.current(pod))

    def controllers(self) -> None:
        """Return once the controller manager knows every pod and ReplicaSet."""
        view, name = self._connection.view, next(self._names)
        labels = {BARRIER: name}
        template = {"metadata": {"labels": labels}, "spec": _pod(f"{name}-never")["spec"]}
        spec = {"replicas": 1, "selector": {"matchLabels": labels}, "template": template}
        metadata = {"name": name, "namespace": OWN}
        made = self._api.create(
            {"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": metadata, "spec": spec}
        )
        self._connection.until(
            "the controller manager", lambda: dig(view.current(made), "status", "replicas")
        )
        self._api.patch(made, {"spec": {"replicas": 0}})

    def priority_classes(self) -> None:
        """Return once admission knows every change to the classes."""
        name = next(self._names)
        self._api.create(priority_class(name, 0))
        self.class_is_known(name, 0)

    def class_is_known(self, name: str, value: int) -> None:
        pod = _pod(OWN)
        pod["spec"] |= {"priorityClassName": name, "priority": value}
        self._admission(f"admission to know PriorityClass {name}", pod, lambda refusal: not refusal)

    def admission_policies(self) -> None:
        """Return once every ValidatingAdmissionPolicy is in force."""
        name = next(self._names)
        policy = {"matchConstraints": _matching_account(name), "validations": [{"expression": "false"}]}
        binding = {"policyName": name, "validationActions": ["Deny"]}
        for kind, spec in (
            ("ValidatingAdmissionPolicy", policy),
            ("ValidatingAdmissionPolicyBinding", binding),
        ):
            self._api.create(manifest(_POLICY_API, kind, name, spec=spec))
        self._admission(
            "admission policies to take effect", service_account(OWN, name), lambda text: name in text
        )

    def mutating_policies(self, version: str) -> None:
        """Return once every MutatingAdmissionPolicy is in force."""
        name = next(self._names)
        change = {"expression": "Object{automountServiceAccountToken: true}"}
        policy = {
            "matchConstraints": _matching_account(name),
            "reinvocationPolicy": "Never",
            "failurePolicy": "Ignore",
            "mutations": [{"patchType": "ApplyConfiguration", "applyConfiguration": change}],
        }
        self._api.create(manifest(version, "MutatingAdmissionPolicy", name, spec=policy))
        self._api.create(manifest(version, "MutatingAdmissionPolicyBinding", name, spec={"policyName": name}))

        def is_mutated() -> bool:
            with ignoring(503):  # the server is still learning the schemas
                return "automountServiceAccountToken" in self._api.create(
                    service_account(OWN, name), dry_run=True
                )
            return False

        self._connection.until("mutating policies to take effect", is_mutated, poll=_POLL_SECONDS)

    def _admission(self, what: str, obj: Json, wanted: Callable[[str], bool]) -> None:
        def refusal() -> str:
            try:
                self._api.create(obj, dry_run=True)
            except ApiError as error:
                return error.message
            return ""

        self._connection.until(what, lambda: wanted(refusal()), poll=_POLL_SECONDS)


def _matching_account(name: str) -> Json:
    rule = {
        "apiGroups": [""],
        "apiVersions": ["v1"],
        "operations": ["CREATE"],
        "resources": ["serviceaccounts"],
    }
    return {"resourceRules": [rule | {"resourceNames": [name]}]}


def exempting_barriers(policy: Json) -> Json:
    """A user's admission policy, changed to leave alone what the harness must write to play its part."""
    expression = (
        f"!(has(request.namespace) && request.namespace == '{OWN}')"
        f" && !(has(request.name) && request.name.startsWith('{OWN}'))"
        " && request.resource.resource != 'nodes'"
    )
    conditions = [*policy["spec"].get("matchConditions", ()), {"name": OWN, "expression": expression}]
    return policy | {"spec": policy["spec"] | {"matchConditions": conditions}}


def _pod(name: str) -> Json:
    """It fits nowhere: first for want of a label, and then for want of a resource."""
    spec = {
        "containers": [{"name": "barrier", "image": "none", "resources": {"limits": {BARRIER: "1"}}}],
        "priorityClassName": OWN,
        "nodeSelector": {BARRIER: name},
        "tolerations": [{"operator": "Exists"}],
    }
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": OWN}, "spec": spec}
