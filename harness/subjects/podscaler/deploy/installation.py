"""A pod-scaler running in a cluster. It goes when the scenario that installed it ends."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

import orjson
import pytest

from harness.capability import Capability
from harness.cluster import Cluster, Namespace
from harness.errors import SetupFailed
from harness.expect import Condition, Expect, Observation
from harness.expect.pods import pods_of
from harness.history.state import State
from harness.kube import ApiError, Json
from harness.kube.builders import pod
from harness.kube.nodes import lists_image
from harness.kube.objects import dig, name_of
from harness.kube.pods import is_ready
from harness.pki import Authority
from harness.plugin._spellings import options
from harness.subjects.podscaler.cache.usage import FAMILIES, usage_path
from harness.subjects.podscaler.deploy import manifests
from harness.subjects.podscaler.deploy.image import Image, named_image, own_image
from harness.subjects.podscaler.resources import RESOURCES

# Namespaces with these labels reach the same webhook, but a failed call refuses the pod. Where a failure
# is ignored, as in production, nobody can tell a pod that was left alone from one that was never seen.
STRICTLY_SCALED = {"kube-harness.test/scale-pods": "strictly"}

_STRICT_WEBHOOK_NAME = "strict.pod-scaling.kube-harness.test"
_EMPTY_CACHE = {usage_path(family, resource): "{}" for family in FAMILIES for resource in RESOURCES}
_ROLLOUT_SECONDS = 120


class Installation:
    """`cache` is the text of each file, by its path. `overrides` follow whatever other flags are given.

    It differs from production in three ways: the namespace has a generated name, the cache is a ConfigMap
    whose change restarts the pods, and there is a second, strict webhook configuration.
    """

    def __init__(
        self,
        cluster: Cluster,
        *,
        flags: Sequence[str] = (),
        cache: Mapping[str, str] | None = None,
        image: Image | None = None,
        overrides: Sequence[str] = (),
    ) -> None:
        cluster.require(Capability.KUBELET, Capability.CLUSTER_WIDE)
        self.image = image or own_image()
        self.cluster = cluster
        self.expect = Expect(cluster.recorder)
        self._overrides = overrides
        self._cache_maps: set[str] = set()
        self._is_settled = False
        self._load_image()
        self.namespace = cluster.namespace("pod-scaler")
        self._create_surroundings()
        self._applied = self._wanted(flags, cache)
        self.deployment = self.namespace.create(self._applied)
        self.scaled = cluster.namespace("scaled", labels=manifests.SCALED)
        self.strictly_scaled = cluster.namespace("strictly-scaled", labels=STRICTLY_SCALED)
        self.settle()

    def configure(self, flags: Sequence[str] = (), cache: Mapping[str, str] | None = None) -> None:
        """Restart with these flags and this cache, unless they are the ones in force."""
        __tracebackhide__ = True
        wanted = self._wanted(flags, cache)
        if wanted != self._applied:
            # Letting the old replicas go while the new ones start saves a third of the time.
            self._update(wanted, strategy={"rollingUpdate": {"maxUnavailable": "100%"}})
            self.settle()
            self._update(wanted)
        elif not self._is_settled:
            self.settle()
        self._is_settled = True

    def apply(self, flags: Sequence[str] = (), cache: Mapping[str, str] | None = None) -> None:
        """Begin a rolling update, without waiting for it."""
        self._update(self._wanted(flags, cache))

    def settle(self) -> None:
        """Wait until every replica is new and Ready, and the API server gets through to them."""
        __tracebackhide__ = True
        try:
            self.expect.eventually(_rolled_out(self.deployment), within=_ROLLOUT_SECONDS)
            for namespace in (self.strictly_scaled, self.scaled):
                self._await_answer(namespace)
        except AssertionError as error:
            replicas = self.cluster.api.list("Pod", self.namespace.name)
            last_words = set(map(self._last_words, replicas)) - {""}
            raise SetupFailed(
                "\n".join(["the pod-scaler did not come up", str(error), *last_words])
            ) from None
        self._is_settled = True

    @contextmanager
    def stopped(self) -> Iterator[None]:
        """An outage: no replica runs within the block. `settle` or `configure` waits for their return."""
        self._scale(0)
        try:
            self.expect.eventually(_rolled_out(self.deployment))
            yield
        finally:
            self._scale(manifests.REPLICAS)

    def pods(self) -> list[Json]:
        return self.namespace.pods(self.deployment)

    def log(self) -> list[Json]:
        """What the present replicas have logged."""
        entries = []
        for replica in self.pods():
            for line in self.cluster.api.logs(replica).splitlines():
                with suppress(ValueError):
                    entries.append(orjson.loads(line))
        return [entry for entry in entries if isinstance(entry, dict)]

    def _last_words(self, replica: Json) -> str:
        """After a bad flag the original lists all the others, which fill the termination message."""
        ended = _last_exit(replica)
        if ended.get("exitCode") == 2:
            with suppress(ApiError):
                return self.cluster.api.logs(replica, previous=True).partition("\n")[0]
        return str(ended.get("message", "")).strip()

    def _wanted(self, flags: Sequence[str], cache: Mapping[str, str] | None) -> Json:
        """The Deployment, once the ConfigMap that it names exists."""
        files = {**_EMPTY_CACHE, **(cache or {})}
        if name_of(cache_map := manifests.cache_map(files)) not in self._cache_maps:
            self._cache_maps.add(name_of(self.namespace.create(cache_map)))
        return manifests.deployment(
            self.image.name, [*flags, *self._overrides], files, is_ours=self.image.is_ours
        )

    def _update(self, wanted: Json, **otherwise: Json) -> None:
        self.deployment = self.namespace.patch(self.deployment, {"spec": wanted["spec"] | otherwise})
        self._applied, self._is_settled = wanted, False

    def _scale(self, replicas: int) -> None:
        self.deployment = self.namespace.patch(self.deployment, {"spec": {"replicas": replicas}})
        self._is_settled = False

    def _load_image(self) -> None:
        if self.image.archive is None:
            return
        self.cluster.require(Capability.LOCAL_IMAGES)
        # Only the tag of our own image says what is in it.
        if not (
            self.image.is_ours and all(lists_image(node, self.image.name) for node in self.cluster.workers())
        ):
            with self.cluster.recorder.step("load the pod-scaler's image"):
                self.cluster.running.load_image(self.image.archive)

    def _create_surroundings(self) -> None:
        cluster, namespace = self.cluster, self.namespace
        authority = Authority.create("pod-scaler")
        serving = authority.issue("pod-scaler", hosts=[f"{manifests.NAME}.{namespace.name}.svc"])
        account = namespace.create(manifests.service_account(manifests.NAME))
        for permission in manifests.permissions(
            cluster.unique("pod-scaler"), account, manifests.webhook_rules()
        ):
            cluster.create(permission)
        cluster.create(manifests.priority_class())
        namespace.create(manifests.secret(serving))
        namespace.create(manifests.service())

        def register(name: str, selected: Mapping[str, str], policy: str) -> Json:
            return cluster.create(
                manifests.webhook_configuration(
                    name, namespace.name, authority.certificate, selected=selected, failure_policy=policy
                )
            )

        self.webhook = register(manifests.WEBHOOK_NAME, manifests.SCALED, "Ignore")
        register(_STRICT_WEBHOOK_NAME, STRICTLY_SCALED, "Fail")

    def _await_answer(self, namespace: Namespace) -> None:
        """Whatever the flags, memory under the floor is raised (PS-42)."""

        def raises_a_tiny_request() -> None:
            try:
                admitted = namespace.create(pod("canary", requests={"memory": "1Ki"}), dry_run=True)
            except ApiError as error:
                raise AssertionError(error) from None
            if admitted["spec"]["containers"][0]["resources"]["requests"]["memory"] == "1Ki":
                raise AssertionError("a request for 1Ki of memory was let through")

        self.expect.retrying("the API server reaches the webhook", raises_a_tiny_request, within=60)


def install(
    config: pytest.Config,
    cluster: Cluster,
    *,
    flags: Sequence[str] = (),
    cache: Mapping[str, str] | None = None,
) -> Installation:
    """Install the pod-scaler that pytest's options ask for."""
    option = options(config)
    image = named_image(option.pod_scaler_image) if option.pod_scaler_image else None
    return Installation(cluster, flags=flags, cache=cache, image=image, overrides=option.pod_scaler_flag)


def _rolled_out(deployment: Json) -> Condition:
    """Old pods must be gone altogether, since the API server keeps its connections to them open."""
    wanted = deployment["spec"]["replicas"]

    def observe(state: State) -> Observation:
        pods = pods_of(state, deployment)
        new = [one for one in pods if _settings(one) == _settings(deployment["spec"]["template"])]
        if failed := next(filter(_refused_to_start, new), None):
            return Observation(False, f"{name_of(failed)} exits as it starts", impossible=True)
        ready = sum(map(is_ready, new))
        return Observation(ready == len(pods) == wanted, f"{ready} new and Ready of {len(pods)} pods")

    return Condition(f"the pod-scaler has {wanted} replicas, all new and Ready", observe, (deployment,))


def _settings(replica: Json) -> object:
    return dig(replica, "metadata", "annotations", manifests.SETTINGS)


def _last_exit(replica: Json) -> Json:
    statuses = dig(replica, "status", "containerStatuses") or [{}]
    return dig(statuses[0], "lastState", "terminated") or {}


def _refused_to_start(replica: Json) -> bool:
    return not is_ready(replica) and _last_exit(replica).get("exitCode") in (1, 2)
