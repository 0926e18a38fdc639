"""Which pod each victim of the scheduler was preempted for."""

import re
from collections.abc import Mapping

from harness.kube.objects import Json, dig, uid_of
from harness.kube.pods import node_of, priority_of

_MESSAGE = re.compile(r"Preempted by pod (\S+) on node")
_REMEMBERED = 20_000  # victims, so that memory stays bounded in a long run


def is_preemption(event: Json) -> bool:
    """Whether the event says that a pod was preempted, in whatever words."""
    by_reason = event.get("reason") == "Preempted" and dig(event, "involvedObject", "kind") == "Pod"
    return by_reason or bool(_MESSAGE.match(event.get("message") or ""))


class Preemptors(dict[str, tuple[str, ...]]):
    """By a victim's uid, the uids that the scheduler's events name, in order. Two pods can claim one."""

    def see(self, event: Json) -> None:
        if is_preemption(event):
            victim = dig(event, "involvedObject", "uid")
            said = _MESSAGE.match(event.get("message") or "")
            named = filter(None, [said[1] if said else dig(event, "related", "uid")])
            self[victim] = tuple(dict.fromkeys([*self.get(victim, ()), *named]))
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
