"""Building a kustomization with kubectl, from local files alone."""

import re
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness.clock import scaled
from harness.documents import Document, parse_documents, read_documents
from harness.errors import HarnessError
from harness.kube.objects import dig

FILE_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")

_BUILD_SECONDS = 120
_INCLUDING = ("resources", "bases", "components")
_PLUGINS = ("generators", "transformers", "validators")
# Keys whose values kustomize opens, and would fetch if they were addresses.
_OPENED = {*_INCLUDING, *_PLUGINS, "path", "paths", "files", "envs", "env", "crds", "configurations"} | {
    "patchesStrategicMerge",
    "targetFilePath",
}
_ADDRESS = re.compile(r"^([^\n=]*=)?(https?|ssh|git|file)://", re.IGNORECASE)


def file_in(folder: Path) -> Path | None:
    return next((folder / name for name in FILE_NAMES if (folder / name).is_file()), None)


def build(folder: Path) -> list[Document]:
    originals = list(_local_resources(folder, set()))
    try:
        run = subprocess.run(
            [_kubectl(), "kustomize", str(folder.absolute())],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=scaled(_BUILD_SECONDS),
            env={"PATH": ""},  # so that it finds neither git nor helm
        )
    except subprocess.TimeoutExpired:
        raise HarnessError(f"kustomize did not finish building {folder}") from None
    if run.returncode != 0:
        raise HarnessError(f"kustomize cannot build {folder}: {run.stderr.decode(errors='replace').strip()}")
    by_identity = {_identity(original.value): original for original in originals}
    # Where an object kept its name, messages can point at the file that it came from.
    return [
        replace(by_identity.get(_identity(built.value), built), value=built.value)
        for built in parse_documents(run.stdout, f"<kubectl kustomize {folder}>")
    ]


def _kubectl() -> str:
    from harness.providers.controlplane import obstacle
    from harness.tools import kubernetes_prefix

    if not obstacle():
        return str(kubernetes_prefix() / "bin/kubectl")
    if found := shutil.which("kubectl"):
        return found
    raise HarnessError("a kustomization needs kubectl on PATH; or pipe in `kustomize build`")


def _identity(value: Any) -> tuple[str, str]:
    return str(dig(value, "kind")), str(dig(value, "metadata", "name"))


def _local_resources(folder: Path, seen: set[Path]) -> Iterator[Document]:
    """Read all that a kustomization includes, which puts it under our limits, and refuse what is remote."""
    path = file_in(folder)
    if path is None or path.resolve() in seen:
        return
    seen.add(path.resolve())
    for kustomization in read_documents(path):
        _refuse_addresses(kustomization, kustomization.value, ())
        for key in (*_INCLUDING, *_PLUGINS):
            entries = dig(kustomization.value, key)
            for index in range(len(entries) if isinstance(entries, list) else 0):
                for document in _entry(kustomization, key, index, folder, seen):
                    if key in _PLUGINS:
                        _refuse_addresses(document, document.value, ())
                    yield document


def _entry(kustomization: Document, key: str, index: int, folder: Path, seen: set[Path]) -> list[Document]:
    entry = str(kustomization.value[key][index])
    if "\n" in entry:
        return parse_documents(entry, kustomization.where(key, index))
    if (folder / entry).is_dir():
        return list(_local_resources(folder / entry, seen))
    if (folder / entry).is_file():
        return read_documents(folder / entry)
    raise _not_local(kustomization, entry, (key, index))


def _refuse_addresses(document: Document, value: Any, keys: tuple[str | int, ...]) -> None:
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            _refuse_addresses(document, inner, (*keys, key))
    elif _ADDRESS.match(str(value)) and _OPENED.intersection(keys[-2:]):
        raise _not_local(document, value, keys)


def _not_local(document: Document, entry: str, keys: tuple[str | int, ...]) -> HarnessError:
    return document.error(
        f"{entry} is not a local file or folder, and a rehearsal fetches nothing; "
        "if it is remote, use `kubectl kustomize FOLDER | kube-harness rehearse -`",
        *keys,
    )
