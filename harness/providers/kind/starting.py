"""From a request to a kind cluster that is ready for pods."""

from contextlib import closing
from dataclasses import asdict
from functools import partial
from typing import Any

from harness.errors import HarnessError
from harness.images import STRESS_IMAGE
from harness.kube.api import Api
from harness.kube.objects import Json
from harness.providers.base import ClusterRequest
from harness.providers.kind import creation, images, settling
from harness.providers.kind.cluster import KindCluster
from harness.providers.kind.configuration import Translation
from harness.providers.kind.engine import Engine
from harness.providers.kind.program import find_kind
from harness.providers.profile import Profile, load_profile
from harness.providers.registry import Home

# From 1.35 a kubelet refuses cgroup v1 unless told otherwise. A later patch of the user's still wins.
_ON_ANY_CGROUPS = '{"kind": "KubeletConfiguration", "failCgroupV1": false}'
_LISTS = {"nodes": (dict, "[{role: control-plane}]"), "kubeadmConfigPatches": (str, '["kind: ..."]')}


def start_cluster(request: ClusterRequest, home: Home, engine: Engine) -> KindCluster:
    profile = load_profile(request.profile)
    configuration = dict(profile.kind_configuration or Translation(profile, home, engine).configuration())
    nodes = _with_images(_list_in(configuration, "nodes", profile) or [{"role": "control-plane"}], request)
    wanted = sorted({node["image"] for node in nodes})
    kind = find_kind(images.version_in_tag(image) or str(request.version) for image in wanted)
    names = {image: images.ensure_node_image(engine, image) for image in wanted}
    configuration["nodes"] = [node | {"image": names[node["image"]]} for node in nodes]
    patches = _list_in(configuration, "kubeadmConfigPatches", profile)
    configuration["kubeadmConfigPatches"] = [_ON_ANY_CGROUPS, *patches]
    stress_image, stress = request.stress_image or STRESS_IMAGE, None
    if profile.nodes or profile.kind_configuration is not None:  # a rehearsal has no worker to hold it
        stress_image, stress = images.stress_image(engine, request.stress_image, home.path)

    # With the token in its name, it cannot be taken for a cluster that the user made with kind.
    name = f"harness-{home.name[:24].rstrip('-')}-{home.token}"
    state: Json = {"engine": asdict(engine), "cluster": name}
    home.save(state)
    creation.create(kind, engine, name, configuration, home)

    look_for_crashes = partial(creation.refuse_if_crashing, engine, name)
    with closing(Api(home.path / "kubeconfig")) as api:
        images.check_version(api.version_text, str(request.version))
        settling.await_registration(api, len(configuration["nodes"]), look_for_crashes)
        containers = settling.containers_by_node(api)
        state |= {
            "containers": containers,
            "control_planes": settling.control_planes(api),
            "unconfined_memory": settling.confine_memory(engine, profile, containers),
            "stress_image": stress_image,
        }
        if profile.kind_configuration is None:
            settling.finish_profile(api, profile, state["stress_image"])
        home.save(state)
        cluster = KindCluster(home, profile)
        if stress:
            cluster.load_image(stress)
        settling.await_readiness(api, profile, look_for_crashes)
    return cluster


def _list_in(configuration: Json, key: str, profile: Profile) -> list[Any]:
    items, (of, example) = configuration.get(key) or [], _LISTS[key]
    if not (isinstance(items, list) and all(isinstance(item, of) for item in items)):
        raise HarnessError(f"{profile.path}: {key}: write a list, such as {example}")
    return items


def _with_images(nodes: list[Json], request: ClusterRequest) -> list[Json]:
    """The image that the user chose, or else the one in their configuration, or else the published one."""
    chosen, published = images.chosen_image(request.node_image), images.published_image(str(request.version))
    return [node | {"image": str(chosen or node.get("image") or published)} for node in nodes]
