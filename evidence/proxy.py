"""Defects of a cluster, made by standing between the test and the API server.

A request is named as in "POST pods urgent": its method, its resource, and a glob for the object's name.
"""

import copy
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from typing import Any

import orjson

from evidence.defect import Kind, Trial
from harness.kube import Api, ApiError, Json
from harness.kube.objects import dig, merged
from harness.kube.transport import Stream
from harness.providers.sim.status import disruption_patch

Change = Json | Callable[[Json], Json | None]  # a merge patch, or a function that gives one if it applies

_PATH = re.compile(
    r"/(?:api|apis/[^/]+)/[^/]+(?:/namespaces/(?P<namespace>[^/]+)(?=/))?"
    r"/(?P<plural>[^/]+)(?:/(?P<name>[^/]+)(?P<subresource>/.+)?)?"
)


@dataclass(frozen=True)
class Request:
    api: Api
    onward: Callable[..., Json]
    method: str
    path: str
    body: Any = None
    query: Mapping[str, object] | None = None
    headers: Mapping[str, str] | None = None
    timeout: float | None = None

    def send(self, **changes: Any) -> Json:
        it = replace(self, **changes)
        options = {"body": it.body, "query": it.query, "headers": it.headers, "timeout": it.timeout}
        return self.onward(self.api, it.method, it.path, **options)

    def is_like(self, pattern: str) -> bool:
        method, resource, glob = [*pattern.split(), "*"][:3]
        if not (parts := _PATH.fullmatch(self.path)):
            return False
        name = parts["name"] or dig(self.body, "metadata", "name") or ""
        found = (self.method, parts["plural"] + (parts["subresource"] or ""))
        return found == (method, resource) and fnmatch(name, glob)


@dataclass(frozen=True)
class instead:
    """Handle the request in some other way."""

    request: str
    handle: Callable[[Request], Json]
    kind: Kind = Kind.COMPONENT

    def apply(self, trial: Trial) -> None:
        onward = Api._json

        def intercept(api: Api, method: str, path: str, **options: Any) -> Json:
            request = Request(api, onward, method, path, **options)
            return self.handle(request) if request.is_like(self.request) else request.send()

        trial.replace(Api, "_json", intercept)


def sent(request: str, change: Change) -> instead:
    """The cluster acts on another object than the one that it was given: it ignores a field, say."""
    return instead(request, lambda it: it.send(body=_changed(it.body, change)))


def answered(request: str, change: Change) -> instead:
    return instead(request, lambda it: _changed(it.send(), change), Kind.HISTORY)


def revalued(values: Mapping[int, int]) -> instead:
    """The cluster ranks pods by these priorities, in place of those that the test gave."""
    return sent("POST priorityclasses", lambda it: {"value": values.get(it["value"], it["value"])})


def resources(change: Json) -> Change:
    """For every container of a pod."""

    def patch(pod: Json) -> Json:
        containers = [merged(one, {"resources": change}) for one in pod["spec"]["containers"]]
        return {"spec": {"containers": containers}}

    return patch


def in_earnest(request: str) -> instead:
    """A dry run is carried out."""
    return instead(request, lambda it: it.send(query={**(it.query or {}), "dryRun": None}))


def evicts_anyway(status: int = 429) -> instead:
    """The Eviction API removes a pod where it should refuse with this status."""

    def handle(request: Request) -> Json:
        try:
            return request.send()
        except ApiError as refusal:
            if refusal.status != status:
                raise
        return request.send(method="DELETE", path=request.path.removesuffix("/eviction"), body=None)

    return instead("POST pods/eviction", handle)


@dataclass(frozen=True)
class disrupts:
    """Just after the request, a component marks this pod of the test's and deletes it."""

    pod: str
    after: str
    reason: str = "PreemptionByScheduler"
    kind = Kind.COMPONENT

    def apply(self, trial: Trial) -> None:
        namespace = trial.fixture("namespace").name

        def handle(request: Request) -> Json:
            answer = request.send()
            disrupt(request.api, request.api.get("Pod", self.pod, namespace), self.reason)
            return answer

        instead(self.after, handle).apply(trial)


def disrupt(api: Api, pod: Json, reason: str) -> None:
    api.patch(pod, disruption_patch(reason), subresource="status", style="strategic")
    api.delete(pod, missing_ok=True)


@dataclass(frozen=True)
class seen:
    """Every sight of the object, as in "Pod web", is changed: in the history, and in answers."""

    what: str
    change: Change
    kind = Kind.HISTORY

    def apply(self, trial: Trial) -> None:
        kind, glob = [*self.what.split(), "*"][:2]
        onward, batches = Api._json, Stream.__iter__

        def altered(obj: Json, its_kind: object) -> Json:
            if its_kind == f"{kind}List":
                return obj | {"items": [altered(item, kind) for item in obj["items"] or ()]}
            chosen = its_kind == kind and fnmatch(obj["metadata"].get("name", ""), glob)
            return _changed(obj, self.change) if chosen else obj

        def answer(api: Api, method: str, path: str, **options: Any) -> Json:
            obj = onward(api, method, path, **options)
            return altered(obj, obj.get("kind"))

        def line(text: bytes) -> bytes:
            event = orjson.loads(text)
            if event["type"] != "BOOKMARK":
                event["object"] = altered(event["object"], event["object"].get("kind"))
            return orjson.dumps(event)

        def lines(stream: Stream) -> Iterator[list[bytes]]:
            return ([line(text) for text in batch] for batch in batches(stream))

        trial.replace(Api, "_json", answer)
        trial.replace(Stream, "__iter__", lines)


def _changed(obj: Json, change: Change) -> Json:
    return merged(copy.deepcopy(obj), (change(obj) if callable(change) else change) or {})
