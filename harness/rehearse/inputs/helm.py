"""Rendering a chart with helm, from the repository's files alone."""

import re
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from harness.documents import Document, parse_documents
from harness.errors import HarnessError
from harness.kube.objects import dig
from harness.rehearse.inputs.helm_origins import ChartFiles, Templates
from harness.rehearse.inputs.kinds import api_versions
from harness.rehearse.inputs.renderer import Stage
from harness.rehearse.inputs.tracing import Traced, traced
from harness.rehearse.inputs.tree import Tree, real
from harness.tools import pinned_prefix

FILE_NAME = "Chart.yaml"

_MAX_DEPTH = 50
_HELMS_OWN = (FILE_NAME, "requirements.yaml", "values.yaml", "values.schema.json", "templates", "crds")
_WORD = re.compile(r"([^a-zA-Z0-9])")


class Chart:
    def __init__(self, folder: Path, tree: Tree, stage: Stage) -> None:
        self.folder = folder
        self.used: set[Path] = set()  # every file that helm must read, and the folder of every dependency
        self._tree, self._stage = tree, stage
        self._files = self._copy_chart(real(folder), stage.root / "chart", [])

    @property
    def is_library(self) -> bool:
        return bool(dig(self._files.metadata.value, "type") == "library")

    def render(
        self, values: Sequence[tuple[Tree, Path]], release: str | None, namespace: str, kubernetes: str
    ) -> list[Traced]:
        name = release or re.sub(r"[^a-z0-9]+", "-", self._files.name.lower())[:53].strip("-")
        command = [str(pinned_prefix("kubernetes-helm") / "bin/helm"), "template", "--include-crds"]
        # A schema's $ref can name any address or file, and helm would fetch it.
        command += ["--skip-schema-validation", f"--namespace={namespace}", f"--kube-version={kubernetes}"]
        command.append(f"--api-versions={','.join(api_versions(kubernetes))}")
        overrides = []
        for number, (tree, path) in enumerate(values):
            content = tree.content(path)
            overrides += tree.documents(path, content)
            self._stage.put(self._stage.root / f"values-{number}.yaml", content)
            command.append(f"--values=values-{number}.yaml")
        command += ["--", name, "./chart"]
        source = f"<helm template {self._tree.name(self.folder)}>"
        first, second = (self._stage.run("helm", command).decode(errors="replace") for _ in range(2))
        text = first if first == second else _without_random_names(first, second, source)
        templates = Templates(text, self._files, overrides)
        rendered_with = [*reversed(overrides), *self._files.values, self._files.metadata]
        return [
            traced(_within(each, namespace), templates.origin(each), rendered_with)
            for each in parse_documents(text, source)
        ]

    def _copy_chart(self, folder: Path, copy: Path, above: list[Path]) -> ChartFiles:
        tree = self._tree
        tree.admit(folder, whole=True)
        documents = tree.documents(folder / FILE_NAME)
        if not documents or not isinstance(dig(documents[0].value, "name"), str):
            raise HarnessError(f"{tree.name(folder / FILE_NAME)}: a chart needs a name")
        if folder in above or len(above) > _MAX_DEPTH:
            raise documents[0].error(f"it depends on itself, or is more than {_MAX_DEPTH} levels deep")
        self.used |= {folder} if above else set()
        defaults = folder / "values.yaml"
        files = ChartFiles(documents[0], tree.file(folder), tree.name(folder))
        if defaults.is_file():
            files.defaults = tree.content(defaults), tree.file(defaults), tree.name(defaults)
        ignored = self._ignored(folder)
        for entry in tree.entries(folder):
            if entry.name == "charts" and entry.is_dir():
                for each in tree.entries(tree.admit(entry, whole=True)):
                    self._copy_dependency(each, copy / "charts" / each.name, files, [*above, folder])
            elif entry.name in _HELMS_OWN or not any(fnmatchcase(entry.name, each) for each in ignored):
                self._copy(entry, copy, Path(entry.name), files, [folder])
        for index, dependency in enumerate(self._dependencies(folder, files.metadata)):
            self._provide(dependency, folder, copy / "charts" / f"dependency-{index}", files, above)
        return files

    def _ignored(self, folder: Path) -> list[str]:
        """helm applies all of .helmignore. This only spares us copying, say, a virtual environment."""
        path = folder / ".helmignore"
        lines = self._tree.content(path).decode(errors="replace").split() if path.is_file() else []
        patterns = [line.strip("/") for line in lines if not fnmatchcase(path.name, line)]
        return [".git", *([] if any(line.startswith("!") for line in lines) else patterns)]

    def _copy(self, path: Path, copy: Path, name: Path, files: ChartFiles, above: list[Path]) -> None:
        target = self._tree.admit(path, whole=True) if path.is_symlink() else real(path)
        if target.is_dir():
            self._stage.count()
            if target in above or len(above) > _MAX_DEPTH:
                raise HarnessError(f"{self._tree.name(path)} is a loop of links, or is nested too deeply")
            for entry in self._tree.entries(target):
                self._copy(entry, copy, name / entry.name, files, [*above, target])
        elif target.is_file() or not target.exists():
            content = self._tree.content(path)
            self.used |= {target} if name.parts[0] in _HELMS_OWN else set()
            self._stage.put(copy / name, content)
            if name.parts[0] in ("templates", "crds"):
                files.templates[name.as_posix()] = content, self._tree.file(path), self._tree.name(path)

    def _copy_dependency(self, path: Path, copy: Path, parent: ChartFiles, above: list[Path]) -> None:
        target = self._tree.admit(path, whole=True)
        if (target / FILE_NAME).is_file():
            files = self._copy_chart(target, copy, above)
            parent.children[files.name] = files
        elif target.is_file() and path.suffix == ".tgz":
            self._stage.put(copy, self._tree.content(path))
            parent.archives.append(path.name)

    def _dependencies(self, folder: Path, metadata: Traced) -> list[Traced]:
        older = folder / "requirements.yaml"
        for document in [metadata, *(self._tree.documents(older) if older.is_file() else ())]:
            if isinstance(entries := dig(document.value, "dependencies"), list):
                return [document.part("dependencies", index) for index in range(len(entries))]
        return []

    def _provide(
        self, dependency: Traced, folder: Path, copy: Path, files: ChartFiles, above: list[Path]
    ) -> None:
        """As `helm dependency build` would, but from the repository alone."""
        name, repository = (str(dig(dependency.value, key)) for key in ("name", "repository"))
        files.dependencies[str(dig(dependency.value, "alias") or name)] = dependency
        if name in files.children or any(
            each.startswith((f"{name}-", f"{name}.")) for each in files.archives
        ):
            return
        if repository.startswith("file://"):
            try:
                target = self._tree.admit(folder / repository.removeprefix("file://"), whole=True)
            except HarnessError as error:
                raise type(error)(f"{dependency.where('repository')}: {error}") from None
            files.children[name] = self._copy_chart(target, copy, [*above, folder])
        elif fetched := self._fetched_for_the_change(folder, name, str(dig(dependency.value, "version"))):
            self._stage.put(copy.with_suffix(".tgz"), Tree.around(fetched).content(fetched))
            files.archives.append(fetched.name)
        else:
            raise dependency.error(
                f"the dependency {name} is not in charts/, and a rehearsal downloads nothing; "
                f"run `helm dependency build {self._tree.name(folder)}` first"
            )

    def _fetched_for_the_change(self, folder: Path, name: str, version: str) -> Path | None:
        """Archives are seldom committed, so the base borrows the work tree's, if that is its version."""
        lock = folder / "Chart.lock"
        for document in self._tree.documents(lock) if lock.is_file() else ():
            entries = dig(document.value, "dependencies")
            for entry in entries if isinstance(entries, list) else ():
                version = str(dig(entry, "version")) if dig(entry, "name") == name else version
        archive = f"{name}-{version}.tgz"
        return (
            self._tree.untracked(folder / "charts" / archive) if re.fullmatch(r"[\w.+-]+", archive) else None
        )


def _within(document: Document, namespace: str) -> Document:
    """`helm install` gives the release's namespace to objects that name none; `helm template` does not."""
    metadata = dig(document.value, "metadata")
    if not isinstance(metadata, dict) or metadata.get("namespace"):
        return document
    return replace(document, value=document.value | {"metadata": metadata | {"namespace": namespace}})


def _without_random_names(first: str, second: str, source: str) -> str:
    """A name that differs between two renderings would make each report differ."""

    def names(text: str) -> list[Any]:
        return [dig(each.value, "metadata", "name") for each in parse_documents(text, source)]

    made: list[str] = []
    for name, other in zip(names(first), names(second), strict=False):
        if name != other and isinstance(name, str) and isinstance(other, str) and name in first:
            words = zip(_WORD.split(name), _WORD.split(other), strict=False)
            made.append("".join(word if word == twin else "x" * len(word) for word, twin in words))
            repeats = made.count(made[-1])
            first = first.replace(name, made[-1] if repeats == 1 else f"{made[-1]}{repeats}")
    return first
