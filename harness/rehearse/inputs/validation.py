"""The API server judges each manifest in a dry run, and its objection is traced to a line.

Past this point every field has its proper type, so no later code needs to doubt one.
"""

import difflib
import re
from collections.abc import Iterator
from typing import Any

from harness.errors import HarnessError
from harness.kube import Api, ApiError, Json
from harness.kube.objects import dig
from harness.kube.resources import group_path
from harness.rehearse.findings import Report
from harness.rehearse.inputs import mutating, newer
from harness.rehearse.inputs.kinds import KINDS, SINCE
from harness.rehearse.inputs.manifest import WORKLOADS, Manifest
from harness.wording import listed

Keys = list[str | int]

# Their values decide a rehearsal. In any other kind only a misspelt or mistyped field is an error.
_DECISIVE = {*WORKLOADS, "Namespace", "Node", "PriorityClass", "PodDisruptionBudget", "ResourceQuota"} | {
    "LimitRange",
    "PersistentVolumeClaim",
    "HorizontalPodAutoscaler",
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding",
    "MutatingAdmissionPolicy",
    "MutatingAdmissionPolicyBinding",
}
_UNKNOWN_FIELD = re.compile(r'unknown field "([^"]+)"')
_WRONG_TYPE = re.compile(r"cannot unmarshal (\w+).* into Go struct field \w*\.(\S+) of type (\S+)")
_JSON_TYPES: dict[str, Any] = {
    "string": str,
    "number": int | float,
    "bool": bool,
    "array": list,
    "object": dict,
}
_PATH_PART = re.compile(r"\[([^\]]*)\]|([^.\[]+)")


def validate(api: Api, manifest: Manifest, report: Report) -> bool:
    """Raise if the manifest is malformed. False means that it is to be left out, and the report says why."""
    if not _is_served(api, manifest):
        report.skipped[str(manifest.ref)] = f"{manifest.body['apiVersion']} is not served by this Kubernetes"
        if manifest.kind in (mutating.POLICY, mutating.BINDING):
            report.skipped[str(manifest.ref)] = (
                "it needs Kubernetes 1.32 and its feature gate, so it is not covered"
            )
            if manifest.kind == mutating.POLICY:
                report.not_covered.append(
                    f"{manifest.ref} is not enforced: this Kubernetes does not serve it."
                )
        elif since := SINCE.get((manifest.body["apiVersion"], manifest.kind)):
            report.skipped[str(manifest.ref)] = f"it needs Kubernetes 1.{since}, so its effect is not covered"
        return manifest.kind == "HorizontalPodAutoscaler" and _has_usable_floor(manifest, report)
    try:
        stored = api.create(_specimen(manifest), dry_run=True)
        newer.note_dropped(manifest, stored["template"] if manifest.kind == "Pod" else stored, report)
    except ApiError as error:
        unknown = _UNKNOWN_FIELD.findall(error.message) if error.status == 400 else []
        later = [keys for p in unknown if newer.excuse(manifest, tuple(keys := _keys(manifest, p)), report)]
        if later and all(_drop(manifest.body, keys) for keys in later):
            return validate(api, manifest, report)
        if manifest.dumped and unknown and all(_drop(manifest.body, _keys(manifest, p)) for p in unknown):
            names = listed(path.rpartition(".")[2] for path in unknown)
            report.assume(f"Fields that this Kubernetes does not know were dropped from a dump: {names}.")
            return validate(api, manifest, report)
        if error.status in (400, 413) or (error.status in (422, 500) and manifest.kind in _DECISIVE):
            raise located(manifest, error) from None
        if error.status in (422, 500):
            report.skipped[str(manifest.ref)] = f"the API server refused it: {error.message}"
            return False
    return True


def located(manifest: Manifest, error: ApiError) -> HarnessError:
    """The API server's objection, with the file and line."""
    keys: Keys = []
    problem = error.message
    if unknown := _UNKNOWN_FIELD.search(problem):
        keys = _keys(manifest, unknown[1])
        problem = f"unknown field {'.'.join(map(str, keys))}"
    elif wrong := _WRONG_TYPE.search(problem):
        found, path, wanted = wrong.groups()
        keys = next(_offenders(manifest.body, _keys(manifest, path), found, wanted, []), [])
        advice = "; put it in quotes" if wanted.endswith("string") and found in ("number", "bool") else ""
        problem = f"{'.'.join(map(str, keys)) or path} must be of type {wanted}, not {found}{advice}"
    elif error.causes and error.causes[0].get("field"):
        keys = _keys(manifest, error.causes[0]["field"])
        problem = f"{error.causes[0]['field']}: {error.causes[0].get('message', '')}"
    return manifest.document.error(f"{manifest.kind} {manifest.ref.name}: {problem}", *keys)


def _is_served(api: Api, manifest: Manifest) -> bool:
    version = manifest.body["apiVersion"]
    try:
        resource = api.resource(manifest.kind, version)
    except ApiError:
        if re.search(r"v\d+(alpha|beta)\d+$", version) or (version, manifest.kind) in SINCE:
            return False
        try:
            kinds = [entry["kind"] for entry in api.request("GET", group_path(version))["resources"]]
        except ApiError:
            raise manifest.document.error(f"there is no API version {version}", "apiVersion") from None
        close = difflib.get_close_matches(manifest.kind, [*kinds, *KINDS], n=1)
        hint = f"; did you mean {close[0]}?" if close else ""
        raise manifest.document.error(f"{version} has no kind {manifest.kind}{hint}", "kind") from None
    if not resource.namespaced:
        manifest.body["metadata"].pop("namespace", None)
        manifest.ref = manifest.ref._replace(namespace="")
    return True


def _has_usable_floor(autoscaler: Manifest, report: Report) -> bool:
    """An autoscaler of a retired version still says how few replicas there may be."""
    spec = autoscaler.body.get("spec")
    names = [dig(spec, "scaleTargetRef", key) for key in ("kind", "name")]
    if not (all(isinstance(name, str) for name in names) and isinstance(spec, dict)):
        return False
    report.skipped[str(autoscaler.ref)] += "; only its bounds are used"
    return all(isinstance(spec.get(key, 1), int) for key in ("minReplicas", "maxReplicas"))


def _specimen(manifest: Manifest) -> Json:
    """Admission could refuse a pod before it is validated. It has no quarrel with a template."""
    if manifest.kind != "Pod":
        return manifest.body
    metadata = {"name": manifest.ref.name, "namespace": manifest.body["metadata"]["namespace"]}
    template = {key: value for key, value in manifest.body.items() if key not in ("apiVersion", "kind")}
    return {"apiVersion": "v1", "kind": "PodTemplate", "metadata": metadata, "template": template}


def _keys(manifest: Manifest, path: str) -> Keys:
    if manifest.kind == "Pod":
        path = path.removeprefix("template.")
    return [int(index) if index.isdecimal() else index or name for index, name in _PATH_PART.findall(path)]


def _drop(body: Any, keys: Keys) -> bool:
    try:
        for key in keys[:-1]:
            body = body[key]
        del body[keys[-1]]
    except (LookupError, TypeError):
        return False
    return True


def _offenders(value: Any, path: Keys, found: str, wanted: str, keys: Keys) -> Iterator[Keys]:
    """Go names a mistyped field without list indexes or map keys, so look for a value of the wrong type."""
    if not path and isinstance(value, _JSON_TYPES.get(found, object)):
        if not (wanted.startswith("int") and type(value) is int and abs(value) < 2**31):
            yield keys
    elif isinstance(value, list):
        for index, inner in enumerate(value):
            yield from _offenders(inner, path, found, wanted, [*keys, index])
    elif isinstance(value, dict) and not path:
        for key, inner in value.items():
            yield from _offenders(inner, path, found, wanted, [*keys, key])
    elif isinstance(value, dict) and path[0] in value:
        yield from _offenders(value[path[0]], path[1:], found, wanted, [*keys, path[0]])
    elif isinstance(value, dict) and str(path[0])[:1].isupper():  # the name of an embedded struct
        yield from _offenders(value, path[1:], found, wanted, keys)
