"""`.kube-harness.yaml`: what to rehearse. A pull request can edit it, so it can say nothing else."""

import difflib
import os
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.documents import Document
from harness.errors import HarnessError
from harness.rehearse.accepted import Acceptance, acceptances_in
from harness.rehearse.inputs.tree import Tree

FILE_NAME = ".kube-harness.yaml"
VERSION = 1

# Keys that stand for an option of the command, which then checks their values.
OPTIONS = {"seed": "seed", "placements": "placements", "nodes": "nodes", "kubernetes": "version"}
OF_A_PATH = ("values", "release", "namespace")
_KEYS = ("paths", *OF_A_PATH, "exclude", "standIns", "steps", "cluster", *OPTIONS, "accepted")


@dataclass(frozen=True)
class Settings:
    """Those of one environment."""

    file: Path
    tree: Tree
    environment: str | None
    entries: dict[str, Document]
    acceptances: list[Acceptance]

    def items(self, key: str) -> list[Document]:
        return items_of(self.entries.get(key))

    def path(self, entry: Document) -> str:
        """A path that the file gives, as seen from the working directory."""
        text = text_of(entry)
        path = os.path.normpath(self.file.parent / text)
        try:
            if Path(text).is_absolute() or path == "-":
                raise HarnessError(f"write {text} as a path relative to this file")
            self.tree.admit(Path(path))
        except HarnessError as error:
            raise type(error)(f"{entry.where()}: {error}") from None
        return path

    def differences(self, other: "Settings | None") -> list[str]:
        def value(settings: Settings | None, key: str) -> Any:
            return settings.entries[key].value if settings and key in settings.entries else None

        return [key for key in _KEYS if value(self, key) != value(other, key)]


def read_settings(file: Path, tree: Tree, environment: str | None, *, choose: bool) -> Settings:
    """With `choose` and no `environment`, a file's only environment is taken, and several are an error."""
    documents = tree.documents(file)
    if len(documents) > 1:
        raise documents[1].error("write the settings as one document")
    top = keys_of(documents[0], ("version", "environments", *_KEYS)) if documents else {}
    if "version" in top and str(top["version"].value) != str(VERSION):
        raise top["version"].error(f"this kube-harness reads version {VERSION}; upgrade it")
    named = keys_of(top["environments"], None) if "environments" in top else {}
    environments = {name: keys_of(each, _KEYS) for name, each in named.items()}
    if environment is None and choose and len(environments) == 1:
        (environment,) = environments
    if environment not in environments and (environment is not None or (choose and environments)):
        problem = "several environments" if environment is None else f"no environment {environment}"
        choices = f"choose one with --env: {', '.join(environments)}" if environments else "it has none"
        raise HarnessError(f"{tree.name(file)} has {problem}; {choices}")
    own = environments[environment] if environment is not None else {}
    accepted = [entry for keys in (top, own) for entry in items_of(keys.get("accepted"))]
    entries = {key: entry for key, entry in (top | own).items() if key in _KEYS and key != "accepted"}
    return Settings(file, tree, environment, entries, acceptances_in(accepted))


def keys_of(document: Document, known: Collection[str] | None) -> dict[str, Document]:
    if not isinstance(document.value, dict | None):
        raise document.error("this must be a map")
    for key in document.value or ():
        if known is not None and key not in known:
            close = difflib.get_close_matches(key, known, n=1, cutoff=0.75)
            hint = f"did you mean {close[0]}?" if close else f"there are {', '.join(known)}"
            raise document.error(f"{key} is not a setting; {hint}", key)
    return {key: document.part(key) for key in document.value or ()}


def items_of(document: Document | None) -> list[Document]:
    """One item may stand for a list of one."""
    if document is None or document.value is None:
        return []
    if isinstance(document.value, list):
        return [document.part(index) for index in range(len(document.value))]
    return [document]


def text_of(document: Document) -> str:
    if isinstance(document.value, bool) or not isinstance(document.value, str | int | float):
        raise document.error("this must be text")
    if document.value == "":
        raise document.error("this is empty")
    return str(document.value)
