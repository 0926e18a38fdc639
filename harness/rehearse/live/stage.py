"""A new cluster for each live play, and all that can be refused before the first is started."""

import importlib.util
import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from harness import providers
from harness.capability import Capability
from harness.cluster.images import Image, find_image
from harness.errors import HarnessError
from harness.history import Recorder
from harness.images import STRESS_IMAGE
from harness.images.names import is_among
from harness.kube import Api
from harness.kube.objects import dig
from harness.load.http import port_number
from harness.providers import RunningCluster
from harness.providers.choice import choose
from harness.providers.native import dns
from harness.providers.native.cluster import NativeCluster
from harness.providers.profile import Component
from harness.providers.profile.patches import composed
from harness.providers.scratch import scratch_folder
from harness.rehearse.control_plane import ControlPlanes, provider_for, rehearsal_profile
from harness.rehearse.findings import Report
from harness.rehearse.inputs.manifest import WORKLOADS, Bundle
from harness.rehearse.live.adaptation import images_of
from harness.rehearse.live.kubelets import LiveKubelets
from harness.rehearse.live.machines import Machines, host_of, plan_machines
from harness.rehearse.live.rehearsal import LiveRehearsal
from harness.rehearse.live.secrets import Censor
from harness.rehearse.live.traffic import Traffic
from harness.rehearse.live.view import LiveView
from harness.rehearse.live_options import Target
from harness.rehearse.plan import RehearsalPlan
from harness.rehearse.playing import Stage
from harness.rehearse.reach.reducing import Reach
from harness.rehearse.reading import Inputs
from harness.rehearse.rehearsal import Rehearsal
from harness.rehearse.simulation.connection import KINDS, Connection
from harness.rehearse.steps.cronjob import CronJob
from harness.rehearse.steps.upgrade import Upgrade
from harness.terminal import progress
from harness.wording import listed


class LiveStage(Stage):
    def __init__(self, plan: RehearsalPlan, scratch: Path, images: Sequence[Image]) -> None:
        super().__init__(replace(plan, placements=None), scratch, ControlPlanes(plan))
        wish = provider_for(plan)
        self._profile = rehearsal_profile(plan, wish)
        self._provider = choose(wish, self._profile)[0]
        self._images = images

    def _play_once(
        self, reach: Reach, report: Report, history: Path, seed: int, choices: list[int]
    ) -> Rehearsal:
        scenario = reach.whole
        machines = plan_machines(scenario, host_of(self._provider))
        censor = Censor(each for bundle in scenario.bundles for each in bundle.of("Secret"))
        with self._cluster(machines) as cluster, closing(Api(cluster.kubeconfig, cluster.context)) as api:
            report.kubernetes = self.kubernetes = api.version_text
            about = {"title": "Live rehearsal", "provider": self._provider, "kubernetes": api.version_text}
            with (
                Recorder(
                    api, history, about=about | {"simulated": False}, kinds=KINDS, censor=censor.record
                ) as recorder,
                recorder.follow() as cursor,
            ):
                view = LiveView(api, censor)
                connection = Connection(api, recorder, cursor, view=view)
                rehearsal = LiveRehearsal(
                    connection,
                    LiveKubelets(connection, cluster),
                    report,
                    choices,
                    machines=machines,
                    images=_names(self._images),
                    traffic=Traffic(self._plan, connection, view, cluster),
                    censor=censor,
                )
                rehearsal.run(scenario.copy())
        return rehearsal

    @contextmanager
    def _cluster(self, machines: Machines) -> Iterator[RunningCluster]:
        plan, kubelet = self._plan, self._profile.kubelet
        if self._provider == "native":
            kubelet = Component(patch=composed({"config": dns.KUBELET_SETTINGS}, kubelet.patch))
        nodes = machines.for_profile(kubelet, sum(each.archive.stat().st_size for each in self._images))
        profile = replace(self._profile, nodes=nodes)
        cluster = providers.start(
            providers.ClusterRequest(
                provider=self._provider, profile=profile, version=plan.version, binaries=plan.binaries
            )
        )
        try:
            if plan.traffic and (reason := cluster.lacks(Capability.CLUSTER_NETWORK)):
                raise HarnessError(f"--traffic cannot be sent: {reason}")
            if isinstance(cluster, NativeCluster):
                dns.start_dns(cluster)
            for image in self._images:
                progress(f"Loading {listed(image.names)}")
                cluster.load_image(image.archive)
            yield cluster
        finally:
            cluster.down()


@contextmanager
def open_live_stage(plan: RehearsalPlan, written: Inputs) -> Iterator[Stage]:
    inputs = written.with_stand_ins(Report())
    played = [inputs.head, *(bundle for _, bundle in inputs.script)]
    bundles = [*played, *filter(None, [inputs.base.bundle if inputs.base else None])]
    if inputs.cluster or any(bundle.of("Node") for bundle in bundles):
        raise HarnessError(
            "--live makes its own nodes: leave out --cluster and Node objects, and use --nodes"
        )
    if sum(isinstance(step, Upgrade) for step in plan.steps) > 1:
        raise HarnessError("--live plays one --upgrade at a time")
    if plan.traffic:
        _check_traffic(plan, played, has_steps=bool(plan.steps or inputs.base))
    with scratch_folder() as scratch:
        images = [find_image(image, scratch) for image in plan.images]
        _check_images(bundles, _names(images), firing=any(isinstance(step, CronJob) for step in plan.steps))
        yield LiveStage(plan, scratch, images)


def _names(images: Sequence[Image]) -> list[str]:
    return [STRESS_IMAGE, *(name for image in images for name in image.names)]


def _check_images(bundles: Sequence[Bundle], names: Sequence[str], *, firing: bool) -> None:
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise HarnessError(f"two images are named {twice}, so only one would run: give each its own tag")
    missing = {
        image: f"\n  {each.document.where()}: {each.ref} uses {image}"
        for bundle in reversed(bundles)
        for each in bundle.of(*WORKLOADS)
        for image in images_of(each)
        if not is_among(image, names) and (firing or each.kind != "CronJob")
    }
    if missing:
        digests = " An archive gives only tags, so name none by its digest." * any(
            "@" in each for each in missing
        )
        raise HarnessError(
            f"nothing is pulled, so give each image with --image.{digests} "
            f"Given: {listed(names[1:]) or 'none'}. Missing:{''.join(sorted(missing.values()))}"
        )


def _check_traffic(plan: RehearsalPlan, bundles: Sequence[Bundle], *, has_steps: bool) -> None:
    if not has_steps:
        raise HarnessError("--traffic is sent during steps: add one, such as --rollout all")
    for target in plan.traffic:
        _check_target(target, bundles)
    if importlib.util.find_spec("locust") is None:
        raise HarnessError("--traffic needs Locust: install kube-harness with its `chaos` extra")
    if os.geteuid() != 0:
        raise HarnessError("--traffic needs root, to enter the cluster's network")
    if plan.locustfile:
        try:
            compile(plan.locustfile.read_bytes(), plan.locustfile, "exec")
        except OSError as error:
            raise HarnessError(f"cannot read {plan.locustfile}: {error.strerror}") from None
        except SyntaxError as error:
            raise HarnessError(f"{plan.locustfile}:{error.lineno or 1}: {error.msg}") from None


def _check_target(target: Target, bundles: Sequence[Bundle]) -> None:
    services = {each.ref: each for bundle in bundles for each in bundle.of("Service")}
    if not (service := services.get(target.service)):
        others = listed(sorted(f"{ref.namespace}/{ref.name}" for ref in services), most=10) or "none"
        raise HarnessError(f"--traffic {target}: there is no such Service; there are: {others}")
    if dig(service.body, "spec", "clusterIP") == "None" or not dig(service.body, "spec", "selector"):
        raise service.document.error(
            f"--traffic {target} needs a Service with a selector, and not a headless one"
        )
    ports = service.spec.get("ports")
    try:
        port_number(
            service.body,
            [each for each in ports if isinstance(each, dict)] if isinstance(ports, list) else [],
            target.port,
        )
    except HarnessError as error:
        raise service.document.error(f"--traffic {target}: {error}", "spec", "ports") from None
