"""From a request to a kind cluster that is ready for pods."""

from contextlib import closing
from dataclasses import asdict
from functools import partial

from harness.errors import HarnessError
from harness.images import STRESS_IMAGE
from harness.kube.api import Api
from harness.kube.objects import Json
from harness.providers.base import ClusterRequest
from harness.providers.kind import creation, images, settling
from harness.providers.kind.cluster import KindCluster
from harness.providers.kind.configuration import Translation
from harness.providers.kind.engine import Engine
from harness.providers.profile import Profile, load_profile
from harness.providers.registry import Home


def start_cluster(request: ClusterRequest, home: Home, engine: Engine) -> KindCluster:
    profile = load_profile(request.profile)
    configuration = dict(profile.kind_configuration or Translation(profile, home, engine).configuration())
    configuration["nodes"] = _with_images(_nodes_of(configuration, profile), request, engine)
    stress = images.stress_image_archive(engine, request.stress_image, home.path)

    # With the token in its name, it cannot be taken for a cluster that the user made with kind.
    name = f"harness-{home.name[:24].rstrip('-')}-{home.token}"
    state: Json = {"engine": asdict(engine), "cluster": name}
    home.save(state)
    creation.create(engine, name, configuration, home)

    look_for_crashes = partial(creation.refuse_if_crashing, engine, name)
    with closing(Api(home.path / "kubeconfig")) as api:
        images.check_version(api.version_text, str(request.version))
        settling.await_registration(api, len(configuration["nodes"]), look_for_crashes)
        containers = settling.containers_by_node(api)
        state |= {
            "containers": containers,
            "control_planes": settling.control_planes(api),
            "unconfined_memory": settling.confine_memory(engine, profile, containers),
            "stress_image": request.stress_image or STRESS_IMAGE,
        }
        if profile.kind_configuration is None:
            settling.finish_profile(api, profile, state["stress_image"])
        home.save(state)
        cluster = KindCluster(home, profile)
        if stress:
            cluster.load_image(stress)
        settling.await_readiness(api, profile, look_for_crashes)
    return cluster


def _nodes_of(configuration: Json, profile: Profile) -> list[Json]:
    nodes = configuration.get("nodes") or [{"role": "control-plane"}]
    if not (isinstance(nodes, list) and all(isinstance(node, dict) for node in nodes)):
        raise HarnessError(f"{profile.path}: nodes: write a list, such as [{{role: control-plane}}]")
    return nodes


def _with_images(nodes: list[Json], request: ClusterRequest, engine: Engine) -> list[Json]:
    """The image that the user chose, or else the one in their configuration, or else the published one."""
    version = str(request.version)
    chosen = images.chosen_image(request.node_image)
    nodes = [
        node | {"image": chosen or node.get("image") or images.published_image(version)} for node in nodes
    ]
    for image in sorted({str(node["image"]) for node in nodes}):
        images.ensure_node_image(engine, image)
    return nodes
