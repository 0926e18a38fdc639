"""Getting the node image and the stress image into place."""

import os
import platform
import re
import tomllib
from contextlib import suppress
from pathlib import Path

from harness.errors import HarnessError
from harness.images import STRESS_CONTEXT, STRESS_IMAGE, stress_archive
from harness.kube.objects import dig
from harness.model.versions import DEFAULT, parse_version
from harness.providers.kind import scripts
from harness.providers.kind.engine import Engine, is_short_name
from harness.terminal import progress
from harness.tools import KUBERNETES_VERSIONS

NODE_IMAGE_VARIABLE = "KUBE_HARNESS_NODE_IMAGE"
WITHOUT_A_REGISTRY = (
    f"With no registry, build one with `kube-harness image node` and name it in {NODE_IMAGE_VARIABLE}"
)
TRANSFER_SECONDS = 1200

# Published with kind 0.31.0, but 1.36 with 0.32.0 and 1.37 with 0.33.0.
_PUBLISHED = {
    "1.31": "v1.31.14@sha256:6f86cf509dbb42767b6e79debc3f2c32e4ee01386f0489b3b2be24b0a55aac2b",
    "1.32": "v1.32.11@sha256:5fc52d52a7b9574015299724bd68f183702956aa4a2116ae75a63cb574b35af8",
    "1.33": "v1.33.7@sha256:d26ef333bdb2cbe9862a0f7c3803ecc7b4303d8cea8e814b481b09949d353040",
    "1.34": "v1.34.3@sha256:08497ee19eace7b4b5348db5c6a1591d7752b164530a36f855cb0f2bdcbadd48",
    "1.35": "v1.35.0@sha256:452d707d4862f52530247495d180205e029056831160e22870e37e3f6c1ac31f",
    "1.36": "v1.36.1@sha256:3489c7674813ba5d8b1a9977baea8a6e553784dab7b84759d1014dbd78f7ebd5",
    "1.37": "v1.37.0@sha256:a1ed56cfb0e7b93589bdf97c8cd566405a265939e3620fc4f5de89adff580ae5",
}


def published_image(version: str) -> str:
    return f"kindest/node:{_PUBLISHED[version]}"


def chosen_image(wish: str | None) -> str | None:
    return wish or os.environ.get(NODE_IMAGE_VARIABLE) or None


def version_in_tag(image: str) -> str | None:
    found = re.search(r":v(1\.\d+)\.\d", image)
    return found[1] if found else None


def ensure_node_image(engine: Engine, image: str) -> str:
    """The name by which kind is to know the image."""
    if stored := engine.stored_name(image):
        return stored
    progress(f"Pulling {image}")
    if engine.program == "podman" and is_short_name(image):
        return image  # Podman would ask which registry is meant, so kind, which knows, pulls it
    try:
        engine.run("pull", "--quiet", "--", image, seconds=TRANSFER_SECONDS)
    except HarnessError as error:
        raise HarnessError(f"cannot pull the node image {image}: {error}\n{WITHOUT_A_REGISTRY}") from error
    return image


def check_version(held: str, wanted: str) -> None:
    """Refuse an image of another version, or a version matrix could test one version four times."""
    if held == wanted:
        return
    # The default may be no wish at all, and then an image is how a newer version is asked for.
    if held in KUBERNETES_VERSIONS or parse_version(wanted) != DEFAULT:
        raise HarnessError(
            f"the node image holds Kubernetes {held}, not {wanted}: ask for {held}, or change it"
        )
    progress(f"The node image holds Kubernetes {held}, which is used in place of {wanted}")


def stress_image(engine: Engine, wish: str | None, directory: Path) -> tuple[str, Path | None]:
    """Its name on the nodes, and an archive to put there unless they must pull the user's own."""
    if wish:
        stored = engine.stored_name(wish)
        return (stored, _saved(engine, stored, directory)) if stored else (wish, None)
    if platform.system() == "Linux":
        with suppress(HarnessError):  # no busybox is to be had from this distribution
            return STRESS_IMAGE, stress_archive()
    progress(f"Building {STRESS_IMAGE} with {engine.program}")
    engine.run("build", "--quiet", "--tag", STRESS_IMAGE, str(STRESS_CONTEXT), seconds=TRANSFER_SECONDS)
    return STRESS_IMAGE, _saved(engine, STRESS_IMAGE, directory)


def import_archive(engine: Engine, container: str, archive: Path) -> None:
    """Unpack it with the node's own snapshotter, which is not overlayfs on ZFS and some rootless hosts."""
    plugins = tomllib.loads(engine.run("exec", container, "containerd", "config", "dump"))["plugins"]
    snapshotter = dig(plugins, "io.containerd.cri.v1.images", "snapshotter") or dig(
        plugins, "io.containerd.grpc.v1.cri", "containerd", "snapshotter"
    )
    engine.shell(container, scripts.IMPORT_IMAGE, snapshotter, stdin=archive)


def _saved(engine: Engine, image: str, directory: Path) -> Path:
    archive = directory / "stress.tar"
    engine.run("save", "--output", str(archive), "--", image)
    return archive
