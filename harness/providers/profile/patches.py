"""Laying one map over another: maps merge, null removes, and `$patch: replace` starts afresh."""

from collections.abc import Mapping
from typing import Any

DIRECTIVE = "$patch"
REPLACE = "replace"


def patched(base: Mapping[str, Any], patch: Mapping[str, Any]) -> dict[str, Any]:
    """`base` with `patch` applied. None of the patch's nulls or directives is left in the result."""
    result = {} if DIRECTIVE in patch else dict(base)
    for key, value in patch.items():
        if value is None or key == DIRECTIVE:
            result.pop(key, None)
        elif isinstance(value, Mapping):
            below = result.get(key)
            result[key] = patched(below if isinstance(below, Mapping) else {}, value)
        else:
            result[key] = value
    return result


def composed(first: Mapping[str, Any], second: Mapping[str, Any]) -> dict[str, Any]:
    """One patch that does what `first` and then `second` do, to any base."""
    if DIRECTIVE in second:
        return dict(second)
    result = dict(first)
    for key, value in second.items():
        if not isinstance(value, Mapping) or key not in first:
            result[key] = value
        elif isinstance(first[key], Mapping):
            result[key] = composed(first[key], value)
        else:
            result[key] = {DIRECTIVE: REPLACE, **value}
    return result
