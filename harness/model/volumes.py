"""What a volume allows: where it can be reached from, by whom at once, and how much scratch space fits."""

import re
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from harness.kube.objects import Json, dig
from harness.kube.pods import effective_resources
from harness.kube.quantity import parse_quantity

WAITING = "WaitForFirstConsumer"
ONE_POD = "ReadWriteOncePod"

# Drivers are known only by name. File servers and a node's own directories are mounted with no attaching.
_FILE_SERVER = re.compile(r"nfs|\befs\b|file|cephfs|smb|gluster|juicefs|fuse|\bs3\b|blob|fsx|manila")
_LOCAL = re.compile(r"local|host-?path")
_ZONAL = re.compile(r"\bebs\b|\bpd\b|disk|cinder|hetzner|blockvolume")
_REPLICATED = re.compile(r"regional|_zrs|high-availability")


def attaches(driver: str) -> bool:
    """`driver` is a provisioner, a CSI driver, or the field of a volume's source."""
    return not (_FILE_SERVER.search(driver.lower()) or _LOCAL.search(driver.lower()))


def is_zonal(storage_class: Json) -> bool:
    """Whether each volume that the class makes can be reached from one zone only."""
    driver, parameters = storage_class["provisioner"].lower(), storage_class.get("parameters") or {}
    if _FILE_SERVER.search(driver) or any(_REPLICATED.search(each.lower()) for each in parameters.values()):
        return False
    waits = storage_class.get("volumeBindingMode") == WAITING
    return bool(waits or _ZONAL.search(driver) or allowed_zones(storage_class))


def allowed_zones(storage_class: Json) -> set[str]:
    """Empty if the class names none. Drivers have zone labels of their own."""
    terms = storage_class.get("allowedTopologies") or ()
    rules = (rule for term in terms for rule in term.get("matchLabelExpressions") or ())
    return {zone for rule in rules if rule["key"].endswith("/zone") for zone in rule["values"]}


def is_for_one_node(volume: Json) -> bool:
    return not {"ReadWriteMany", "ReadOnlyMany"} & set(volume["spec"]["accessModes"])


class Scratch(NamedTuple):
    resource: str
    volumes: list[str]
    size: Fraction  # that their sizeLimits allow together
    limit: Fraction  # the pod's


def oversized_scratch(spec: Json) -> Iterator[Scratch]:
    """The `emptyDir` volumes that may, within their own sizeLimit, pass the limit that they count against."""
    limits = effective_resources(spec, "limits")
    for resource, medium in (("ephemeral-storage", ""), ("memory", "Memory")):
        sizes = {
            volume["name"]: parse_quantity(size)
            for volume in spec.get("volumes") or ()
            if (size := dig(volume, "emptyDir", "sizeLimit"))
            and volume["emptyDir"].get("medium", "") == medium
        }
        # One container's storage limit binds the whole pod; memory is bound only if every container's is.
        unbounded = medium and not all(
            dig(one, "resources", "limits", resource) for one in spec["containers"]
        )
        size = sum(sizes.values(), Fraction())
        if not unbounded and 0 < limits.get(resource, 0) < size:
            yield Scratch(resource, list(sizes), size, limits[resource])
