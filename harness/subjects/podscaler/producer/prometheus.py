"""Finding each cluster's Prometheus, and asking it (PS-19)."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import aiohttp

from harness.errors import HarnessError
from harness.kube.objects import dig
from harness.subjects.podscaler.flags import Flags, named_address
from harness.subjects.podscaler.goflags import duration
from harness.subjects.podscaler.producer.ranges import Range
from harness.subjects.podscaler.remote import Remote, clusters_in

_ROUTE = "/apis/route.openshift.io/v1/namespaces/openshift-monitoring/routes/prometheus-k8s"
_DAY = 86400
_SECONDS = {"ms": 1e-3, "s": 1, "m": 60, "h": 3600, "d": _DAY, "w": 7 * _DAY, "y": 365 * _DAY}


class Series(NamedTuple):
    labels: dict[str, str]
    began: float
    samples: list[float]


@dataclass(frozen=True)
class Prometheus:
    """Every call raises OSError."""

    remote: Remote
    session: aiohttp.ClientSession
    retention: float | None  # None when only size bounds it

    async def over(self, query: str, span: Range, step: int) -> list[Series]:
        return await self._series("query_range", query=query, start=span.start, end=span.end, step=step)

    async def at(self, query: str, time: float) -> list[Series]:
        return await self._series("query", query=query, time=time)

    async def _series(self, endpoint: str, **parameters: str | float) -> list[Series]:
        answer = await self.remote.get(self.session, f"/api/v1/{endpoint}", parameters)
        try:
            return list(map(_read_series, answer["data"]["result"]))
        except (LookupError, TypeError, ValueError, AttributeError):
            raise OSError(f"the answer to /api/v1/{endpoint} is not a list of series") from None


def _read_series(result: Any) -> Series:
    points = result.get("values") or [result["value"]]
    labels = {str(name): str(value) for name, value in result["metric"].items()}
    return Series(labels, float(points[0][0]), [float(value) for _, value in points])


@dataclass(frozen=True)
class Source:
    """A Prometheus, or else the API server of an OpenShift cluster that has a Route to one."""

    name: str
    remote: Remote
    is_cluster: bool

    async def connect(self, session: aiohttp.ClientSession) -> Prometheus:
        """Raises OSError."""
        remote = await self._behind_route(session) if self.is_cluster else self.remote
        status = await remote.get(session, "/api/v1/status/runtimeinfo")
        try:  # as in `15d or 10GiB`
            retention = duration(str(dig(status, "data", "storageRetention")).partition(" ")[0], _SECONDS)
        except ValueError:
            retention = 0
        return Prometheus(remote, session, retention or None)

    async def _behind_route(self, session: aiohttp.ClientSession) -> Remote:
        route = await self.remote.get(session, _ROUTE)
        if not (host := dig(route, "spec", "host")):
            raise OSError("the Route prometheus-k8s has no host")
        scheme = "http" if dig(route, "spec", "tls") is None else "https"
        return Remote(f"{scheme}://{host}", authorization=self.remote.authorization)


def sources(flags: Flags) -> list[Source]:
    addresses = map(named_address, flags["prometheus-url"])
    found = {name: Source(name, Remote(address), is_cluster=False) for name, address in addresses}
    for kubeconfig in _kubeconfigs(flags):
        for name, remote in clusters_in(kubeconfig):
            if name in found:
                raise HarnessError(f"two clusters are named {name}; the second is in {kubeconfig}")
            found[name] = Source(name, remote, is_cluster=True)
    if not found:
        raise HarnessError("the producer needs --prometheus-url, --kubeconfig or --kubeconfig-dir")
    return list(found.values())


def _kubeconfigs(flags: Flags) -> Iterator[str]:
    if flags["kubeconfig"]:
        yield flags["kubeconfig"]
    if flags["kubeconfig-dir"]:
        try:
            files = sorted(Path(flags["kubeconfig-dir"]).iterdir())
        except OSError as error:
            raise HarnessError(f"--kubeconfig-dir cannot be read: {error}") from None
        for file in files:
            if (
                file.is_file()
                and not file.name.startswith(".")
                and file.name.endswith(flags["kubeconfig-suffix"])
            ):
                yield str(file)
    if not (flags["kubeconfig"] or flags["kubeconfig-dir"] or flags["prometheus-url"]):
        yield from filter(None, os.environ.get("KUBECONFIG", "").split(os.pathsep))
