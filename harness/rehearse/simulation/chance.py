"""Draws that stand in for chance. Each depends on the seed and on what it is about, and on nothing else.

So an object that is added to the input changes no other object's draws.
"""

import hashlib
import re
from collections.abc import Collection

from harness.kube.objects import Json, labels_of, namespace_of
from harness.kube.pods import stem_of

_RANDOM_NAME = re.compile(r"[a-z0-9][a-z0-9.-]*[bcdfghjklmnpqrstvwxz2456789]{5}\b")
_UID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def masked(text: str, random_names: Collection[str]) -> str:
    """Without the random endings of these names, and without uids."""

    def mask(found: re.Match[str]) -> str:
        return f"{found[0][:-5]}xxxxx" if found[0] in random_names else found[0]

    return _UID.sub("xxxxx", _RANDOM_NAME.sub(mask, text))


def draw(seed: int, *about: object) -> bytes:
    """Only its order among other draws has a meaning."""
    return hashlib.blake2b(repr((seed, *about)).encode(), digest_size=8).digest()


def family_of(pod: Json) -> str:
    """The same for all of a workload's pods that differ only by chance, whatever its template."""
    revision = labels_of(pod).get("pod-template-hash", "")
    return f"{namespace_of(pod)}/{stem_of(pod).replace(f'-{revision}-', '-')}"
