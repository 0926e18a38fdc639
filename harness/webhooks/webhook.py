"""One installation of a webhook, however it came to be there."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from urllib.parse import quote

from harness.capability import Capability
from harness.cluster import Cluster
from harness.errors import Unsupported
from harness.kube import ApiError, Json
from harness.kube.objects import dig, name_of, namespace_of
from harness.kube.selectors import selects
from harness.kube.transport import ignoring
from harness.rehearse.inputs.adaptation import WEBHOOKS
from harness.rehearse.inputs.manifest import ROLLING, template_labels
from harness.webhooks.outage import Outage, outage
from harness.webhooks.program import Program
from harness.webhooks.reviews import creation_of, is_asked, outcome, review_of

MUTATING = WEBHOOKS[0]


class Webhook:
    """An installed admission webhook: its Services, the pods behind them, and whatever calls them."""

    def __init__(
        self,
        cluster: Cluster,
        services: Collection[tuple[str, str]],
        program: Program | None = None,
        paths: Mapping[str, str] | None = None,  # the program's, by the URL that the API server calls
    ) -> None:
        self._cluster, self._services, self._program, self._paths = cluster, services, program, paths or {}

    def configurations(self, kind: str = MUTATING) -> list[Json]:
        """Those that call it now, in the API server's order. A webhook may register itself at any time."""
        found = sorted(self._cluster.api.list(kind), key=name_of)
        return [one for one in found if any(map(self._is_own, one.get("webhooks") or ()))]

    def asked_about(self, pod: Json) -> list[Json]:
        """The entries of its mutating configurations whose rules and selectors take in this new pod."""
        namespace = self._cluster.api.get("Namespace", str(namespace_of(pod)))
        hooks = (hook for one in self.configurations() for hook in one["webhooks"])
        return [hook for hook in hooks if self._is_own(hook) and is_asked(hook, pod, namespace)]

    def review(self, pod: Json) -> Json:
        """Ask the webhook itself about a new pod, and give the pod with its patch. A refusal or a failed
        call raises `ApiError`, whatever the failure policy; so does a pod that it would not be asked about.
        """
        if not (hooks := self.asked_about(pod)):
            why = "the rules and selectors of the webhook's configuration do not take in this pod"
            raise ApiError(404, {"message": why})
        for hook in hooks:
            try:
                pod = outcome(hook, pod, self._call(hook["clientConfig"], review_of(creation_of(pod))))
            except (OSError, ValueError) as error:
                raise ApiError(
                    500, {"message": f'failed calling webhook "{hook["name"]}": {error}'}
                ) from None
        return pod

    def workloads(self) -> list[Json]:
        """The Deployments, StatefulSets and DaemonSets behind its Services."""
        api, objects = self._cluster.api, []
        for namespace, name in self._services:
            with ignoring(404):
                objects.append(api.get("Service", name, namespace))
        for namespace in {namespace for namespace, _ in self._services}:
            objects += [one for kind in ROLLING for one in api.list(kind, namespace)]
        return servers(objects, self._services)

    def stopped(self) -> AbstractContextManager[Outage]:
        """A real outage: no replica runs within the block. Afterwards they return, and if the webhook kept
        its own pods out, the block's value says how in `lockout`.
        """
        self._cluster.require(Capability.CLUSTER_WIDE)
        workloads = self.workloads()
        if not (workloads or self._program) or any(one["kind"] == "DaemonSet" for one in workloads):
            raise Unsupported("only a webhook that is a Deployment or a StatefulSet can be stopped")
        return outage(self._cluster, workloads, self._program, self._all_configurations)

    def _all_configurations(self) -> list[Json]:
        return [one for kind in WEBHOOKS for one in self.configurations(kind)]

    def _is_own(self, hook: Json) -> bool:
        return service_of(hook) in self._services or hook["clientConfig"].get("url") in self._paths

    def _call(self, client: Json, review: Json) -> Json:
        if self._program:
            return self._program.call(self._paths[client["url"]], review)
        service = client["service"]
        address = f"{service['namespace']}/services/https:{service['name']}:{service['port']}"
        path = f"/api/v1/namespaces/{address}/proxy{quote(service.get('path') or '/')}"
        try:
            return self._cluster.api.request("POST", path, body=review)
        except ApiError as error:
            raise error if error.missing_permission else OSError(error) from None


def service_of(hook: Json) -> tuple[str, str] | None:
    service = dig(hook, "clientConfig", "service")
    return (dig(service, "namespace"), dig(service, "name")) if service else None


def servers(objects: Sequence[Json], services: Collection[tuple[str, str]]) -> list[Json]:
    """The workloads among the objects that these Services select."""

    def selectors(workload: Json) -> Iterator[Json]:
        for obj in objects:
            is_own = obj["kind"] == "Service" and (namespace_of(obj), name_of(obj)) in services
            if is_own and namespace_of(obj) == namespace_of(workload) and dig(obj, "spec", "selector"):
                yield {"matchLabels": obj["spec"]["selector"]}

    workloads = (obj for obj in objects if obj["kind"] in ROLLING)
    return [one for one in workloads if any(selects(each, template_labels(one)) for each in selectors(one))]
