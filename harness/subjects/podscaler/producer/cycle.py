"""--mode=producer (PS-19)."""

import asyncio
import math
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

import aiohttp

from harness.errors import HarnessError
from harness.subjects.podscaler import log
from harness.subjects.podscaler.cache.escalations import (
    ESCALATIONS_PATH,
    escalations_content,
    read_escalations,
)
from harness.subjects.podscaler.cache.store import Store, open_store
from harness.subjects.podscaler.cache.table import log_repair
from harness.subjects.podscaler.cache.usage import FAMILIES, UnreadableCache, UsageFile, usage_path
from harness.subjects.podscaler.flags import UNNAMED, Flags
from harness.subjects.podscaler.producer import ranges
from harness.subjects.podscaler.producer.escalating import escalated, escalation_key
from harness.subjects.podscaler.producer.prometheus import Prometheus, Source, sources
from harness.subjects.podscaler.producer.queries import distress_query, is_same_query, usage_query
from harness.subjects.podscaler.producer.recording import prune, record
from harness.subjects.podscaler.resources import RESOURCES, Resource
from harness.subjects.podscaler.serving import Instruments

_INTERVAL = 2 * 3600
_TIMEOUT = aiohttp.ClientTimeout(total=300, connect=10)
_FAILURES_IN_A_ROW = 3  # after which a Prometheus is left in peace until the next file


async def run(flags: Flags) -> None:
    store, clusters = open_store(flags), sources(flags)
    if flags["produce-once"]:
        if failures := await Cycle(flags, store, clusters).run():
            raise HarnessError(f"the cycle is incomplete: {failures[0]}")
        return
    instruments = Instruments()
    async with instruments.served(flags):
        instruments.ready = True
        while True:
            await asyncio.gather(Cycle(flags, store, clusters).run(), asyncio.sleep(_INTERVAL))


class Cycle:
    def __init__(self, flags: Flags, store: Store, clusters: list[Source]) -> None:
        self._flags = flags
        self._store = store
        self._clusters = clusters
        self._now = time.time()
        self._until = self._now - flags["ignore-latest"]
        self._reached: dict[str, Prometheus] = {}
        self._failures: list[str] = []

    async def run(self) -> list[str]:
        """Do all that can be done, and return what could not."""
        async with aiohttp.ClientSession(timeout=_TIMEOUT) as session:
            for cluster in self._clusters:
                with self._attempt(f"reach the Prometheus of {cluster.name}"):
                    self._reached[cluster.name] = await cluster.connect(session)
            if self._reached:
                with self._attempt(f"update {ESCALATIONS_PATH}"):
                    await self._update_escalations()
                for family in FAMILIES:
                    for resource in RESOURCES:
                        with self._attempt(f"update {usage_path(family, resource)}"):
                            await self._update_usage(family, resource)
        return self._failures

    @contextmanager
    def _attempt(self, what: str) -> Iterator[None]:
        try:
            yield
        except (OSError, UnreadableCache) as error:
            log.error(f"Could not {what}.", error=log.cause(error))
            self._failures.append(f"could not {what}: {log.cause(error)}")

    def _read(self, name: str) -> bytes:
        try:
            return self._store.read(name)
        except FileNotFoundError:
            return b"{}"

    def _load(self, name: str, resource: Resource) -> UsageFile:
        """A file that cannot be read raises, and so is never written over."""
        usage = UsageFile.read(self._read(name))
        log_repair(name, usage.repair(resource))
        return usage

    def _save(self, name: str, resource: Resource, usage: UsageFile) -> None:
        prune(usage, oldest=int(self._now - self._flags["max-data-age"]))
        log_repair(name, usage.repair(resource))
        self._store.write(name, usage.content())
        log.info(
            "Wrote a cache file.", file=name, workloads=len(usage.data_by_meta_data), runs=len(usage.data)
        )

    async def _update_usage(self, family: str, resource: Resource) -> None:
        name, query = usage_path(family, resource), usage_query(family, resource)
        usage = await asyncio.to_thread(self._load, name, resource)
        if not is_same_query(usage.query, query):
            usage.ranges_by_cluster = {}
        usage.query = query
        recorded_as = {cluster: self._name_in(usage, cluster) for cluster in self._reached}
        await asyncio.gather(*(self._fetch(*names, usage, resource) for names in recorded_as.items()))
        await asyncio.to_thread(self._save, name, resource, usage)

    def _name_in(self, usage: UsageFile, cluster: str) -> str:
        """An unnamed Prometheus goes on from the cluster on record. Starting anew would count runs twice."""
        if cluster != UNNAMED or UNNAMED in usage.ranges_by_cluster:
            return cluster
        others = sorted(usage.ranges_by_cluster.keys() - {one.name for one in self._clusters})
        if len(others) > 1:
            raise UnreadableCache(
                f"it records the clusters {', '.join(others)}: say which this is, or give a new name, "
                "with --prometheus-url=NAME=URL"
            )
        return others[0] if others else cluster

    async def _fetch(self, cluster: str, recorded_as: str, usage: UsageFile, resource: Resource) -> None:
        prometheus, step = self._reached[cluster], int(self._flags["query-step"])
        age = min(prometheus.retention or math.inf, self._flags["max-data-age"], self._now)
        fetched, failures = ranges.read_ranges(usage.ranges_by_cluster.get(recorded_as)), 0
        for span in list(ranges.missing(ranges.Range(self._now - age, self._until), fetched, step)):
            failures += 1
            with self._attempt(f"query the Prometheus of {cluster}"):
                record(usage, resource, await prometheus.over(usage.query, span, step), span.end)
                fetched.append(ranges.covered(span, step))
                failures = 0
            if failures == _FAILURES_IN_A_ROW:
                break
        usage.ranges_by_cluster[recorded_as] = ranges.written_ranges(fetched, step)

    async def _update_escalations(self) -> None:
        distressed: dict[str, set[Resource]] = defaultdict(set)
        for cluster, prometheus in self._reached.items():
            for resource in RESOURCES:
                query = distress_query(resource, self._flags["cpu-throttle-threshold"])
                with self._attempt(f"query the Prometheus of {cluster}"):
                    for series in await prometheus.at(query, self._until):
                        distressed[escalation_key(series)].add(resource)
        before = read_escalations(await asyncio.to_thread(self._read, ESCALATIONS_PATH))
        # A cluster that did not answer is no evidence that its workloads are well.
        highest, may_calm = self._flags["failure-escalation-max-level"], not self._failures
        after = escalated(before, distressed, highest=highest, may_calm=may_calm)
        await asyncio.to_thread(self._store.write, ESCALATIONS_PATH, escalations_content(after))
