"""The two metrics of kube-state-metrics that the producer's queries join on (PS-17, PS-48)."""

from collections.abc import Iterator
from contextlib import contextmanager

from prometheus_client import CollectorRegistry, Metric, start_http_server
from prometheus_client.registry import Collector

from harness.kube import Api
from harness.kube.objects import dig, labels_of
from harness.subjects.podscaler.producer.queries import series_label


class PodMetrics(Collector):
    def __init__(self, api: Api) -> None:
        self._api = api

    def collect(self) -> Iterator[Metric]:
        labels = Metric("kube_pod_labels", "The labels of each pod.", "gauge")
        reasons = Metric("kube_pod_container_status_last_terminated_reason", "Why it last ended.", "gauge")
        for pod in self._api.list("Pod"):
            identity = {"namespace": pod["metadata"]["namespace"], "pod": pod["metadata"]["name"]}
            carried = {series_label(name): value for name, value in labels_of(pod).items()}
            labels.add_sample(labels.name, identity | carried, 1)
            for status in dig(pod, "status", "containerStatuses") or ():
                if reason := dig(status, "lastState", "terminated", "reason"):
                    reasons.add_sample(
                        reasons.name, identity | {"container": status["name"], "reason": reason}, 1
                    )
        yield from (labels, reasons)


@contextmanager
def serving_pod_metrics(api: Api) -> Iterator[str]:
    """Yields the host and port, which are on loopback."""
    registry = CollectorRegistry()
    registry.register(PodMetrics(api))
    server, _ = start_http_server(0, "127.0.0.1", registry)
    with server:
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
