"""Which rule holds in which version of Kubernetes. A rule that is not here holds in all that we support."""

import re
from enum import Enum, auto

Version = tuple[int, int]  # major and minor

SUPPORTED = ("1.31", "1.32", "1.33", "1.34", "1.35", "1.36", "1.37")
TESTED = ("1.31", "1.32", "1.33", "1.34", "1.36")  # the suites have run on these; the rest were only read
DEFAULT: Version = (1, 34)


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
    """From a history's `1.34`. One that names no version is judged as the default."""
    found = re.search(r"(\d{1,4})\.(\d{1,4})", str(text))
    return (int(found[1]), int(found[2])) if found else DEFAULT


def minor_version(text: object) -> str:
    """`1.33`, of `v1.33.5-eks-113cf36`."""
    return "{}.{}".format(*parse_version(text))


def untested_notice(version: str) -> str | None:
    if version in TESTED:
        return None
    basis = "its rules were read, not run" if version in SUPPORTED else "its rules are not all known"
    return (
        f"kube-harness has not been tested on Kubernetes {version} ({basis}), "
        "so a failure may be a changed rule and not a broken cluster."
    )
