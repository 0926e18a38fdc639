"""Building a kustomization with kubectl, from the repository's files alone.

kustomize fetches any address that it is given in place of a file. So it builds a copy, in which every
kustomization is written as we read it, and every path is one that we checked.
"""

import json
import os
import shutil
from itertools import count
from pathlib import Path
from typing import Any

from harness.documents import Document, parse_documents
from harness.errors import HarnessError
from harness.kube.objects import dig
from harness.rehearse.inputs.kustomize_origins import Layers
from harness.rehearse.inputs.renderer import Stage
from harness.rehearse.inputs.tracing import Keys, Traced, traced, value_at
from harness.rehearse.inputs.tree import Tree, real

FILE_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")

_MAX_DEPTH = 50
# kustomize reads its keys without regard to case.
_INCLUDING = {"resources", "bases", "components"}
_PLUGINS = {"generators", "transformers", "validators"}
_PATCHES = {"patches", "patchesjson6902", "patchesstrategicmerge"}
_HELM = {"helmcharts", "helmchartinflationgenerator"}
_FILES = {"path", "paths", "files", "envs", "env", "crds", "configurations", "targetfilepath"}
_HOLDING_FILES = {*_PATCHES, "openapi", "replacements", "configmapgenerator", "secretgenerator"}
_ADVICE = "pipe in `kustomize build`, as in `kubectl kustomize FOLDER | kube-harness rehearse -`"


def file_in(folder: Path) -> Path | None:
    return next((folder / name for name in FILE_NAMES if (folder / name).is_file()), None)


class Kustomization:
    def __init__(self, folder: Path, tree: Tree, stage: Stage) -> None:
        self.folder = folder
        self.used: set[Path] = set()  # every file that it reads, and every folder that it includes
        self.resources: dict[Path, list[Traced]] = {}  # the files of objects, but for those of components
        self.skipped: dict[str, str] = {}
        self._tree, self._stage = tree, stage
        self._absent: set[Path] = set()
        self._layers = Layers()
        self._numbers = count()
        self._ours = f".{stage.root.name}"  # a folder whose name no repository can know
        self._root = self._copy(real(folder), [], shared=False)

    @property
    def is_component(self) -> bool:
        return bool(dig(self._root.value, "kind") == "Component")

    def build(self) -> list[Traced]:
        layers = self._layers.documents
        return [
            traced(each, self._layers.origin(each.value), layers) for each in self._run(real(self.folder))
        ]

    def _run(self, folder: Path) -> list[Document]:
        try:
            built = self._stage.run("kustomize", [_kubectl(), "kustomize", str(self._staged(folder))])
        except HarnessError as error:
            message = str(error).replace(str(self._staged(self._tree.root)), self._tree.name(self._tree.root))
            raise HarnessError(message) from None
        return parse_documents(built, f"<kubectl kustomize {self._tree.name(folder)}>")

    def _staged(self, path: Path) -> Path:
        return self._stage.root / "files" / path.relative_to(path.anchor)

    def _copy(self, folder: Path, above: list[Path], *, shared: bool) -> Traced:
        path = file_in(folder)
        documents = self._tree.documents(path) if path else []
        if not path or not documents or not isinstance(documents[0].value, dict):
            raise HarnessError(f"{self._tree.name(folder)} has no kustomization.yaml, or an empty one")
        document = documents[0]
        if folder in above or len(above) > _MAX_DEPTH:
            raise document.error(f"it includes itself, or is more than {_MAX_DEPTH} levels deep")
        if real(path) in self.used and self._staged(path).exists():
            return document
        self.used |= {real(path), *([folder] if above else [])}
        checked = {}
        for key, value in document.value.items():
            name = key.casefold()
            entries = [(key, index) for index in range(len(value) if isinstance(value, list) else 0)]
            if name in _HELM and value:
                raise document.error(f"{key} would run helm and fetch charts; {_ADVICE}", key)
            if name in _INCLUDING and entries:
                common = shared or name == "components"
                value = [self._include(document, at, [*above, folder], shared=common) for at in entries]
            elif name in _PLUGINS and entries:
                value = [each for at in entries for each in self._plugins(document, at, [*above, folder])]
            else:
                value = self._with_files(document, (key,), folder)
            checked[key] = value
        self._layers.add_kustomization(document, lambda entry: self._patch(folder, entry))
        self._stage.put(self._staged(path), json.dumps(checked, ensure_ascii=False).encode(errors="replace"))
        return document

    def _include(self, document: Document, keys: Keys, above: list[Path], *, shared: bool) -> str:
        folder = above[-1]
        target = self._target(document, keys, folder, str(value_at(document.value, keys)))
        if target.is_dir():
            self._copy(target, above, shared=shared)
            return f"./{os.path.relpath(target, folder)}"
        objects = self._tree.documents(target)  # which also puts it under our limits
        self._layers.add_resources(objects)
        if not shared:
            self.resources[target] = objects
        return self._file(folder, target, target.name)

    def _plugins(self, document: Traced, keys: Keys, above: list[Path]) -> list[str]:
        """Only kustomize's own. Their settings can name files too, and can themselves be built."""
        folder, entry = above[-1], str(value_at(document.value, keys))
        settings: list[Document]
        if _is_inline(entry):
            settings = parse_documents(entry, document.where(*keys))
        elif (target := self._target(document, keys, folder, entry)).is_dir():
            self._copy(target, above, shared=True)
            settings = self._run(target)
        else:
            settings = list(self._tree.documents(target))
        kept = []
        for each in settings:
            kind = str(dig(each.value, "kind"))
            if kind == "ksops":
                self.skipped[document.where(*keys)] = "Secrets that KSOPS decrypts; it is not run"
            elif (
                dig(each.value, "apiVersion") != "builtin" or kind.startswith("Helm") or kind.endswith("List")
            ):
                raise document.error(f"the plugin {kind} would run a program; {_ADVICE}", *keys)
            else:
                checked = {key: self._with_files(each, (key,), folder) for key in each.value}
                kept.append(f"./{self._ours}/{next(self._numbers)}.json")
                self._stage.put(self._staged(folder / kept[-1]), json.dumps(checked).encode())
        return kept

    def _with_files(self, document: Document, keys: Keys, folder: Path) -> Any:
        """The value at `keys`, with each file that it names copied, and named as the copy is."""
        value, names = value_at(document.value, keys), [k.casefold() for k in keys if isinstance(k, str)]
        if isinstance(value, list):
            return [self._with_files(document, (*keys, index), folder) for index in range(len(value))]
        if isinstance(value, dict) and len(names) == 1 and names[0] in _HOLDING_FILES:
            return {key: self._with_files(document, (*keys, key), folder) for key in value}
        if not (value and isinstance(value, str) and names[-1] in {*_FILES, "patchesstrategicmerge"}):
            return value
        if names[-1] in ("paths", "patchesstrategicmerge") and _is_inline(value):
            return value
        key, equals, entry = value.rpartition("=") if names[-1] == "files" else ("", "", value)
        # A Secret's files are seldom committed, and a rehearsal needs only their keys.
        optional = names == ["secretgenerator", "files"] and ":" not in entry
        target = self._target(document, keys, folder, entry, optional=optional)
        return key + equals + self._file(folder, target, Path(entry).name)

    def _target(
        self, document: Document, keys: Keys, folder: Path, entry: str, *, optional: bool = False
    ) -> Path:
        path = folder / entry
        try:
            if Path(entry).is_absolute():
                raise HarnessError(f"{entry} is an absolute path; write it relative to the kustomization")
            if not self._tree.is_repository and os.path.isdir(path) and file_in(path):  # noqa: PTH112
                self._tree.extend(path)
            target = self._tree.admit(path)
        except HarnessError as error:
            raise type(error)(f"{document.where(*keys)}: {error}") from None
        if not os.path.exists(target):  # noqa: PTH110 (Path.exists raises on a name that is too long)
            if not optional:
                raise document.error(
                    f"{entry} is not a local file or folder, and a rehearsal fetches nothing; "
                    f"if it is remote, {_ADVICE}",
                    *keys,
                )
            self._absent.add(target)
            self.skipped[self._tree.name(target)] = "a Secret's file that is not there; it is taken as empty"
        self.used.add(target)
        return target

    def _file(self, folder: Path, target: Path, name: str) -> str:
        """Flux lets a kustomization name files outside its folder, and kubectl does not. So they move in."""
        at_home = target.is_relative_to(folder) and target.name == name and name not in FILE_NAMES
        entry = target.relative_to(folder) if at_home else Path(self._ours, str(next(self._numbers)), name)
        self._stage.put(
            self._staged(folder / entry), b"" if target in self._absent else self._tree.content(target)
        )
        return f"./{entry}"

    def _patch(self, folder: Path, entry: str) -> list[Traced]:
        return self._tree.documents(real(folder / entry))


def _is_inline(entry: str) -> bool:
    return "\n" in entry or entry.startswith("{")


def _kubectl() -> str:
    from harness.providers.controlplane import obstacle
    from harness.tools import kubernetes_prefix

    if not obstacle():
        return str(kubernetes_prefix() / "bin/kubectl")
    if found := shutil.which("kubectl"):
        return found
    raise HarnessError("a kustomization needs kubectl on PATH; or pipe in `kustomize build`")
