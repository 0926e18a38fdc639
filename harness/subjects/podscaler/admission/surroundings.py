"""What the webhook asks of its cluster: the labels of Builds, and the size of nodes (PS-6, PS-46)."""

import asyncio
import re
from collections.abc import Mapping
from typing import Any, NoReturn

import aiohttp

from harness.subjects.podscaler import log
from harness.subjects.podscaler.admission.pod import member
from harness.subjects.podscaler.identity import WORKLOAD_CLASS
from harness.subjects.podscaler.remote import Remote
from harness.subjects.podscaler.resources import amount

_OBJECT_NAME = re.compile(r"[a-z0-9][-a-z0-9.]*")
_NODE_LIST_TIMEOUT = 10
_NODE_LIST_INTERVAL = 15 * 60
_NODE_LIST_RETRY = 10


class ClusterSurroundings:
    def __init__(self, cluster: Remote | None, session: aiohttp.ClientSession) -> None:
        self.smallest_nodes: Mapping[str, int] = {}
        self._cluster = cluster
        self._session = session
        self._nodes_are_known = False

    async def _get(self, path: str, **query: str) -> Any:
        if self._cluster is None:
            raise OSError("no cluster is known: set KUBECONFIG, or run in a pod")
        return await self._cluster.get(self._session, path, query)

    async def build_labels(self, namespace: str, name: str) -> Mapping[str, str]:
        # An annotation may hold anything, and must not steer the request elsewhere.
        if not (_OBJECT_NAME.fullmatch(namespace) and _OBJECT_NAME.fullmatch(name)):
            raise OSError("no Build can have that name")
        build = await self._get(f"/apis/build.openshift.io/v1/namespaces/{namespace}/builds/{name}")
        return member(member(build, "metadata", dict), "labels", dict)

    async def list_nodes(self) -> None:
        try:
            async with asyncio.timeout(_NODE_LIST_TIMEOUT):
                self.smallest_nodes = smallest_by_class(
                    await self._get("/api/v1/nodes", labelSelector=WORKLOAD_CLASS)
                )
            self._nodes_are_known = True
        except (OSError, ValueError) as error:
            log.warning("Could not list nodes; keeping what was known.", error=log.cause(error))

    async def follow_nodes(self) -> NoReturn:
        while True:
            settled = self._nodes_are_known or self._cluster is None
            await asyncio.sleep(_NODE_LIST_INTERVAL if settled else _NODE_LIST_RETRY)
            await self.list_nodes()


def smallest_by_class(nodes: object) -> dict[str, int]:
    smallest: dict[str, int] = {}
    for node in member(nodes, "items", list):
        workload_class = member(member(node, "metadata", dict), "labels", dict).get(WORKLOAD_CLASS)
        cpu = member(member(node, "status", dict), "allocatable", dict).get("cpu")
        if workload_class and cpu:
            cores = amount("cpu", cpu) // 1000
            smallest[workload_class] = min(cores, smallest.get(workload_class, cores))
    return smallest
