"""Every admitted pod has the defaults of its namespace's limit ranges, and lies within their bounds.

The defaults of a range as it was a lag and a request's flight ago are excused. Those that admission may still
remember from a look-up are inconclusive, as is ignoring a range that is under a lag old.
"""

from collections.abc import Mapping

from harness.checkers.core.admission import AdmissionChecker
from harness.checkers.core.coverage import Coverage
from harness.checkers.core.order import Moment
from harness.checkers.core.timeline import Timeline, objects
from harness.history import Record
from harness.kube.objects import Json, labels_of, name_of, namespace_of, uid_of
from harness.model.limit_ranges import (
    Breach,
    Slot,
    defaulted,
    defaults,
    figures,
    out_of_bounds,
    show,
)
from harness.model.names import path_of
from harness.model.webhooks import may_cover_namespace, sees_pod_creation, selects_labels
from harness.terminal import table

_WEBHOOKS = "MutatingWebhookConfiguration"
_REWRITERS = (_WEBHOOKS, "MutatingAdmissionPolicyBinding")
_LOOKUP_SECONDS = 30  # admission remembers a direct look-up for this long, even of a range that has gone


class LimitRanges(AdmissionChecker):
    name = "limit ranges"
    promise = "every admitted pod has the defaults of its limit ranges and lies within their bounds"
    reads = ("Pod", "LimitRange", *_REWRITERS)
    can_do_without = _REWRITERS

    def __init__(self, about: Json, coverage: Coverage) -> None:
        super().__init__(about, coverage)
        self._ranges = objects(_LOOKUP_SECONDS + self.lag)
        self._rewriters = objects(2 * self.lag, by_uid=True)
        self._first_used: dict[str, float] = {}  # by uid: when a pod showed that admission knew the range

    def follow(self, record: Record, now: Moment) -> None:
        ledger = self._ranges if record.kind == "LimitRange" else self._rewriters
        ledger.apply(record, now, opening=self.is_opening(record))
        if record.type == "deleted":
            self._first_used.pop(uid_of(record.body), None)

    def judge(self, pod: Json, now: Moment) -> None:
        timelines = self._ranges.within(namespace_of(pod))
        ranges = [timeline.latest for timeline in timelines if timeline.latest]
        if not ranges:
            return None
        filled = defaulted(pod)
        if filled and len(timelines) == 1:
            self._first_used.setdefault(uid_of(ranges[0]), now.at)
        strays = _stray_defaults(pod, ranges)
        broken = [(name_of(one), breaches) for one in ranges if (breaches := _breaches(pod, one, set()))]
        if broken:
            lines = [f"{path_of(pod)} breaks the range {broken[0][0]}", *_table(broken[0][1])]
        elif strays:
            lines = [f"{path_of(pod)} got a default that no range gives", *_table(strays)]
        else:
            return self.passed()
        return self._explain_away(pod, lines, now, stale_defaults=bool(strays))

    def _explain_away(self, pod: Json, lines: list[str], now: Moment, *, stale_defaults: bool) -> None:
        timelines = self._ranges.within(namespace_of(pod))
        filled = defaulted(pod)
        views = [self._views(one, now, alone=bool(filled) and len(timelines) == 1) for one in timelines]
        recent, remembered = (
            [version for one in timelines for version in one.possible(now, seconds) if version]
            for seconds in (self.lag + self.in_flight, _LOOKUP_SECONDS + self.lag)
        )

        def fits(excused: set[Slot], *, absence: bool) -> bool:
            return all(
                view[0] is None or any(not _breaches(pod, one, excused) if one else absence for one in view)
                for view in views
            )

        if stale_defaults and not _stray_defaults(pod, recent) and fits(set(), absence=False):
            return self.excused(
                now.at, *lines, "it has the defaults of a moment before, and kept to that range"
            )
        # Webhooks and policies run after the defaults go in, and may change or remove them.
        rewriters = [one for each in self._rewriters for one in each.possible(now, 2 * self.lag) if one]
        rewriter = next((one for one in rewriters if _may_rewrite(one, pod, labels_of(pod))), None)
        if rewriter and not any(_breaches(pod, view[0], filled) for view in views if view[0]):
            return self.excused(now.at, *lines, f"{name_of(rewriter)} may have rewritten the defaults")
        unknown = _WEBHOOKS not in self.about.get("kinds", ()) or not self.coverage.hidden.keys().isdisjoint(
            _REWRITERS
        )
        if not _stray_defaults(pod, remembered) and fits(set(), absence=True):
            doubt = "nothing shows whether admission knew the range as it now is"
        elif (unknown or any(_may_rewrite(one, pod, None) for one in rewriters)) and fits(
            filled, absence=True
        ):
            doubt = "a webhook or a policy may have rewritten the defaults"
        else:
            return self.failed(now.at, *lines)
        return self.inconclusive(now.at, *lines, f"this is not certain: {doubt}")

    def _views(self, timeline: Timeline[Json], now: Moment, *, alone: bool) -> list[Json | None]:
        """The versions that admission may have had. One that has given defaults was not unknown to it."""
        current, *older = timeline.possible(now, self.lag)
        used = current and self._first_used.get(uid_of(current), now.at) < now.at - self.in_flight
        return [current, *(one for one in older if one or not (alone or used))]


def _may_rewrite(rewriter: Json, pod: Json, labels: Mapping[str, str] | None) -> bool:
    """Without `labels`, whatever the pod's were: a webhook may have changed those too."""
    if "webhooks" not in rewriter:  # a policy's binding, or a history that kept only the name
        return True
    return any(
        sees_pod_creation(webhook)
        and may_cover_namespace(webhook, str(namespace_of(pod)))
        and (labels is None or selects_labels(webhook, labels))
        for webhook in rewriter["webhooks"]
    )


def _stray_defaults(pod: Json, ranges: list[Json]) -> list[Breach]:
    """Where ranges disagree, any of them may supply a default."""
    offers = [defaults(pod, one) for one in ranges]
    found = figures(pod)
    strays = []
    for slot in sorted(defaulted(pod) & found.keys()):
        offered = {offer[slot] for offer in offers if slot in offer}
        if found[slot] not in offered:
            expected = " or ".join(show(amount, slot.resource) for amount in sorted(offered)) or "none"
            strays.append(_default_breach(slot, expected, show(found[slot], slot.resource)))
    return strays


def _breaches(pod: Json, limit_range: Json, excused: set[Slot]) -> list[Breach]:
    found = figures(pod)
    missing = [
        _default_breach(slot, show(amount, slot.resource), "none")
        for slot, amount in defaults(pod, limit_range).items()
        if slot not in found and slot not in excused
    ]
    return [*missing, *out_of_bounds(pod, limit_range)]


def _default_breach(slot: Slot, expected: str, found: str) -> Breach:
    return Breach(f"container {slot.container}", slot.resource, f"default {slot.side[:-1]} {expected}", found)


def _table(breaches: list[Breach]) -> list[str]:
    return table([("where", "resource", "rule", "found"), *breaches])
