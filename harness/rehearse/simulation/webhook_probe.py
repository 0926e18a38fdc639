"""Having the API server evaluate a webhook's matchConditions, with no webhook to call.

An admission policy's conditions see the same request. One that refuses every marked pod shows if they hold.
"""

from harness.kube import ApiError, Json
from harness.kube.builders import manifest
from harness.rehearse.inputs.manifest import Manifest, template_labels, template_of
from harness.rehearse.simulation.barriers import Barriers
from harness.rehearse.simulation.connection import Connection
from harness.rehearse.simulation.view import OWN

_API = "admissionregistration.k8s.io/v1"
_MARK = "kube-harness.test/webhook"
_CONTROLLERS = {
    "Deployment": "replicaset",
    "ReplicaSet": "replicaset",
    "StatefulSet": "statefulset",
    "DaemonSet": "daemon-set",
    "ReplicationController": "replication",
}


class WebhookProbe:
    def __init__(self, connection: Connection, barriers: Barriers) -> None:
        self._api = connection.api
        self._barriers = barriers
        self._policies: dict[str, str] = {}  # by their conditions

    def matches(self, webhook: Json, workload: Manifest) -> bool:
        """A condition that cannot be evaluated refuses the pod, as with a webhook that fails closed."""
        if not (conditions := webhook.get("matchConditions")):
            return True
        try:
            name = self._policies.get(repr(conditions)) or self._install(conditions)
        except ApiError as error:
            if error.status != 422:
                raise
            return False  # it does not compile, so no cluster would take the webhook
        template, home = template_of(workload.body), workload.ref.namespace
        metadata = template.get("metadata", {}) | {
            "namespace": home,
            "generateName": f"{workload.ref.name[:50]}-",
            "labels": template_labels(workload.body) | {_MARK: name},
        }
        metadata.pop("name", None)
        creator = f"system:serviceaccount:kube-system:{_CONTROLLERS.get(workload.kind, 'job')}-controller"
        try:
            self._api.request(
                "POST",
                self._api.resource("Pod").path(home),
                body={"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]},
                query={"dryRun": "All"},
                headers={"Impersonate-User": creator},
            )
        except ApiError as error:
            return f"'{name}'" in error.message
        return False

    def _install(self, conditions: list[Json]) -> str:
        name = f"{OWN}-webhook-{len(self._policies)}"
        rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}
        policy = {
            "matchConstraints": {"resourceRules": [rule], "objectSelector": {"matchLabels": {_MARK: name}}},
            "matchConditions": conditions,
            "validations": [{"expression": "false"}],
        }
        binding = {"policyName": name, "validationActions": ["Deny"]}
        self._api.create(manifest(_API, "ValidatingAdmissionPolicy", name, spec=policy))
        self._api.create(manifest(_API, "ValidatingAdmissionPolicyBinding", name, spec=binding))
        self._barriers.admission_policies()
        self._policies[repr(conditions)] = name
        return name
