"""One line of a history."""

from typing import Literal, NamedTuple

from harness.kube.objects import Json

RecordType = Literal["listed", "added", "modified", "deleted", "gap", "note"]
OBJECT_TYPES = frozenset({"listed", "added", "modified", "deleted"})


class Record(NamedTuple):
    """Something seen `at` so many seconds into the history.

    listed                     `body` was found so, at the start or after a gap; how it got there is unknown
    added, modified, deleted   a watch event; `body` is the object
    gap                        changes to `kind` may be missing from `body["since"]` until now
    note                       the harness's own word on the topic `kind`
    """

    at: float
    type: RecordType
    kind: str
    body: Json

    @property
    def is_object(self) -> bool:
        return self.type in OBJECT_TYPES
