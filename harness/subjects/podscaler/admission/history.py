"""The cache as the webhook consults it."""

from functools import partial
from typing import Any

from harness.subjects.podscaler.cache.escalations import (
    ESCALATIONS_PATH,
    Escalations,
    Levels,
    read_escalations,
)
from harness.subjects.podscaler.cache.following import FollowedFile
from harness.subjects.podscaler.cache.recommendation import Recommendation, larger
from harness.subjects.podscaler.cache.store import Store
from harness.subjects.podscaler.cache.table import Table, key_hash, read_table
from harness.subjects.podscaler.cache.usage import FAMILIES, usage_path
from harness.subjects.podscaler.identity import Key, Workload
from harness.subjects.podscaler.resources import RESOURCES, Resource


class History:
    def __init__(self, store: Store, caps: dict[Resource, int]) -> None:
        self._tables = [
            (resource, _followed_table(store, usage_path(family, resource), resource, caps[resource]))
            for resource in RESOURCES
            for family in FAMILIES
        ]
        self._escalations: FollowedFile[Escalations] = FollowedFile(
            store, ESCALATIONS_PATH, read_escalations, empty={}, optional=True
        )
        self.files: list[FollowedFile[Any]] = [*(table for _, table in self._tables), self._escalations]

    def recommendations(self, key: Key) -> dict[Resource, Recommendation]:
        """Every family counts (PS-55). Where two know a key, the larger figures win."""
        hashed = key_hash(key)
        found: dict[Resource, Recommendation] = {}
        for resource, table in self._tables:
            if recommendation := table.value.find(hashed):
                found[resource] = larger(found.get(resource), recommendation)
        return found

    def levels(self, workload: Workload) -> Levels:
        return self._escalations.value.get(workload.escalation_key) or {}


def _followed_table(store: Store, name: str, resource: Resource, cap: int) -> FollowedFile[Table]:
    return FollowedFile(
        store, name, partial(read_table, name=name, resource=resource, cap=cap), empty=Table()
    )
