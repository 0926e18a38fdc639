"""How many levels each workload has been raised for being killed or throttled (PS-48)."""

import orjson

from harness.subjects.podscaler.cache.usage import UnreadableCache, read_object
from harness.subjects.podscaler.resources import RESOURCES, Resource

ESCALATIONS_PATH = "escalations/v1.json"  # {"TYPE/NAME": {"memory_level": 2, "cpu_level": 1}}

Levels = dict[Resource, int]  # zeros are left out
Escalations = dict[str, Levels]


def read_escalations(content: bytes) -> Escalations:
    escalations: Escalations = {}
    for workload, entry in read_object(content).items():
        if not isinstance(entry, dict | None):
            raise UnreadableCache(f"the entry of {workload} is not an object")
        levels = {resource: (entry or {}).get(f"{resource}_level") or 0 for resource in RESOURCES}
        if not all(isinstance(level, int) for level in levels.values()):
            raise UnreadableCache(f"a level of {workload} is not a whole number")
        escalations[workload] = {resource: level for resource, level in levels.items() if level > 0}
    return escalations


def escalations_content(escalations: Escalations) -> bytes:
    return orjson.dumps(
        {
            workload: {f"{resource}_level": level for resource, level in levels.items()}
            for workload, levels in escalations.items()
            if levels
        },
        option=orjson.OPT_SORT_KEYS,
    )
