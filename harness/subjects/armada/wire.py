"""Between Kubernetes' JSON and its protobuf form, which is what Armada's API carries."""

import difflib
from typing import Any

from google.protobuf.descriptor import Descriptor, FieldDescriptor

from harness.errors import HarnessError
from harness.kube.objects import Json
from harness.kube.quantity import parse_quantity

Keys = tuple[str | int, ...]

# On the bundled scheduler's answer to Health, so that `--armada-url` cannot pass it off as the real thing.
STAND_IN_HEADER = ("kube-harness-stand-in", "true")

# Structs that Go embeds: JSON has their fields in the parent, protobuf a level down.
_INLINED = frozenset({"volumeSource", "handler", "localObjectReference", "ephemeralContainerCommon"})
_SCALARS: dict[int, tuple[str, tuple[type, ...]]] = {
    FieldDescriptor.CPPTYPE_STRING: ("text (put it in quotes)", (str,)),
    FieldDescriptor.CPPTYPE_BOOL: ("true or false", (bool,)),
    FieldDescriptor.CPPTYPE_DOUBLE: ("a number", (int, float)),
    FieldDescriptor.CPPTYPE_ENUM: ("a name", (str, int)),
}


class Misfit(HarnessError):
    """JSON that the message has no place for, at `keys`."""

    def __init__(self, problem: str, keys: Keys) -> None:
        path = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys).lstrip(".")
        super().__init__(f"{path} {problem}")
        self.keys = keys


def to_json(message: Any) -> Json:
    result: Json = {}
    for field, value in message.ListFields():
        if field.name in _INLINED:
            result |= to_json(value)
        elif _is_map(field):
            result[field.json_name] = {key: _plain(value[key]) for key in value}
        else:
            result[field.json_name] = list(map(_plain, value)) if field.is_repeated else _plain(value)
    return result


def spec_of(job: Any) -> Json:
    """The pod spec of a Job or a JobSubmitRequestItem."""
    return to_json(job.pod_specs[0] if job.pod_specs else job.pod_spec)


def _plain(value: Any) -> Any:
    match getattr(value, "DESCRIPTOR", None):
        case None:
            return value
        case descriptor if descriptor.name == "Quantity":
            return value.string
        case descriptor if descriptor.name == "IntOrString":
            return value.strVal if value.type else value.intVal
    return to_json(value)


def from_json(message_type: Any, value: object, keys: Keys = ()) -> Any:
    """Build a message. An unknown field is refused, since dropping it would change the job in silence."""
    return message_type(**_arguments(message_type.DESCRIPTOR, value, keys))


def _arguments(descriptor: Descriptor, value: object, keys: Keys) -> Json:
    if descriptor.name == "Quantity":
        return {"string": _quantity(value, keys)}
    if descriptor.name == "IntOrString":
        if isinstance(value, str):
            return {"type": 1, "strVal": value}
        return {"type": 0, "intVal": _value(descriptor.fields_by_name["intVal"], value, keys)}
    arguments: Json = {}
    places = _places(descriptor)
    for key, part in _mapping(value, keys).items():
        if key not in places:
            guess = difflib.get_close_matches(str(key), places, n=1)
            hint = f"; did you mean {guess[0]}?" if guess else ""
            raise Misfit(f"is not a field of {descriptor.name}{hint}", (*keys, key))
        parent, field = places[key]
        if part is not None:
            target = arguments.setdefault(parent, {}) if parent else arguments
            target[field.name] = _field(field, part, (*keys, key))
    return arguments


def _places(descriptor: Descriptor) -> dict[str, tuple[str | None, FieldDescriptor]]:
    """For each JSON key, its field and the inlined struct that holds it, if one does."""
    places: dict[str, tuple[str | None, FieldDescriptor]] = {}
    for field in descriptor.fields:
        if field.name in _INLINED and field.message_type:
            places |= {inner.json_name: (field.name, inner) for inner in field.message_type.fields}
        else:
            places[field.json_name] = None, field
    return places


def _field(field: Any, value: object, keys: Keys) -> Any:
    if _is_map(field):
        entry = field.message_type.fields_by_name["value"]
        return {key: _value(entry, part, (*keys, key)) for key, part in _mapping(value, keys).items()}
    if not field.is_repeated:
        return _value(field, value, keys)
    if not isinstance(value, list):
        raise Misfit("must be a list", keys)
    return [_value(field, part, (*keys, index)) for index, part in enumerate(value)]


def _value(field: Any, value: Any, keys: Keys) -> Any:
    if field.message_type:
        return _arguments(field.message_type, value, keys)
    wanted, types = _SCALARS.get(field.cpp_type, ("a whole number", (int,)))
    if type(value) not in types or field.type == FieldDescriptor.TYPE_BYTES:
        raise Misfit(f"must be {wanted}", keys)
    if field.enum_type and isinstance(value, str) and value not in field.enum_type.values_by_name:
        raise Misfit(f"must be one of {', '.join(field.enum_type.values_by_name)}", keys)
    if isinstance(value, int):
        bits = 63 if field.cpp_type in (field.CPPTYPE_INT64, field.CPPTYPE_DOUBLE) else 31
        if not (0 if field.cpp_type == field.CPPTYPE_UINT32 else -(2**bits)) <= value < 2**bits:
            raise Misfit("is out of range", keys)
    return value


def _quantity(value: object, keys: Keys) -> str:
    try:
        parse_quantity(str(value))
    except HarnessError:
        raise Misfit("must be a quantity such as 500m, 2 or 1.5Gi", keys) from None
    return str(value)


def _mapping(value: object, keys: Keys) -> Json:
    if not isinstance(value, dict):
        raise Misfit("must be a mapping", keys)
    return value


def _is_map(field: Any) -> bool:
    return bool(field.message_type and field.message_type.GetOptions().map_entry)
