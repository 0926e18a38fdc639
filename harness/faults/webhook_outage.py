from collections.abc import Iterator

from harness.capability import Capability
from harness.cluster import Cluster, Namespace
from harness.faults.fault import Fault
from harness.faults.webhook import POD, diverted
from harness.kube.objects import Json


class WebhookOutage(Fault):
    name = "webhook_outage"
    needs = (
        Capability.CLUSTER_WIDE,
        Capability.CALLBACKS,
    )

    def inject(
        self, cluster: Cluster, configuration: Json, *, in_namespace: Namespace, probe: Json = POD
    ) -> Iterator[None]:
        """Make every call to the configuration's webhooks fail, so that their `failurePolicy` decides."""
        with diverted(cluster, "webhook outage", configuration, in_namespace, probe, delay=None):
            yield


webhook_outage = WebhookOutage()
