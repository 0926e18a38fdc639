"""Files, folders, kustomizations and standard input, as documents."""

import sys
from collections.abc import Collection, Iterator
from pathlib import Path

from harness.documents import MAX_BYTES, Document, read_documents, read_stream
from harness.errors import HarnessError
from harness.rehearse.inputs import kustomize

STANDARD_INPUT = "-"
_NO_OBJECT = "it holds no Kubernetes object"
_SUFFIXES = (".yaml", ".yml", ".json")


def read_source(name: str, *, leaving: Collection[Path], skipped: dict[str, str]) -> list[Document]:
    """`leaving` holds resolved paths that the command uses otherwise, so that a folder must not give them."""
    if name == STANDARD_INPUT:
        if sys.stdin is None or sys.stdin.isatty():
            raise HarnessError("- stands for standard input, and nothing is piped to it")
        return read_stream(sys.stdin.buffer, "<stdin>")
    path = Path(name)
    if path.name in kustomize.FILE_NAMES and path.is_file():
        return kustomize.build(path.parent)
    if not path.is_dir():
        if not (documents := read_documents(path)):
            skipped[name] = _NO_OBJECT
        return documents

    members = list(_members(path, leaving))
    if sum(member.stat().st_size for member in members if member.is_file()) > MAX_BYTES:
        raise HarnessError(f"{path}: its manifests are larger than the limit of {MAX_BYTES // 2**20} MiB")
    documents = []
    for member in members:
        found = kustomize.build(member) if member.is_dir() else read_documents(member)
        if any(map(_claims_to_be_an_object, found)):
            documents += found
        else:
            skipped[str(member)] = _NO_OBJECT
    return documents


def _members(folder: Path, leaving: Collection[Path]) -> Iterator[Path]:
    """The manifest files below a folder, and the folders that kustomize must build."""
    if kustomize.file_in(folder):
        yield folder
        return
    if (folder / "Chart.yaml").exists():
        raise HarnessError(
            f"{folder} is a Helm chart: use `helm template {folder} | kube-harness rehearse -`"
        )
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        raise HarnessError(f"cannot read {folder}: {error.strerror}") from None
    for entry in entries:
        if entry.name.startswith(".") or entry.resolve() in leaving:
            continue
        if entry.is_dir():
            if not (entry.is_symlink() and folder.resolve().is_relative_to(entry.resolve())):
                yield from _members(entry, [*leaving, entry.resolve()])
        elif entry.suffix.lower() in _SUFFIXES:
            yield entry


def _claims_to_be_an_object(document: Document) -> bool:
    values = document.value if isinstance(document.value, list) else [document.value]
    return any(isinstance(value, dict) and ("apiVersion" in value or "kind" in value) for value in values)
