"""Files, folders, kustomizations, charts and standard input, as a bundle."""

import os
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import BinaryIO

from harness.documents import MAX_BYTES, Document, read_stream
from harness.errors import HarnessError
from harness.kube.objects import dig
from harness.model.versions import minor_version
from harness.rehearse.findings import Report
from harness.rehearse.inputs import helm, kustomize
from harness.rehearse.inputs.helm import Chart
from harness.rehearse.inputs.intake import bundle_of_sources
from harness.rehearse.inputs.kinds import is_custom
from harness.rehearse.inputs.kustomize import Kustomization
from harness.rehearse.inputs.manifest import WORKLOADS, Bundle
from harness.rehearse.inputs.recognition import is_configuration, is_manifest, looks_like_manifest
from harness.rehearse.inputs.renderer import staging
from harness.rehearse.inputs.tree import SUFFIXES, TEMPLATES, Tree, real
from harness.tools import KUBERNETES_VERSIONS

STANDARD_INPUT = "-"
NO_OBJECT = "it holds no Kubernetes object"
UNRENDERED_TEMPLATE = "a template that is not rendered; pipe in what it renders to, or --exclude it"

_MAX_DEPTH = 100
_UNUSED = {
    Kustomization: "no kustomization includes it",
    Chart: "it is no template, and was not given as values",
}


@dataclass(frozen=True)
class Source:
    """A PATH, and what the charts in it are rendered with."""

    path: str
    values: tuple[str, ...] = ()
    release: str | None = None
    namespace: str = "default"


class Reader:
    """Reads the sources of one state, so that a file that two of them hold counts once."""

    def __init__(
        self,
        *,
        exclude: Sequence[str] = (),
        leaving: Collection[Path] = (),
        kubernetes: str | None = None,
        tree_of: Callable[[Path], Tree] = Tree.around,
    ) -> None:
        """`leaving` holds real paths that the command uses otherwise, so that a folder must not give them."""
        self.skipped: dict[str, str] = {}
        self._passed_over: dict[Path, tuple[str, str, str]] = {}  # the name, the reason and a digest
        self._charts = 0
        self._exclude = [os.path.normpath(each).removeprefix("**/").removesuffix("/**") for each in exclude]
        self._kubernetes = kubernetes
        self._tree_of = tree_of
        self._seen = set(leaving)
        self._read: set[Path] = set()  # files that were taken, and those that a kustomization took

    def bundle(self, sources: Sequence[Source], report: Report, earlier: Sequence[Bundle] = ()) -> Bundle:
        bundle = bundle_of_sources([(self.read(each), each.namespace) for each in sources], report, earlier)
        for path, (name, reason, digest) in self._passed_over.items():
            if path not in self._read:
                self.skipped[name], bundle.unread[name] = reason, digest
        report.skipped |= self.skipped
        bundle.charts = self._charts
        return bundle

    def read(self, source: Source) -> Sequence[Document]:
        if source.path == STANDARD_INPUT:
            if sys.stdin is None or sys.stdin.isatty():
                raise HarnessError("- stands for standard input, and nothing is piped to it")
            return _piped(sys.stdin.buffer)
        path = Path(source.path)
        if path.name in (*kustomize.FILE_NAMES, helm.FILE_NAME) and path.is_file():
            path = path.parent
        tree = self._tree_of(path)
        target = tree.admit(path)
        if self._is_excluded(path, tree):
            return []
        if path.is_dir():
            with ExitStack() as stages:
                return self._folder(path, tree, source, stages)
        if target in self._read:
            return []
        self._seen.add(target)
        content = tree.content(path)
        return self._take(path, tree, content, tree.documents(path, content))

    def _folder(self, folder: Path, tree: Tree, source: Source, stages: ExitStack) -> list[Document]:
        values = {real(Path(each)) for each in source.values}
        self._seen |= values
        members = list(self._members(folder, tree, 0))
        units: list[Kustomization | Chart] = [
            (Kustomization if kustomize.file_in(member) else Chart)(
                member, tree, stages.enter_context(staging(tree.name(member)))
            )
            for member in members
            if member.is_dir()
        ]
        used = {path for unit in units for path in unit.used}
        self._read |= used | values
        outermost = [unit for unit in units if real(unit.folder) not in used]
        _refuse_alternatives(folder, tree, [unit for unit in outermost if isinstance(unit, Kustomization)])
        documents: list[Document] = []
        size = 0
        for member in members:
            if not member.is_dir() and real(member) not in used:
                content = tree.content(member)
                found = self._file(member, tree, content)
                documents += found
                if (size := size + len(content) * bool(found)) > MAX_BYTES:
                    limit = f"{MAX_BYTES // 2**20} MiB"
                    raise HarnessError(
                        f"{tree.name(folder)}: its manifests are larger than the limit of {limit}"
                    )
        for unit in outermost:
            documents += self._build(unit, tree, source, named=unit.folder == folder)
        for unit in units:
            self._note_unused(unit.folder, tree, _UNUSED[type(unit)])
        return documents

    def _members(self, folder: Path, tree: Tree, depth: int) -> Iterator[Path]:
        """The YAML and JSON files below a folder, and the folders that kustomize or helm must build."""
        if kustomize.file_in(folder) or (folder / helm.FILE_NAME).is_file():
            yield folder
            return
        if depth > _MAX_DEPTH:
            raise HarnessError(f"{tree.name(folder)} is more than {_MAX_DEPTH} folders deep")
        self._seen.add(real(folder))
        for entry in tree.entries(folder):
            is_template = (
                entry.name.lower().endswith(TEMPLATES) and not entry.is_symlink() and entry.is_file()
            )
            wanted = entry.is_dir() or entry.suffix.lower() in SUFFIXES or is_template
            if not wanted or entry.name.startswith(".") or self._is_excluded(entry, tree):
                continue
            if is_template:
                if real(entry) not in self._seen:
                    self._pass_over(entry, tree, tree.content(entry), UNRENDERED_TEMPLATE)
                continue
            try:
                target = tree.admit(entry) if entry.is_symlink() else real(entry)
            except HarnessError as error:
                raise type(error)(f"{error}; leave it out with --exclude") from None
            if target in self._seen or real(folder).is_relative_to(target):
                continue
            self._seen.add(target)
            if target.is_dir():
                yield from self._members(entry, tree, depth + 1)
            elif target.is_file() or not os.path.exists(target):  # noqa: PTH110 (it may be a loop of links)
                yield entry

    def _is_excluded(self, path: Path, tree: Tree) -> bool:
        """A pattern matches the end of a path, such as a name."""
        if not self._exclude:
            return False
        parts = Path(os.path.relpath(path, tree.root)).parts
        names = [str(path), os.path.normpath(path.absolute())]
        tails = ["/".join(parts[start:]) for start in range(len(parts))]
        if any(each in names or any(fnmatchcase(tail, each) for tail in tails) for each in self._exclude):
            self.skipped[tree.name(path)] = "it is excluded"
            return True
        return False

    def _file(self, path: Path, tree: Tree, content: bytes) -> Sequence[Document]:
        try:
            documents = tree.documents(path, content)
        except HarnessError:
            if looks_like_manifest(content):
                raise
            documents = []
        return self._take(path, tree, content, documents * any(is_manifest(each.value) for each in documents))

    def _take(self, path: Path, tree: Tree, content: bytes, documents: Sequence[Document]) -> list[Document]:
        if objects := [each for each in documents if not is_configuration(each.value)]:
            self._read.add(real(path))
        else:
            self._pass_over(path, tree, content, NO_OBJECT)
        return objects

    def _build(
        self, unit: Kustomization | Chart, tree: Tree, source: Source, *, named: bool
    ) -> Sequence[Document]:
        if not named and (unit.is_library if isinstance(unit, Chart) else unit.is_component):
            self.skipped[tree.name(unit.folder)] = "a library chart or a component that nothing here uses"
            return []
        if isinstance(unit, Kustomization):
            self.skipped |= unit.skipped
            return unit.build()
        self._charts += 1
        values = [(self._tree_of(path), path) for path in map(Path, source.values)]
        version = minor_version(self._kubernetes)
        release = KUBERNETES_VERSIONS.get(version, f"{version}.0")
        return unit.render(values, source.release, source.namespace, release)

    def _note_unused(self, folder: Path, tree: Tree, reason: str) -> None:
        """Something else may use them, as Flux does the folders and values that its own objects name."""
        for parent, folders, names in os.walk(folder):
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            for path in (Path(parent, name) for name in sorted(names) if not name.startswith(".")):
                is_plain = path.suffix.lower() in SUFFIXES and not path.is_symlink() and path.is_file()
                if is_plain and real(path) not in self._read and real(path) not in self._seen:
                    self._pass_over(path, tree, tree.content(path), reason)

    def _pass_over(self, path: Path, tree: Tree, content: bytes, reason: str) -> None:
        digest = sha256(content.replace(b"\r\n", b"\n")).hexdigest()
        self._passed_over[real(path)] = tree.name(path), reason, digest


@lru_cache(maxsize=1)
def _piped(stream: BinaryIO) -> Sequence[Document]:
    """Kept, since the input is read again when a snapshot in it changes how charts are rendered."""
    return read_stream(stream, "<stdin>")


def _refuse_alternatives(folder: Path, tree: Tree, kustomizations: list[Kustomization]) -> None:
    """Overlays are alternatives if they take a workload, or what may make one, from the same file."""
    users: dict[Path, list[str]] = {}
    for kustomization in kustomizations:
        for path, documents in kustomization.resources.items():
            if not kustomization.is_component and any(_may_make_pods(each) for each in documents):
                users.setdefault(path, []).append(tree.name(kustomization.folder))
    if overlays := sorted({name for names in users.values() if len(names) > 1 for name in names}):
        raise HarnessError(
            f"{tree.name(folder)} holds overlays that are alternatives; name the one to rehearse, or each "
            "that runs in the same cluster, or --exclude the rest:"
            + "".join(f"\n  {name}" for name in overlays)
        )


def _may_make_pods(document: Document) -> bool:
    return dig(document.value, "kind") in (*WORKLOADS, "List") or is_custom(
        str(dig(document.value, "apiVersion"))
    )
