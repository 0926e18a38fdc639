from collections.abc import Iterator

from harness.capability import Capability
from harness.cluster import Cluster, Namespace
from harness.errors import HarnessError
from harness.faults.fault import Fault
from harness.faults.webhook import POD, diverted
from harness.kube.objects import Json

_LONGEST_DELAY = 60


class WebhookSlowness(Fault):
    name = "webhook_slowness"
    needs = (
        Capability.CLUSTER_WIDE,
        Capability.CALLBACKS,
    )

    def inject(
        self,
        cluster: Cluster,
        configuration: Json,
        *,
        delay: float,
        in_namespace: Namespace,
        probe: Json = POD,
    ) -> Iterator[None]:
        """Make every call take `delay` seconds longer. One taken past its time-out has no effect."""
        if not 0 < delay <= _LONGEST_DELAY:
            raise HarnessError(
                f"a webhook's delay must be above 0 and at most {_LONGEST_DELAY} seconds, not {delay}"
            )
        with diverted(cluster, "webhook slowness", configuration, in_namespace, probe, delay):
            yield


webhook_slowness = WebhookSlowness()
