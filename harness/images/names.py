"""The names of images: those that an archive holds, and whether a pod means one of them."""

import json
import tarfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from harness.errors import HarnessError

_NAME_ANNOTATIONS = ("io.containerd.image.name", "org.opencontainers.image.ref.name")
_MAX_INDEX_BYTES = 2**20


def names_in(path: Path) -> list[str]:
    """What containerd will call the images of a Docker or OCI archive."""
    try:
        with tarfile.open(path) as archive:
            files = {member.name.removeprefix("./"): member for member in archive}

            def read(name: str) -> Any:
                return json.loads(archive.extractfile(files[name]).read(_MAX_INDEX_BYTES))  # type: ignore[union-attr]

            if "oci-layout" in files:
                notes = [image.get("annotations") or {} for image in read("index.json")["manifests"]]
                names = [next(filter(None, map(each.get, _NAME_ANNOTATIONS)), "") for each in notes]
            else:
                names = [name for image in read("manifest.json") for name in image["RepoTags"] or ()]
            names = [name for name in names if "/" in name or ":" in name]  # a bare tag names nothing
    except OSError as error:
        raise HarnessError(f"cannot read {path}: {error.strerror or error}") from None
    except (tarfile.TarError, EOFError, ValueError, LookupError, TypeError, AttributeError):
        raise HarnessError(
            f"{path} is not a whole Docker or OCI image archive, such as `docker save` writes"
        ) from None
    if not names:
        raise HarnessError(f"the image in {path} has no name for a pod to use: save it by NAME:TAG")
    return list(dict.fromkeys(names))


def is_among(image: str, names: Iterable[str]) -> bool:
    """A name with no registry matches that path in any. The container runtime has the last word."""
    host, path = _parts(image)
    return any(path == other and (host == at or not (host and at)) for at, other in map(_parts, names))


def _parts(image: str) -> tuple[str, str]:
    host, _, path = image.partition("/")
    if not path or not ("." in host or ":" in host or host == "localhost"):
        host, path = "", image
    return host, path.removeprefix("library/") + ("" if ":" in path else ":latest")
