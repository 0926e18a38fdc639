"""Which rule holds in which version of Kubernetes. A rule that is not here holds in all that we support."""

import re
from enum import Enum, auto

Version = tuple[int, int]  # major and minor

LATEST: Version = (1, 34)


class Rule(Enum):
    SIDECAR_HOST_PORTS = auto()  # the scheduler reserves a sidecar's host ports
    NOMINATED_WHILE_BINDING = auto()  # a pod is nominated to a node for other reasons than preemption


_SINCE: dict[Rule, Version] = {
    Rule.SIDECAR_HOST_PORTS: (1, 34),
    Rule.NOMINATED_WHILE_BINDING: (1, 35),
}


def holds(rule: Rule, version: Version) -> bool:
    return version >= _SINCE[rule]


def parse_version(text: object) -> Version:
    """From a history's `1.34`. One that names no version is judged as the latest."""
    found = re.search(r"(\d{1,4})\.(\d{1,4})", str(text))
    return (int(found[1]), int(found[2])) if found else LATEST
