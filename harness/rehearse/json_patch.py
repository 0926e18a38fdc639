"""An edit as an operation of a JSON patch (RFC 6902), which depends on what the object already holds."""

import copy
from typing import Any

from harness.kube.objects import Json
from harness.patches import FieldPath

_NAMED_LISTS = ("containers", "initContainers", "volumes")


class NoSuchItem(LookupError):
    """The path leads through an item of a list, and the object has no such item."""


def edit_in_place(obj: Json, path: FieldPath, value: Any) -> Json | None:
    """Set the field, or with None remove it. Returns the operation that does the same, if one is needed."""
    keys = positions(obj, path)
    parent: Any = obj
    for key in keys[:-1]:
        parent = parent[key]
    last, rest = keys[-1], path[len(keys) :]
    pointer = "".join(f"/{str(key).replace('~', '~0').replace('/', '~1')}" for key in keys)
    present = last in parent if isinstance(parent, dict) else last != "-"
    if value is None:
        if rest or not present:
            return None
        del parent[last]
        return {"op": "remove", "path": pointer}
    if rest and (any(isinstance(key, int) for key in rest) or (last in _NAMED_LISTS and rest[0] != "-")):
        raise NoSuchItem(pointer)
    for key in reversed(rest):
        value = [value] if key == "-" else {key: value}
    if present and parent[last] == value:
        return None
    if isinstance(parent, list) and not present:
        parent.append(copy.deepcopy(value))
    else:
        parent[last] = copy.deepcopy(value)
    return {"op": "replace" if present else "add", "path": pointer, "value": value}


def positions(obj: Any, path: FieldPath) -> FieldPath:
    """The path with positions for names, as far as the first field that is missing or holds no others."""
    keys: list[str | int] = []
    for key in path:
        if isinstance(obj, list) and key != "-":
            names = [each.get("name") if isinstance(each, dict) else None for each in obj]
            if key not in (range(len(obj)) if isinstance(key, int) else names):
                raise NoSuchItem(key)
            index = key if isinstance(key, int) else names.index(key)
            keys.append(index)
            obj = obj[index]
        else:
            keys.append(key)
            obj = obj.get(key) if isinstance(obj, dict) else None
        if not isinstance(obj, dict | list):
            break
    return tuple(keys)
