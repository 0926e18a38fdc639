"""Which pod each victim of the scheduler was preempted for."""

import re
from collections.abc import Mapping

from harness.kube.objects import Json, dig, uid_of
from harness.kube.pods import node_of, priority_of

_MESSAGE = re.compile(r"Preempted by pod (\S+) on node")
_REMEMBERED = 20_000  # victims, so that memory stays bounded in a long run


class Preemptors(dict[str, tuple[str, ...]]):
    """By a victim's uid, the uids that the scheduler's events name, in order. Two pods can claim one."""

    def see(self, event: Json) -> None:
        if named := _MESSAGE.match(event.get("message") or ""):
            victim = dig(event, "involvedObject", "uid")
            self[victim] = tuple(dict.fromkeys([*self.get(victim, ()), named[1]]))
            if len(self) > _REMEMBERED:
                del self[next(iter(self))]

    def among(self, nominated: Mapping[str, Json], victim: Json) -> str | None:
        """The uid that an event names. Events may be late, and then a nomination to its node tells."""
        named = (uid for uid in self.get(uid_of(victim), ()) if uid in nominated)
        rivals = (
            uid
            for uid, pod in nominated.items()
            if dig(pod, "status", "nominatedNodeName") == node_of(victim)
            and priority_of(pod) > priority_of(victim)
        )
        return next(named, None) or next(rivals, None)
