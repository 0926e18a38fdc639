"""What an apply leaves alone in a pod template, and so does not roll the pods for."""

from collections.abc import Set
from contextlib import suppress

import orjson

from harness.kube.objects import Json, dig, merged
from harness.kube.pods import RESTARTED_AT
from harness.rehearse.inputs.manifest import Manifest

_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_HELM_RELEASE = "meta.helm.sh/release-name"
_RESTARTS = {RESTARTED_AT, "reloader.stakater.com/last-reloaded-from"}


def keeping_unwritten(body: Json, live: Json, before: Manifest, after: Manifest) -> Json:
    """An apply removes only the annotations that the last one wrote, and those that it sets to null."""
    metadata = dig(after.document.value, "spec", "template", "metadata")
    if isinstance(metadata, dict) and metadata.get("annotations", {}) is None:
        return body
    written = _written(before, after) | _annotations(after.document.value).keys()
    kept = {key: value for key, value in _annotations(live).items() if key not in written}
    template = {"metadata": {"annotations": kept | _annotations(body)}}
    return merged(body, {"spec": {"template": template}}) if kept else body


def _written(before: Manifest, after: Manifest) -> Set[str]:
    present = _annotations(before.body).keys()
    if after.dumped or not before.dumped:  # a team may keep exported objects, and apply those
        return present
    own = dig(before.document.value, "metadata", "annotations") or {}
    if _HELM_RELEASE not in own:  # Helm keeps its own record, and leaves kubectl's to go stale
        with suppress(orjson.JSONDecodeError):  # server-side apply leaves none
            return _annotations(orjson.loads(own.get(_LAST_APPLIED, ""))).keys()
    return present - _RESTARTS


def _annotations(workload: Json) -> Json:
    found = dig(workload, "spec", "template", "metadata", "annotations")
    return found if isinstance(found, dict) else {}
