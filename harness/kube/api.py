"""kubectl's verbs on plain JSON objects."""

import builtins
import re
from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import orjson

from harness.errors import HarnessError
from harness.kube.objects import Json, name_of, namespace_of
from harness.kube.resources import EVERY_KIND, WELL_KNOWN, Resource, group_path
from harness.kube.transport import ApiError, Stream, Transport, ignoring

_PATCH_TYPES = {
    "merge": "application/merge-patch+json",
    "strategic": "application/strategic-merge-patch+json",
    "json": "application/json-patch+json",
}
_METADATA_ONLY = {"Accept": "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"}
_PAGE_SIZE = 500
_WATCH_SECONDS = 120


class Api:
    """A connection to one cluster, safe to share between threads. A refusal raises `ApiError`."""

    def __init__(self, kubeconfig: Path, context: str | None = None) -> None:
        self._transport = Transport(kubeconfig, context)
        self.server = self._transport.server
        self._resources = {(known.api_version, known.kind): known for known in WELL_KNOWN.values()}
        self.writes: Counter[str] = Counter()  # by kind; tells a recorder when it has catching up to do

    @cached_property
    def version(self) -> tuple[int, int]:
        """The server's major and minor version."""
        major, minor = re.findall(r"\d+", self.request("GET", "/version")["gitVersion"])[:2]
        return int(major), int(minor)

    @property
    def version_text(self) -> str:
        """Such as `1.34`."""
        return "{}.{}".format(*self.version)

    def resource(self, kind: str | Resource, api_version: str | None = None) -> Resource:
        if isinstance(kind, Resource):
            return kind
        if api_version is None:
            if kind not in WELL_KNOWN:
                raise HarnessError(
                    f"{kind} is not a well-known kind: pass api.resource({kind!r}, API_VERSION)"
                )
            return WELL_KNOWN[kind]
        if (api_version, kind) not in self._resources:
            for entry in self.request("GET", group_path(api_version))["resources"]:
                if "/" not in entry["name"]:
                    found = Resource(api_version, entry["kind"], entry["name"], entry["namespaced"])
                    self._resources[api_version, found.kind] = found
        if (api_version, kind) not in self._resources:
            raise ApiError(404, {"reason": "NotFound", "message": f"{api_version} has no kind {kind}"})
        return self._resources[api_version, kind]

    def get(self, kind: str | Resource, name: str, namespace: str | None = None) -> Json:
        return self.request("GET", self.resource(kind).path(namespace, name))

    def refresh(self, obj: Json) -> Json:
        """The object as the API server has it now."""
        return self.request("GET", self._path_of(obj))

    def list(
        self,
        kind: str | Resource,
        namespace: str | None = None,
        *,
        labels: str | None = None,
        fields: str | None = None,
    ) -> builtins.list[Json]:
        return self.snapshot(kind, namespace, labels=labels, fields=fields)[0]

    def snapshot(
        self,
        kind: str | Resource,
        namespace: str | None = None,
        *,
        labels: str | None = None,
        fields: str | None = None,
        metadata_only: bool = False,
    ) -> tuple[builtins.list[Json], int]:
        """The objects, and the revision at which they were so."""
        resource = self.resource(kind)
        identity = {"apiVersion": resource.api_version, "kind": resource.kind}  # items of a list lack these
        query: Json = {"labelSelector": labels, "fieldSelector": fields, "limit": _PAGE_SIZE}
        headers = _METADATA_ONLY if metadata_only else None
        items: builtins.list[Json] = []
        while True:
            try:
                page = self.request("GET", resource.path(namespace), query=query, headers=headers)
            except ApiError as error:
                if error.status != 410 or not query.get("continue"):
                    raise
                items, query["continue"], query["limit"] = [], None, None  # it expired, so read all at once
                continue
            items += [item | identity for item in page["items"] or ()]
            query["continue"] = page["metadata"].get("continue")
            if not query["continue"]:
                return items, int(page["metadata"]["resourceVersion"])

    def watch(self, kind: str | Resource, namespace: str | None = None, *, after: int) -> Stream:
        """Changes after a revision, as lines of JSON, until the server ends the watch."""
        query = {
            "watch": "true",
            "allowWatchBookmarks": "true",
            "resourceVersion": after,
            "timeoutSeconds": _WATCH_SECONDS,
        }
        path = self.resource(kind).path(namespace)
        return Stream(
            self._transport.send("GET", path, query=query, timeout=_WATCH_SECONDS + 15, preload=False)
        )

    def create(self, obj: Json, *, dry_run: bool = False) -> Json:
        """Store an object. An unknown field is refused, not dropped."""
        path = self.resource(obj["kind"], obj["apiVersion"]).path(namespace_of(obj))
        return self._write("POST", path, obj["kind"], obj, dry_run)

    def replace(self, obj: Json, *, subresource: str | None = None) -> Json:
        return self._write("PUT", self._path_of(obj, subresource), obj["kind"], obj)

    def patch(
        self,
        obj: Json,
        change: Json | builtins.list[Json],
        *,
        subresource: str | None = None,
        style: Literal["merge", "strategic", "json"] = "merge",
        dry_run: bool = False,
    ) -> Json:
        path = self._path_of(obj, subresource)
        return self._write("PATCH", path, obj["kind"], change, dry_run, {"Content-Type": _PATCH_TYPES[style]})

    def delete(self, obj: Json, *, grace: int | None = None, missing_ok: bool = False) -> None:
        """Delete an object and, in the background, what it owns. A namesake with another uid is left."""
        with ignoring(*((404, 409) if missing_ok else ())):
            self._write("DELETE", self._path_of(obj), obj["kind"], _delete_options(obj, grace))

    def delete_all(
        self,
        kind: str | Resource,
        namespace: str | None,
        *,
        labels: str | None = None,
        grace: int | None = None,
    ) -> None:
        resource = self.resource(kind)
        options = {"gracePeriodSeconds": grace, "propagationPolicy": "Background"}
        try:
            self._json("DELETE", resource.path(namespace), body=options, query={"labelSelector": labels})
        finally:
            self.writes[resource.kind] += 1

    def evict(self, pod: Json, *, grace: int | None = None, dry_run: bool = False) -> None:
        """Ask the Eviction API once. A budget's refusal is an ApiError with status 429."""
        eviction = {
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"name": name_of(pod), "namespace": namespace_of(pod)},
            "deleteOptions": _delete_options(pod, grace),
        }
        try:
            self._write("POST", self._path_of(pod, "eviction"), "Pod", eviction, dry_run)
        finally:
            self.writes["PodDisruptionBudget"] += 1

    def logs(self, pod: Json, *, container: str | None = None, previous: bool = False) -> str:
        query = {"container": container, "previous": "true" if previous else None}
        return self.text(self._path_of(pod, "log"), query=query)

    def request(
        self,
        method: str,
        path: str,
        *,
        body: object = None,
        query: Mapping[str, object] | None = None,
        headers: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> Json:
        """Any request that answers with a JSON object."""
        try:
            return self._json(method, path, body=body, query=query, headers=headers, timeout=timeout)
        finally:
            self.writes[EVERY_KIND] += method.upper() != "GET"  # a bare request may change anything

    def text(
        self, path: str, *, query: Mapping[str, object] | None = None, timeout: float | None = None
    ) -> str:
        return self._transport.send("GET", path, query=query, timeout=timeout).data.decode(errors="replace")

    def close(self) -> None:
        self._transport.close()

    def _path_of(self, obj: Json, subresource: str | None = None) -> str:
        resource = self.resource(obj["kind"], obj.get("apiVersion"))
        return resource.path(namespace_of(obj), obj["metadata"]["name"], subresource)

    def _json(self, method: str, path: str, **options: Any) -> Json:
        answer: Json = orjson.loads(self._transport.send(method, path, **options).data)
        return answer

    def _write(
        self,
        method: str,
        path: str,
        kind: str,
        body: Any,
        dry_run: bool = False,
        headers: Mapping[str, str] | None = None,
    ) -> Json:
        query = {
            "dryRun": "All" if dry_run else None,
            "fieldValidation": None if method == "DELETE" else "Strict",
        }
        try:
            return self._json(method, path, body=body, query=query, headers=headers)
        finally:
            self.writes[kind] += not dry_run


def _delete_options(obj: Json, grace: int | None) -> Json:
    options: Json = {"gracePeriodSeconds": grace, "propagationPolicy": "Background"}
    if uid := obj["metadata"].get("uid"):
        options["preconditions"] = {"uid": uid}
    return options
