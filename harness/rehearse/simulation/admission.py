"""Asking admission, in a dry run, whether it would take a controller's next pod.

A controller's own record of a refusal may be stale, and most keep none.
"""

import re
from typing import NamedTuple

from harness.kube import Api, ApiError, Json
from harness.kube.objects import Ref, dig, name_of, namespace_of
from harness.kube.quantity import Amounts, parse_amounts
from harness.model.controllers import ordinals
from harness.rehearse.inputs.manifest import template_of
from harness.rehearse.simulation.view import View

_PREAMBLE = re.compile(r'^\S+ "[^"]*" is (forbidden|invalid): ')
_EXCEEDED = re.compile(r"exceeded quota: (\S+), requested: (\S+), used: (\S+), limited: (\S+)")


class Exceeded(NamedTuple):
    """What admission says of a quota that is too full."""

    quota: str
    requested: Amounts
    used: Amounts
    limited: Amounts


def exceeded_in(message: str) -> Exceeded | None:
    if not (found := _EXCEEDED.search(message)):
        return None
    name, *figures = found.groups()
    return Exceeded(name, *(parse_amounts(dict(re.findall(r"([^,=]+)=([^,]+)", each))) for each in figures))


class AdmissionRefusal(NamedTuple):
    refused: Json  # a pod, as a rule
    message: str
    missing: int = 1  # how many such objects are wanted

    @classmethod
    def of(cls, refused: Json, error: ApiError, count: int = 1) -> "AdmissionRefusal":
        """Raises the error again unless it is admission's."""
        if error.status not in (400, 403, 422) and "insufficient quota" not in error.message:
            raise error
        return cls(refused, _PREAMBLE.sub("", error.message), count)

    def is_stale(self, view: View) -> bool:
        """Admission reads quotas through a cache, which may still charge for a pod that has gone."""
        if not (said := exceeded_in(self.message)):
            return False
        quota = view.get(Ref(namespace_of(self.refused) or "", "ResourceQuota", said.quota))
        used, hard = (parse_amounts(dig(quota, "status", key)) for key in ("used", "hard"))
        return not (said.used.items() <= used.items() and said.limited.items() <= hard.items())


def refusal_of(api: Api, view: View, controller: Json, count: int) -> AdmissionRefusal | None:
    for obj in _next_objects(view, api.refresh(controller)):  # the view's copy is redacted
        try:
            api.create(obj, dry_run=True)
        except ApiError as error:
            if error.status != 409:
                return AdmissionRefusal.of(obj, error, count)
    return None


def _next_objects(view: View, controller: Json) -> list[Json]:
    template, namespace = template_of(controller), namespace_of(controller)
    metadata = template.get("metadata", {}) | {
        "namespace": namespace,
        "name": f"{name_of(controller)[:50]}-next",
    }
    if controller["kind"] == "Deployment":
        spec = {"selector": controller["spec"]["selector"], "template": template}
        return [{"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": metadata, "spec": spec}]
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]}
    if controller["kind"] != "StatefulSet":
        return [pod]

    absent = (name for name in ordinals(controller) if not view.get(Ref(namespace or "", "Pod", name)))
    pod_name = next(absent, metadata["name"])
    volumes = {volume["name"]: volume for volume in pod["spec"].get("volumes") or ()}
    claims = []
    for claim in dig(controller, "spec", "volumeClaimTemplates") or ():
        name = f"{name_of(claim)}-{pod_name}"
        volumes[name_of(claim)] = {"name": name_of(claim), "persistentVolumeClaim": {"claimName": name}}
        if not view.get(Ref(namespace or "", "PersistentVolumeClaim", name)):
            identity = {"apiVersion": "v1", "kind": "PersistentVolumeClaim"}
            claims.append(
                identity | {"metadata": {"name": name, "namespace": namespace}, "spec": claim["spec"]}
            )
    pod["spec"]["volumes"] = list(volumes.values())
    return [*claims, pod]
