"""Turning a schema error into the file, the key and the fix."""

from collections.abc import Mapping, Sequence
from typing import Any, get_args

from pydantic_core import ErrorDetails

from harness.documents import Document
from harness.errors import HarnessError
from harness.providers.profile.schema import ProfileFile, Section, unknown

_TYPE_FIXES = {
    "dict_type": "write a map of `key: value`",
    "model_type": "write a map of `key: value`",
    "list_type": "write a list, such as [one, two]",
    "string_type": "write text; put a number, true or false in quotes",
    "int_type": "write a whole number",
    "missing": "add this key",
}
Keys = Sequence[str | int]


def refusal(document: Document, keys: Keys, fix: str) -> HarnessError:
    place = document.where(*keys[: _depth_reached(document.value, keys)])
    key = ".".join(map(str, keys))
    return HarnessError(f"{place}: {key}: {fix}" if key else f"{place}: {fix}")


def explained(problem: ErrorDetails, lineage: Sequence[Document]) -> HarnessError:
    """Blame the youngest file of the lineage that holds the faulty key."""
    keys = [key for key in problem["loc"] if key != "[key]"]
    document = max(lineage, key=lambda candidate: _depth_reached(candidate.value, keys))
    if problem["type"] == "extra_forbidden":
        fix = unknown("key", str(keys[-1]), _keys_allowed(keys[:-1]))
    else:
        message = problem["msg"].removeprefix("Value error, ").replace("Input should be", "make it")
        fix = _TYPE_FIXES.get(problem["type"], message)
    return refusal(document, keys, fix)


def _depth_reached(value: Any, keys: Keys) -> int:
    for depth, key in enumerate(keys):
        in_list = isinstance(value, list) and isinstance(key, int) and key < len(value)
        if not (in_list or (isinstance(value, Mapping) and key in value)):
            return depth
        value = value[key]
    return len(keys)


def _keys_allowed(keys: Keys) -> list[str]:
    shape: Any = ProfileFile
    for key in keys:
        is_section = isinstance(shape, type) and issubclass(shape, Section)
        shape = _fields(shape)[str(key)] if is_section else get_args(shape)[-1]
    return list(_fields(shape))


def _fields(section: type[Section]) -> dict[str, Any]:
    return {field.alias or name: field.annotation for name, field in section.model_fields.items()}
