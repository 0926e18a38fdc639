from contextlib import ExitStack

import pytest

from harness import manifest
from suites.admission.webhook import Webhook

POD_CREATES = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}
ADMISSION = "admissionregistration.k8s.io/v1"


@pytest.fixture
def only_here(namespace):
    return {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace.name}}}


@pytest.fixture
def webhook(cluster, only_here):
    """Install a `Mutating` or `Validating` webhook on this test's pods, answered by a function of the pod."""
    with ExitStack() as servers:

        def install(kind, answer):
            server = Webhook(answer)
            hook = {
                "name": f"{kind.lower()}.kube-harness.test",
                "clientConfig": servers.enter_context(cluster.serve_webhook(server)),
                "rules": [POD_CREATES],
                "admissionReviewVersions": ["v1"],
                "sideEffects": "None",
                "timeoutSeconds": 30,
            }
            name = cluster.unique(kind.lower())
            cluster.create(
                manifest(ADMISSION, f"{kind}WebhookConfiguration", name, webhooks=[hook | only_here])
            )
            return server

        yield install


@pytest.fixture
def policy(cluster, only_here):
    """Install a policy that denies this test's pods labelled `policy`. Gives its refusal."""
    name = cluster.unique("policy")
    rule = {"expression": "!('policy' in object.metadata.labels)"}
    spec = {"matchConstraints": {"resourceRules": [POD_CREATES], **only_here}, "validations": [rule]}
    cluster.create(manifest(ADMISSION, "ValidatingAdmissionPolicy", name, spec=spec))
    binding = {"policyName": name, "validationActions": ["Deny"]}
    cluster.create(manifest(ADMISSION, "ValidatingAdmissionPolicyBinding", name, spec=binding))
    return f"ValidatingAdmissionPolicy '{name}' with binding '{name}' denied request"
