"""Getting the node image and the stress image into place."""

import os
import platform
from contextlib import suppress
from pathlib import Path

from harness.errors import HarnessError
from harness.images import STRESS_CONTEXT, STRESS_IMAGE, stress_archive
from harness.providers.kind.engine import Engine
from harness.terminal import progress
from harness.tools import KUBERNETES_VERSIONS

NODE_IMAGE_VARIABLE = "KUBE_HARNESS_NODE_IMAGE"

# The images that were published with kind 0.31.0.
_PUBLISHED = {
    "1.31": "v1.31.14@sha256:6f86cf509dbb42767b6e79debc3f2c32e4ee01386f0489b3b2be24b0a55aac2b",
    "1.32": "v1.32.11@sha256:5fc52d52a7b9574015299724bd68f183702956aa4a2116ae75a63cb574b35af8",
    "1.33": "v1.33.7@sha256:d26ef333bdb2cbe9862a0f7c3803ecc7b4303d8cea8e814b481b09949d353040",
    "1.34": "v1.34.3@sha256:08497ee19eace7b4b5348db5c6a1591d7752b164530a36f855cb0f2bdcbadd48",
}
_TRANSFER_SECONDS = 1200


def published_image(version: str) -> str:
    return f"kindest/node:{_PUBLISHED[version]}"


def chosen_image(wish: str | None) -> str | None:
    return wish or os.environ.get(NODE_IMAGE_VARIABLE) or None


def ensure_node_image(engine: Engine, image: str) -> None:
    if engine.has_image(image):
        return
    progress(f"Pulling {image}")
    try:
        engine.run("pull", "--quiet", "--", image, seconds=_TRANSFER_SECONDS)
    except HarnessError as error:
        raise HarnessError(
            f"cannot pull the node image {image}: {error}\n"
            f"With no registry, build one with `kube-harness image node` and name it in {NODE_IMAGE_VARIABLE}"
        ) from error


def check_version(held: str, wanted: str) -> None:
    """Refuse an image of another version, or a version matrix could test one version four times."""
    if held == wanted:
        return
    if held in KUBERNETES_VERSIONS:
        raise HarnessError(
            f"the node image holds Kubernetes {held}, not {wanted}: ask for {held}, or change it"
        )
    progress(f"The node image holds Kubernetes {held}, which is used in place of {wanted}")


def stress_image_archive(engine: Engine, wish: str | None, directory: Path) -> Path | None:
    """An archive to put on the nodes, or None if they must pull the image that the user named."""
    if wish:
        return _saved(engine, wish, directory) if engine.has_image(wish) else None
    if platform.system() == "Linux":
        with suppress(HarnessError):  # no busybox is to be had from this distribution
            return stress_archive()
    progress(f"Building {STRESS_IMAGE} with {engine.program}")
    engine.run("build", "--quiet", "--tag", STRESS_IMAGE, str(STRESS_CONTEXT), seconds=_TRANSFER_SECONDS)
    return _saved(engine, STRESS_IMAGE, directory)


def _saved(engine: Engine, image: str, directory: Path) -> Path:
    archive = directory / "stress.tar"
    engine.run("save", "--output", str(archive), "--", image)
    return archive
