"""Finding a profile, merging in its parents and checking the result."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from harness import bundled
from harness.documents import Document, read_documents
from harness.errors import HarnessError
from harness.providers.profile.errors import Keys, explained, refusal
from harness.providers.profile.model import ApiServer, Component, Node, Profile
from harness.providers.profile.patches import DIRECTIVE, REPLACE, composed, patched
from harness.providers.profile.schema import ProfileFile, unknown

VERSION = 1
_LONGEST_LINEAGE = 32
_NOT_INHERITED = {"description": None, "mustFail": None}


def load_profile(wanted: str | Path | Profile | None = None) -> Profile:
    """Read a bundled profile by name, a profile file or a kind configuration. None means `default`."""
    if isinstance(wanted, Profile):
        return wanted
    name = "default" if wanted is None else str(wanted)
    path = _locate(name, Path())
    if path is None:
        raise HarnessError(f"profile {name}: {_not_found(name)}")
    document = _read(path)
    if _is_for_kind(document):
        return Profile(name=name, path=path, kind_configuration=document.value)

    lineage = list(_lineage(document, path))
    patch: dict[str, Any] = {}
    for ancestor in reversed(lineage):
        patch = composed(patch | _NOT_INHERITED, ancestor.value)
    try:
        checked = ProfileFile.model_validate(patched({}, patch))
    except ValidationError as error:
        # A misspelt key is also reported as a missing one, which says less.
        problem = min(error.errors(), key=lambda candidate: candidate["type"] == "missing")
        raise explained(problem, lineage) from None
    return _profile(name, path, checked, patch)


def _bundled_names() -> list[str]:
    paths = bundled.PROFILES.rglob("*.yaml")
    return sorted(path.relative_to(bundled.PROFILES).with_suffix("").as_posix() for path in paths)


def _locate(name: str, directory: Path) -> Path | None:
    if name in _bundled_names():
        return bundled.PROFILES / f"{name}.yaml"
    path = directory / name
    # Path.exists raises on a name that is too long.
    return path.absolute() if name and os.path.exists(path) else None  # noqa: PTH110


def _not_found(name: str) -> str:
    return f"no such file, and an {unknown('name', name, _bundled_names())}"


def _read(path: Path) -> Document:
    documents = read_documents(path)
    if len(documents) != 1:
        raise HarnessError(f"{path}: a profile is one YAML document, and this file holds {len(documents)}")
    if not isinstance(documents[0].value, Mapping):
        raise refusal(documents[0], [], f"a profile is a map that starts with `version: {VERSION}`")
    return documents[0]


def _is_for_kind(document: Document) -> bool:
    return str(document.value.get("apiVersion")).startswith("kind.x-k8s.io/")


def _lineage(document: Document, path: Path) -> Iterator[Document]:
    """The document, then its parent, and so on."""
    seen = [path.resolve()]
    while True:
        _check_version(document)
        _check_directives(document, document.value, [])
        yield document
        name = document.value.get("extends")
        if name is None:
            return
        parent = _locate(str(name), path.parent)
        if parent is None:
            raise refusal(document, ["extends"], f"{name}: {_not_found(str(name))}")
        if parent.resolve() in seen:
            raise refusal(document, ["extends"], f"{name} leads back to this file; break the circle")
        if len(seen) == _LONGEST_LINEAGE:
            raise refusal(document, ["extends"], f"a chain may hold at most {_LONGEST_LINEAGE} profiles")
        seen.append(parent.resolve())
        child, document, path = document, _read(parent), parent
        if _is_for_kind(document):
            raise refusal(child, ["extends"], "a kind configuration cannot be extended; name a profile")


def _check_version(document: Document) -> None:
    version = document.value.get("version")
    if type(version) is int and version > VERSION:
        fix = f"this kube-harness reads version {VERSION}, not {version}; upgrade it"
        raise refusal(document, ["version"], fix)
    if type(version) is not int or version != VERSION:
        fix = f"write `version: {VERSION}`, the profile format (--cluster-version chooses Kubernetes)"
        raise refusal(document, ["version"], fix)


def _check_directives(document: Document, section: Mapping[str, Any], keys: Keys) -> None:
    for key, value in section.items():
        if key == DIRECTIVE and value != REPLACE:
            raise refusal(document, [*keys, key], f"write `{DIRECTIVE}: {REPLACE}`; null removes a key")
        if isinstance(value, Mapping):
            _check_directives(document, value, [*keys, key])


def _profile(name: str, path: Path, checked: ProfileFile, patch: Mapping[str, Any]) -> Profile:
    def section(key: str) -> Mapping[str, Any]:
        return patch.get(key) or {}

    nodes = tuple(
        Node(
            name=f"{pool_name}-{number}",
            memory=pool.memory,
            disk=pool.disk,
            pids=pool.pids,
            cpu=pool.cpu,
            labels=pool.labels,
            taints=tuple(taint.model_dump(exclude_defaults=True) for taint in pool.taints),
            kubelet=Component(
                patch=composed(section("kubelet"), patch["nodes"][pool_name].get("kubelet") or {})
            ),
        )
        for pool_name, pool in checked.nodes.items()
        for number in range(1, pool.count + 1)
    )
    return Profile(
        name=name,
        path=path,
        description=checked.description.strip(),
        must_fail=tuple(checked.must_fail),
        nodes=nodes,
        etcd=Component(patch=section("etcd")),
        api_server=ApiServer(patch=section("apiServer")),
        scheduler=Component(patch=section("scheduler")),
        controller_manager=Component(patch=section("controllerManager")),
        kube_proxy=Component(patch=section("kubeProxy")),
        kubelet=Component(patch=section("kubelet")),
    )
