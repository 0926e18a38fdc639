"""A cluster set up for rehearsing: a control plane with no nodes."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from threading import Thread

from harness import providers
from harness.cluster.webhook_server import serve_webhook
from harness.errors import HarnessError
from harness.history import Recorder
from harness.kube import Api, ApiError, Json
from harness.model.versions import Rule, holds, parse_version
from harness.polling import wait_until
from harness.providers import RunningCluster, controlplane
from harness.providers.choice import provider_named
from harness.providers.profile import Component, Profile, load_profile
from harness.providers.profile.patches import composed
from harness.providers.sim.nodes import NO_HEARTBEATS
from harness.rehearse.inputs.mutating import enabling_flags
from harness.rehearse.plan import RehearsalPlan
from harness.rehearse.simulation.barriers import probe_pod
from harness.rehearse.simulation.callbacks import (
    NOT_ITS_TURN,
    Callbacks,
    serve_extender,
    webhook_configuration,
)
from harness.rehearse.simulation.connection import KINDS, Connection
from harness.rehearse.simulation.emptying import Emptier
from harness.rehearse.simulation.kubelets import Kubelets
from harness.rehearse.simulation.scheduler_config import with_tie_breaker
from harness.rehearse.simulation.turns import SimulatedKubelets

# The garbage collectors would remove pods whose owner or node is not in the input. The rest only cost time.
_IDLE_CONTROLLERS = (
    "garbage-collector",
    "pod-garbage-collector",
    "horizontal-pod-autoscaler",
    "persistentvolume-attach-detach",
    "persistentvolume-expander",
    "endpointslice-mirroring",
    "ttl-after-finished",
    "ttl",
    "namespace",
    "endpoints",
    "endpointslice",
    "certificatesigningrequest-approving",
    "certificatesigningrequest-cleaner",
    "legacy-serviceaccount-token-cleaner",
    "validatingadmissionpolicy-status",
)
_FOR_SERVICES = ("endpoints", "endpointslice")
_FOR_JOINING = ("bootstrap-signer", "certificatesigningrequest-approving")  # as kubeadm has nodes do
_RATE = 1000
_CONTROLLER_FLAGS = {
    "pvclaimbinder-sync-period": "2s",
    "kube-api-qps": _RATE,
    "kube-api-burst": _RATE,
}
# With one length of back-off, pods come out of it in the order in which they went in.
_SCHEDULER = {"config": {"podInitialBackoffSeconds": 1, "podMaxBackoffSeconds": 1}}


def provider_for(plan: RehearsalPlan) -> str:
    if plan.live:
        return plan.provider or ("kind" if provider_named("native").obstacle() else "native")
    return plan.provider or ("kind" if controlplane.obstacle() else "sim")


class ControlPlanes:
    """Gives an empty cluster as often as it is asked, on the same control plane where it can."""

    def __init__(self, plan: RehearsalPlan) -> None:
        self._plan = plan
        self._provider = provider_for(plan)
        self._callbacks = Callbacks() if self._provider == "sim" else None
        self._stack = ExitStack()
        self._used: tuple[RunningCluster, Api, Emptier | None] | None = None

    @contextmanager
    def empty_cluster(self, history: Path, seed: int) -> Iterator[tuple[Connection, Kubelets]]:
        used, self._used = self._used, None
        if self._callbacks:
            self._callbacks.start_afresh(seed)
        if used and used[2] and used[2].can_empty():
            used[2].empty()
        else:
            self.close()
            used = self._start()
        api = used[1]
        about = {"title": "Rehearsal", "provider": self._provider, "simulated": True}
        about["kubernetes"] = api.version_text
        with Recorder(api, history, about=about, kinds=KINDS) as recorder, recorder.follow() as cursor:
            connection = Connection(api, recorder, cursor, self._callbacks)
            yield connection, SimulatedKubelets(connection)
        self._used = used

    def close(self) -> None:
        self._stack.close()

    def _start(self) -> tuple[RunningCluster, Api, Emptier | None]:
        plan, provider, callbacks, stack = self._plan, self._provider, self._callbacks, self._stack
        profile = rehearsal_profile(plan, provider)
        if callbacks:
            profile = _without_chance(profile, stack.enter_context(serve_extender(callbacks)), plan.version)
        Thread(target=import_module, args=["kubernetes"]).start()  # it is slow, and the start is a wait
        cluster = providers.start(
            providers.ClusterRequest(
                provider=provider, profile=profile, version=plan.version, binaries=plan.binaries
            )
        )
        stack.callback(cluster.down)
        api = stack.enter_context(closing(Api(cluster.kubeconfig, cluster.context)))
        if provider == "kind":
            _remove_real_nodes(api)
        if not callbacks:
            return cluster, api, None
        client = stack.enter_context(serve_webhook(cluster.listen(), callbacks.admit, keep_alive=True))
        api.create(webhook_configuration(client))
        wait_until(lambda: _gates_new_pods(api), "the API server to call the rehearsal's webhook")
        return cluster, api, Emptier(cluster, api)


def rehearsal_profile(plan: RehearsalPlan, provider: str) -> Profile:
    profile = load_profile(plan.profile) if plan.profile else Profile(name="rehearsal", path=Path())
    if profile.kind_configuration is not None:
        raise HarnessError(
            f"{plan.profile} is a kind configuration; a rehearsal takes a kube-harness profile"
        )
    needed = [*_FOR_SERVICES, *_FOR_JOINING * (provider == "kind")] if plan.live else []
    idle = [f"-{name}-controller" for name in _IDLE_CONTROLLERS if name not in needed]
    flags = _CONTROLLER_FLAGS | {"controllers": ["*", *(f"{name}-controller" for name in needed), *idle]}
    controllers = composed({"flags": flags}, profile.controller_manager.patch)
    gates = enabling_flags(profile.api_server.flags(), parse_version(plan.version)[1])
    return replace(
        profile,
        nodes=(),
        api_server=replace(profile.api_server, patch=composed(profile.api_server.patch, {"flags": gates})),
        controller_manager=Component(patch=composed(controllers, NO_HEARTBEATS)),
        scheduler=Component(patch=composed(profile.scheduler.patch, _SCHEDULER)),
    )


def _without_chance(profile: Profile, extender: Json, version: str | None) -> Profile:
    patch = {"config": with_tie_breaker(profile.scheduler.config(), extender)}
    if holds(Rule.ASYNC_PREEMPTION_GATE, parse_version(version)):  # off, a nomination follows all deletions
        gates = [profile.scheduler.flags().get("feature-gates"), "SchedulerAsyncPreemption=false"]
        patch["flags"] = {"feature-gates": ",".join(filter(None, gates))}
    return replace(profile, scheduler=Component(patch=composed(profile.scheduler.patch, patch)))


def _gates_new_pods(api: Api) -> bool:
    """The webhook refuses a pod of this name, ahead of any policy."""
    try:
        api.create(probe_pod(), dry_run=True)
    except ApiError as error:
        return NOT_ITS_TURN in error.message
    return False


def _remove_real_nodes(api: Api) -> None:
    """Keep kind's control plane alone. With no Node object, its kubelets can never be given a user's pod."""
    for kind in ("Node", "DaemonSet", "Deployment", "ReplicaSet", "StorageClass"):
        for obj in api.list(kind):
            api.delete(obj, missing_ok=True)

    def emptied() -> bool:
        leftovers = [*api.list("ReplicaSet"), *api.list("Pod")]
        for obj in leftovers:
            api.delete(obj, grace=0, missing_ok=True)
        return not leftovers

    wait_until(emptied, "kind's own pods to be removed")
