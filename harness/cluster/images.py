"""A user's image, from an archive or the local engine, ready to be put on nodes."""

import io
import os
import shutil
import tarfile
import tempfile
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from harness.errors import HarnessError
from harness.images.names import is_among, names_in
from harness.kube.objects import Json
from harness.kube.pods import containers_of
from harness.providers.kind.engine import find_engine

_SAVE_SECONDS = 1200


class Image(NamedTuple):
    archive: Path
    names: list[str]


def find_image(image: str | Path, scratch: Path) -> Image:
    """What has to be saved or decompressed first is written below `scratch`."""
    path, folder = Path(image), Path(tempfile.mkdtemp(dir=scratch))
    if isinstance(image, str) and not (os.path.lexists(image) or ".tar" in path.suffixes):
        path = _saved(image, folder / "saved.tar")
    names = names_in(path)
    with tarfile.open(path) as archive:
        if (content := archive.fileobj) and not isinstance(content, io.BufferedReader):
            path = folder / "plain.tar"  # older versions of containerd take no other
            content.seek(0)
            with path.open("wb") as plain:
                shutil.copyfileobj(content, plain)  # type: ignore[arg-type, type-var]
    return Image(path, names)


def use_loaded(spec: Json, names: Collection[str]) -> None:
    """Keep a pod from pulling an image that is on the nodes, as it would with `Always` or `:latest`."""
    for container in containers_of(spec):
        if alike := [name for name in names if is_among(str(container.get("image")), [name])]:
            container["imagePullPolicy"] = "Never"
            if alike[-1].startswith(
                "localhost/"
            ):  # Podman's word for no registry, which a node does not know
                container["image"] = alike[-1]


def _saved(image: str, archive: Path) -> Path:
    try:
        engine = find_engine()
    except HarnessError as error:
        raise HarnessError(f"{image} is not a file, and there is no engine to ask for it: {error}") from None
    if not engine.has_image(image):
        raise HarnessError(f"{image} is neither a file nor an image in {engine.program}: build or pull it")
    engine.run("save", "--output", str(archive), "--", image, seconds=_SAVE_SECONDS)
    return archive
