"""Every admitted pod has the defaults of its namespace's limit ranges, and lies within their bounds."""

from harness.checkers.core.admission import AdmissionChecker
from harness.checkers.core.coverage import Coverage
from harness.checkers.core.order import Moment
from harness.checkers.core.timeline import objects
from harness.history import Record
from harness.kube.objects import Json, name_of, namespace_of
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
from harness.terminal import table

_WEBHOOKS = "MutatingWebhookConfiguration"
_LOOKUP_SECONDS = 30  # admission remembers a direct look-up for this long, even of a range that has gone


class LimitRanges(AdmissionChecker):
    name = "limit ranges"
    promise = "every admitted pod has the defaults of its limit ranges and lies within their bounds"
    reads = ("Pod", "LimitRange", _WEBHOOKS)
    can_do_without = (_WEBHOOKS,)

    def __init__(self, about: Json, coverage: Coverage) -> None:
        super().__init__(about, coverage)
        self._ledgers = {"LimitRange": objects(_LOOKUP_SECONDS + self.lag), _WEBHOOKS: objects(2 * self.lag)}

    def follow(self, record: Record, now: Moment) -> None:
        self._ledgers[record.kind].apply(record, now, opening=self.is_opening(record))

    def judge(self, pod: Json, now: Moment) -> None:
        timelines = self._ledgers["LimitRange"].within(namespace_of(pod))
        if not any(timeline.latest for timeline in timelines):
            return None
        rewritable = self._may_be_rewritten(now)
        filled = defaulted(pod)
        unseen: list[str] = []
        for timeline in timelines:
            current, *older = timeline.possible(now, self.lag)
            if current is None or not (breaches := _breaches(pod, current, filled if rewritable else set())):
                continue
            if filled and len(timelines) == 1:  # it was defaulted, so admission did know of some version
                older = [version for version in older if version]
            if all(version and _breaches(pod, version, filled) for version in older):
                return self.failed(
                    now.at, f"{path_of(pod)} breaks the range {name_of(current)}", *_table(breaches)
                )
            unseen.append(name_of(current))
        if not rewritable and (strays := self._stray_defaults(pod, filled, now)):
            return self.failed(now.at, f"{path_of(pod)} got a default that no range gives", *_table(strays))
        if unseen:
            return self.remark(
                now.at, f"{path_of(pod)} was admitted before a change to {unseen[0]} took hold"
            )
        return self.passed()

    def _may_be_rewritten(self, now: Moment) -> bool:
        """Webhooks run after the defaults go in, and may change or remove them."""
        if _WEBHOOKS not in self.about.get("kinds", ()) or _WEBHOOKS in self.coverage.hidden:
            return True
        return any(any(timeline.possible(now, 2 * self.lag)) for timeline in self._ledgers[_WEBHOOKS])

    def _stray_defaults(self, pod: Json, filled: set[Slot], now: Moment) -> list[Breach]:
        """Where ranges disagree, any of them may supply a default."""
        offers = [
            defaults(pod, version)
            for timeline in self._ledgers["LimitRange"].within(namespace_of(pod))
            for version in timeline.possible(now, _LOOKUP_SECONDS + self.lag)
            if version
        ]
        found = figures(pod)
        strays = []
        for slot in sorted(filled & found.keys()):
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
