"""Admitted pods never sum past a quota's ceiling. The sum is taken over the pods, not from the status."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from fractions import Fraction

from harness.checkers.core.checker import Checker
from harness.checkers.core.coverage import Coverage
from harness.checkers.core.order import Moment
from harness.checkers.core.timeline import Timeline
from harness.history import Record
from harness.kube.objects import Json, dig, is_terminating, name_of, namespace_of, uid_of
from harness.kube.pods import is_finished
from harness.kube.quantity import Amounts, format_quantity, parse_amounts
from harness.model.names import path_of
from harness.model.quota import COUNTED_UNTIL_GONE, charge, in_scope
from harness.terminal import table

_NOTHING = Fraction()
_SHOWN = 12


@dataclass
class _Pod:
    body: Json
    grew: float  # when it was admitted, or last resized upwards
    released: float = math.inf  # when its grace period ends, after which a stuck pod is free


@dataclass
class _Line:
    """One resource of one quota."""

    since: float  # when its ceiling was first published
    ceiling: Timeline[Fraction]
    booked: Fraction  # what `status.used` says
    total: Fraction = _NOTHING  # what the pods really add up to
    enforced: bool = False  # admission has been seen to charge it
    unreleased: Fraction = _NOTHING  # pods that went, and that the controller has yet to take off the books
    lost: Fraction = _NOTHING  # charges that a recount from a lagging cache may have wiped out
    recounted: float = -math.inf


@dataclass
class _Account:
    quota: Json
    lines: dict[str, _Line] = field(default_factory=dict)
    charges: dict[str, Amounts] = field(default_factory=dict)  # by pod


class Quota(Checker):
    name = "quota"
    promise = "admitted pods never sum past the ceiling of a quota"
    case = "charges"
    reads = ("Pod", "ResourceQuota")

    def __init__(self, about: Json, coverage: Coverage) -> None:
        super().__init__(about, coverage)
        self._pods: defaultdict[str | None, dict[str, _Pod]] = defaultdict(dict)
        self._accounts: defaultdict[str | None, dict[str, _Account]] = defaultdict(dict)

    def observe(self, record: Record, now: Moment) -> None:
        namespace = namespace_of(record.body)
        at = -math.inf if self.is_opening(record) else now.at
        if record.kind == "Pod":
            self._follow_pod(record, now, at)
        elif record.type == "deleted":
            self._accounts[namespace].pop(uid_of(record.body), None)
        else:
            self._follow_quota(record.body, now, at)
        if not (self._pods[namespace] or self._accounts[namespace]):
            del self._pods[namespace], self._accounts[namespace]

    def _follow_quota(self, quota: Json, now: Moment, at: float) -> None:
        pods = self._pods[namespace_of(quota)]
        accounts = self._accounts[namespace_of(quota)]
        if uid_of(quota) not in accounts:
            charges = {uid: charge(pod.body) for uid, pod in pods.items() if in_scope(quota, pod.body)}
            accounts[uid_of(quota)] = _Account(quota, charges=charges)
        account = accounts[uid_of(quota)]
        # Admission enforces the ceiling in the status, which follows the one in the spec.
        hard, used = (parse_amounts(dig(quota, "status", part)) for part in ("hard", "used"))
        account.lines = {resource: line for resource, line in account.lines.items() if resource in hard}
        for resource, ceiling in hard.items():
            booked = used.get(resource, _NOTHING)
            if line := account.lines.get(resource):
                if ceiling != line.ceiling.latest:
                    line.ceiling.add(now, ceiling, self.in_flight)
                self._rebook(line, booked, now)
            else:
                total = sum((one.get(resource, _NOTHING) for one in account.charges.values()), _NOTHING)
                line = account.lines[resource] = _Line(at, Timeline(ceiling), booked, total, recounted=at)
                line.lost = min(max(total - booked, _NOTHING), self._fresh(account, resource, now))

    def _rebook(self, line: _Line, booked: Fraction, now: Moment) -> None:
        if booked > max(line.booked, line.total):
            line.enforced = True  # only admission books a pod before it is stored
        if booked < line.booked:
            line.unreleased -= line.booked - booked
            if line.unreleased < 0:
                line.lost, line.unreleased, line.recounted = line.lost - line.unreleased, _NOTHING, now.at
        line.booked = booked

    def _follow_pod(self, record: Record, now: Moment, at: float) -> None:
        body, uid = record.body, uid_of(record.body)
        pods = self._pods[namespace_of(body)]
        known = pods.get(uid)
        if record.type == "deleted":
            pods.pop(uid, None)
        else:
            pod = pods.setdefault(uid, _Pod(body, at))
            before, pod.body = pod.body, body
            if is_terminating(body):
                grace = body["metadata"].get("deletionGracePeriodSeconds", 0)
                pod.released = min(pod.released, at + grace - self.in_flight)
            if known and before["spec"] == body["spec"] and is_finished(before) == is_finished(body):
                return
        for account in self._accounts[namespace_of(body)].values():
            old = account.charges.pop(uid, {})
            if uid in pods and in_scope(account.quota, body):
                account.charges[uid] = charge(body)
            grown = self._post(account, old, account.charges.get(uid, {}), now)
            if grown and (old or not known) and not self.is_opening(record):  # created, or resized
                pods[uid].grew = now.at
                self._judge(account, body, grown, now)

    def _post(self, account: _Account, old: Amounts, new: Amounts, now: Moment) -> dict[str, Fraction]:
        """Bring the sums up to date, and say which of them rose."""
        grown = {}
        for resource, line in account.lines.items():
            if change := new.get(resource, _NOTHING) - old.get(resource, _NOTHING):
                if line.lost and now.at > line.recounted + self.lag:
                    # Once the books are right again, nothing is missing from them.
                    line.lost = min(
                        line.lost, max(line.total + max(change, _NOTHING) - line.booked, _NOTHING)
                    )
                line.total += change
                if change > 0:
                    grown[resource] = change
                else:
                    line.unreleased -= change
        return grown

    def _judge(self, account: _Account, pod: Json, grown: Amounts, now: Moment) -> None:
        excused = None
        for resource, change in grown.items():
            line = account.lines[resource]
            if not line.enforced and now.at < line.since + self.lag:
                line.lost += change  # admission may not have heard of the quota yet
            ceiling = max(one for one in line.ceiling.possible(now, self.in_flight) if one is not None)
            if line.total <= ceiling:
                continue
            holders = self._holders(account, resource, now)
            total = sum(holders.values(), _NOTHING)
            if total > ceiling:
                lines = self._explain(account, pod, resource, holders, ceiling)
                if total - line.lost > ceiling:
                    return self.failed(now.at, *lines)
                excused = lines
        if excused:
            cause = "Kubernetes allows this while its caches lag behind a new quota or a recount"
            return self.remark(now.at, *excused, cause)
        return self.passed()

    def _holders(self, account: _Account, resource: str, now: Moment) -> dict[str, Fraction]:
        pods = self._pods[namespace_of(account.quota)]
        return {
            uid: usage[resource]
            for uid, usage in account.charges.items()
            if resource in usage and (resource == COUNTED_UNTIL_GONE or now.at < pods[uid].released)
        }

    def _fresh(self, account: _Account, resource: str, now: Moment) -> Fraction:
        """The usage of pods so new that the controller may not have counted them."""
        pods = self._pods[namespace_of(account.quota)]
        holders = self._holders(account, resource, now)
        return sum((one for uid, one in holders.items() if pods[uid].grew > now.at - self.lag), _NOTHING)

    def _explain(
        self, account: _Account, pod: Json, resource: str, holders: Amounts, ceiling: Fraction
    ) -> list[str]:
        pods = self._pods[namespace_of(pod)]
        total = format_quantity(sum(holders.values(), _NOTHING), resource)
        rows = [(name_of(pods[uid].body), format_quantity(one, resource)) for uid, one in holders.items()]
        if len(rows) > _SHOWN:
            rows[:-_SHOWN] = [(f"{len(rows) - _SHOWN} earlier pods", "...")]
        return [
            f"{path_of(pod)} took {resource} to {total}, past the {format_quantity(ceiling, resource)} "
            f"that the quota {name_of(account.quota)} allows",
            *table([("pod", resource), *rows]),
        ]
