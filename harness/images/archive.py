"""Image archives in the OCI layout, which containerd, kind, Docker and Podman all load."""

import hashlib
import io
import json
import platform
import tarfile
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Any

from harness.images.layer import Layer

_MEDIA = "application/vnd.oci.image"
_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def write_archive(
    path: Path,
    name: str,
    layers: Sequence[Layer],
    *,
    entrypoint: Sequence[str] = (),
    environment: Mapping[str, str] | None = None,
    user: str = "",
    settings: Mapping[str, Any] | None = None,
) -> Path:
    """Write the image `name`, given in full as host/path:tag. The same input gives the same bytes.

    `settings` are further keys of an OCI image's `config`, such as Cmd, StopSignal and Volumes.
    """
    variables = {"PATH": _PATH, **(environment or {})}
    process = {
        "Entrypoint": list(entrypoint),
        "Env": [f"{key}={value}" for key, value in variables.items()],
        "User": user,
        **(settings or {}),
    }
    with tarfile.open(path, "w", format=tarfile.PAX_FORMAT) as archive:
        stored = [_add_layer(archive, layer, path.parent) for layer in layers]
        config = _add_blob(archive, "config.v1+json", _json(_configuration(process, stored)))
        manifest = {
            "schemaVersion": 2,
            "mediaType": f"{_MEDIA}.manifest.v1+json",
            "config": config,
            "layers": stored,
        }
        image = _add_blob(archive, "manifest.v1+json", _json(manifest))
        image["annotations"] = {"io.containerd.image.name": name, "org.opencontainers.image.ref.name": name}
        _add(archive, "index.json", _json({"schemaVersion": 2, "manifests": [image]}))
        _add(archive, "oci-layout", _json({"imageLayoutVersion": "1.0.0"}))
        # Docker before 25 reads only this.
        legacy = {"Config": _blob_path(config), "RepoTags": [name], "Layers": list(map(_blob_path, stored))}
        _add(archive, "manifest.json", _json([legacy]))
    return path


def _configuration(process: dict[str, Any], layers: list[dict[str, Any]]) -> dict[str, Any]:
    return {
        "architecture": _ARCHITECTURES.get(platform.machine(), platform.machine()),
        "os": "linux",
        "config": process,
        "rootfs": {"type": "layers", "diff_ids": [layer["digest"] for layer in layers]},
    }


def _add_layer(archive: tarfile.TarFile, layer: Layer, scratch: Path) -> dict[str, Any]:
    with tempfile.TemporaryFile(dir=scratch) as content:
        layer.write(content)
        return _add_blob(archive, "layer.v1.tar", content)


def _add_blob(archive: tarfile.TarFile, media: str, content: IO[bytes]) -> dict[str, Any]:
    digest = hashlib.sha256()
    content.seek(0)
    while chunk := content.read(1 << 20):
        digest.update(chunk)
    blob = {
        "mediaType": f"{_MEDIA}.{media}",
        "digest": f"sha256:{digest.hexdigest()}",
        "size": content.tell(),
    }
    _add(archive, _blob_path(blob), content)
    return blob


def _blob_path(blob: dict[str, Any]) -> str:
    return f"blobs/{blob['digest'].replace(':', '/')}"


def _add(archive: tarfile.TarFile, name: str, content: IO[bytes]) -> None:
    header = tarfile.TarInfo(name)
    header.size = content.seek(0, io.SEEK_END)
    content.seek(0)
    archive.addfile(header, content)


def _json(value: object) -> io.BytesIO:
    return io.BytesIO(json.dumps(value, sort_keys=True, separators=(",", ":")).encode())
