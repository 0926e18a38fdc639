"""Reading stand-ins: those that come with the harness, and the user's."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from harness.documents import Document, read_documents
from harness.errors import HarnessError
from harness.rehearse.inputs.kinds import is_custom
from harness.rehearse.inputs.tree import Tree
from harness.rehearse.settings import items_of, keys_of, text_of
from harness.rehearse.stand_ins.templates import Template, compile_template

MAX_BYTES = 256 * 2**10
MAX_VARIABLES = 100

_COMMON = ("let", "when", "advice", "assumes")
_OF_AN_OPERATOR = (
    "resource",
    "operator",
    "makes",
    "takesOver",
    "scale",
    "unplayedLabels",
    "inferred",
    "notCovered",
)
_OF_AN_INJECTOR = ("injector", "patch")
_TEMPLATES = ("when", "advice", "assumes", "makes", "takesOver", "notCovered", "patch")


@dataclass(frozen=True)
class StandIn:
    document: Document
    name: str  # of the operator or injector
    resource: str | None  # GROUP/Kind; an injector has none
    variables: Mapping[str, Template]
    templates: Mapping[str, Template]
    scale: tuple[str, ...]  # the field that --scale sets
    unplayed_labels: tuple[str, ...]


def load_stand_ins(paths: Iterable[str] = ()) -> list[StandIn]:
    """One of the user's replaces the one that we ship for the same resource, or of the same injector."""
    stand_ins = list(_shipped())
    for path in map(Path, paths):
        tree = Tree.around(path)
        if len(content := tree.content(path)) > MAX_BYTES:
            raise HarnessError(f"{path}: a file of stand-ins can have {MAX_BYTES // 2**10} KiB")
        if not (documents := tree.documents(path, content)):
            raise HarnessError(f"there is no stand-in in {path}")
        stand_ins += map(read_stand_in, documents)
    return list({each.resource or each.name: each for each in stand_ins}.values())


@cache
def _shipped() -> tuple[StandIn, ...]:
    files = sorted(Path(__file__).with_name("data").glob("*.yaml"))
    return tuple(read_stand_in(document) for file in files for document in read_documents(file))


def read_stand_in(document: Document) -> StandIn:
    injects = isinstance(document.value, dict) and "injector" in document.value
    keys = keys_of(document, (*(_OF_AN_INJECTOR if injects else _OF_AN_OPERATOR), *_COMMON))
    for key in _OF_AN_INJECTOR if injects else ("resource", "makes"):
        if key not in keys:
            raise document.error(f"this stand-in has no `{key}`")
    resource = None if injects else text_of(keys["resource"])
    if resource and not (re.fullmatch(r"[a-z0-9.-]+/[A-Z]\w*", resource) and is_custom(resource)):
        raise keys["resource"].error("write a custom resource's GROUP/Kind, such as argoproj.io/Rollout")
    if resource and not isinstance(keys["makes"].value, list):
        raise keys["makes"].error("this must be a list of objects")

    names = ["metadata", "spec", "name", *["namespace"] * injects]
    variables: dict[str, Template] = {}
    for name, each in keys_of(keys["let"], None).items() if "let" in keys else ():
        if len(variables) == MAX_VARIABLES:
            raise each.error(f"a stand-in can have {MAX_VARIABLES} variables")
        variables[name] = compile_template(each, names)
        names.append(name)
    templates = {key: compile_template(keys[key], names) for key in _TEMPLATES if key in keys}
    if "inferred" in keys:
        templates["inferred"] = compile_template(keys["inferred"], ["owned"])
    title = keys.get("injector") or keys.get("operator")
    return StandIn(
        document,
        text_of(title) if title else "its operator",
        resource,
        variables,
        templates,
        tuple(text_of(keys["scale"]).split(".")) if "scale" in keys else (),
        tuple(map(text_of, items_of(keys.get("unplayedLabels")))),
    )
