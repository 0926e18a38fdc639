"""A fix as data: edits to objects as the user wrote them."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Any, NamedTuple

# In a list, a number is a position, a word is the item of that `name`, and "-" is a new last item.
FieldPath = tuple[str | int, ...]


class Field(NamedTuple):
    object: str  # namespace/Kind/name
    path: FieldPath


class Edit(NamedTuple):
    """Missing parents are made. With an empty path, the whole object is added or removed."""

    object: str
    path: FieldPath
    value: Any  # None removes the field

    @property
    def field(self) -> Field:
        return Field(self.object, self.path)


@dataclass(frozen=True)
class Patch:
    """One way to fix a finding. Its edits belong together."""

    summary: str
    edits: tuple[Edit, ...] = field(default=(), hash=False)
    nodes: tuple[str, ...] = ()  # pools to add, as --nodes takes them
    _: KW_ONLY
    changes: tuple[dict[str, Any], ...] = field(
        default=(), hash=False
    )  # the edits in the forms that kubectl takes
    verified: bool | None = None  # None if it was not tried
    reason: str = ""  # why it is not verified
