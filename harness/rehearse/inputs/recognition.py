"""Telling a repository's Kubernetes manifests, broken ones included, from its other YAML and JSON."""

import difflib
import re
from typing import Any

from harness.kube.objects import dig
from harness.rehearse.inputs.encrypted import is_encrypted
from harness.rehearse.inputs.kinds import KINDS, group_of, is_custom

# These are written like objects, but configure a program and are never sent to an API server.
_CONFIGURATION = re.compile(
    r"builtin|(skaffold|(.+\.)?config\.k8s\.io|(kubeadm|audit|apiserver)\.k8s\.io|kind\.(x-k8s|sigs\.k8s)\.io"
    r"|(.+\.)?backstage\.io|(k3d|eksctl|kops\.k8s)\.io|(kuttl|kpt|ctlptl|score)\.dev|(cli|chainsaw)\.kyverno\.io)/.*"
)
_LOCAL = "config.kubernetes.io/local-config"
_API_VERSION = re.compile(r"([\w.-]+/)?v\d\w*")
_KEY = re.compile(
    r"""(?:^([ \t-]*)|[{,][ \t]*)["']?(apiVersion|kind|metadata|spec)["']?[ \t]*:[ \t]*["']?([\w./-]*)""",
    re.MULTILINE,
)
_FIRST_LINE = re.compile(r"^(?!---)([ \t]*)([^\s#])", re.MULTILINE)


def is_configuration(value: Any) -> bool:
    version = dig(value, "apiVersion")
    return isinstance(version, str) and bool(
        _CONFIGURATION.fullmatch(version)
        or (version, value.get("kind")) == ("v1", "Config")
        or (is_custom(version) and dig(value, "metadata", "annotations", _LOCAL) == "true")
    )


def is_manifest(value: Any) -> bool:
    """Whether this is meant for an API server, though the server may refuse it."""
    if isinstance(value, list):
        return any(map(is_manifest, value))
    if not isinstance(value, dict) or is_configuration(value):
        return False
    version, kind = str(value.get("apiVersion")), str(value.get("kind"))
    shaped = not {"metadata", "spec", "items"}.isdisjoint(value)
    if is_encrypted(value) and kind.startswith("ENC["):
        return "apiVersion" in value
    if version.startswith("kube-harness/"):  # a snapshot
        return True
    if _API_VERSION.fullmatch(version):
        foreign = group_of(version) and not is_custom(version) and not _resembles_built_in(kind)
        cut_short = value.keys() <= {"apiVersion", "kind"}
        return kind in KINDS or cut_short or (shaped and not (foreign and "metadata" not in value))
    if "kind" in value:
        return shaped and (_resembles_built_in(kind) or _has_name_and_spec(value))
    return _has_name_and_spec(value) and bool({"template", "containers"} & value["spec"].keys())


def looks_like_manifest(content: bytes) -> bool:
    """The same question, of a file that cannot be parsed."""
    text = content.decode("ascii", "ignore").replace("\0", "")  # the keys are ASCII in every encoding
    first = _FIRST_LINE.search(text)
    is_flow = bool(first and first[2] in "{[" and not text.startswith(("{{", "{%"), first.start(2)))
    found: dict[str, list[str]] = {}
    outermost = False
    for match in _KEY.finditer(text):
        found.setdefault(match[2], []).append(match[3])
        outermost |= is_flow or match[1] in ("", "- ", first and first[1])
    versions = [each for each in found.get("apiVersion", ()) if not _CONFIGURATION.fullmatch(each)]
    if not outermost or len(found) < 2 or ("apiVersion" in found and not versions):
        return False
    # An empty value is a template's action.
    versioned = any(not each or _API_VERSION.fullmatch(each) for each in versions)
    return versioned or not KINDS.isdisjoint(found.get("kind", ()))


def _resembles_built_in(kind: str) -> bool:
    return bool(difflib.get_close_matches(kind[:100].removesuffix("List"), KINDS, cutoff=0.8))


def _has_name_and_spec(value: dict[str, Any]) -> bool:
    return bool(dig(value, "metadata", "name")) and isinstance(value.get("spec"), dict)
