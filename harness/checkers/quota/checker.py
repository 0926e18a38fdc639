"""Adds up each quota's pods, and asks of every overshoot what lag can explain."""

import math
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction

from harness.checkers.core.checker import Checker
from harness.checkers.core.coverage import Coverage
from harness.checkers.core.order import Moment
from harness.checkers.core.timeline import EVER, Timeline
from harness.checkers.quota.books import NOTHING, Line
from harness.history import Record
from harness.kube.objects import Json, dig, is_terminating, name_of, namespace_of, uid_of
from harness.kube.pods import held_spec, is_finished
from harness.kube.quantity import Amounts, format_quantity, parse_amounts
from harness.model.names import path_of
from harness.model.quota import COUNTED_UNTIL_GONE, charge, in_scope, is_about_pods
from harness.terminal import table

_SHOWN = 12


@dataclass
class _Pod:
    body: Json
    grew: Moment  # when it was admitted, or last resized upwards
    released: float = math.inf  # when its grace period ends, after which a stuck pod is free


@dataclass
class _Account:
    quota: Json
    charges: dict[str, Amounts]  # by pod
    lines: dict[str, Line] = field(default_factory=dict)
    # Each explains one recount: when it came, and the position up to which the controller then knew the pods.
    causes: deque[tuple[float, int]] = field(default_factory=deque)


class Quota(Checker):
    name = "quota"
    promise = "admitted pods never sum past the ceiling of a quota"
    case = "charges"
    reads = ("Pod", "ResourceQuota")

    def __init__(self, about: Json, coverage: Coverage) -> None:
        super().__init__(about, coverage)
        self._memory = 2 * self.lag  # for a cache to show a change, and then for the controller to act
        self._pods: defaultdict[str | None, dict[str, _Pod]] = defaultdict(dict)
        self._accounts: defaultdict[str | None, dict[str, _Account]] = defaultdict(dict)

    def observe(self, record: Record, now: Moment) -> None:
        namespace = namespace_of(record.body)
        if record.kind == "Pod":
            self._follow_pod(record, now)
        elif record.type == "deleted":
            self._accounts[namespace].pop(uid_of(record.body), None)
        else:
            self._follow_quota(record.body, now, opening=self.is_opening(record))
        if not (self._pods[namespace] or self._accounts[namespace]):
            del self._pods[namespace], self._accounts[namespace]

    def _follow_quota(self, quota: Json, now: Moment, *, opening: bool) -> None:
        accounts = self._accounts[namespace_of(quota)]
        ceilings = parse_amounts(dig(quota, "spec", "hard"))
        if uid_of(quota) not in accounts:
            pods = self._pods[namespace_of(quota)]
            charges = {uid: charge(pod.body) for uid, pod in pods.items() if in_scope(quota, pod.body)}
            accounts[uid_of(quota)] = _Account(quota, charges)
            if not (opening or all(map(is_about_pods, ceilings))):
                self.not_covered("of quotas on other objects than pods")
        account = accounts[uid_of(quota)]
        if quota["spec"] != account.quota["spec"]:
            self._expect_recount(account, now, knowing=EVER)
        account.quota = quota
        hard, used = (parse_amounts(dig(quota, "status", part)) for part in ("hard", "used"))
        account.lines = {name: line for name, line in account.lines.items() if name in ceilings}
        fell = any(used.get(name, line.booked) < line.booked for name, line in account.lines.items())
        known_to = self._take_cause(account, now) if fell else None
        for resource in filter(is_about_pods, ceilings):
            ceiling = ceilings[resource]
            if resource not in account.lines:
                total = sum((one.get(resource, NOTHING) for one in account.charges.values()), NOTHING)
                adopted = hard.get(resource) if opening else None  # the spec of before is not on record
                account.lines[resource] = Line(ceiling, Timeline(ceiling), total, adopted=adopted)
            line = account.lines[resource]
            line.set_ceiling(ceiling, hard.get(resource), now, self.in_flight)
            if line.published < math.inf:
                if line.rebook(used.get(resource, line.booked), now, self._memory) and line.missing:
                    self._judge_recount(account, resource, known_to, now)
            elif resource in hard:
                line.booked = used.get(resource, NOTHING)
                line.published = line.recounted = -math.inf if opening else now.at
                settled = self._usage(account, resource, now, known_to=EVER.position)
                line.doubtful = max(line.total - max(line.booked, settled), NOTHING)

    def _expect_recount(self, account: _Account, now: Moment, *, knowing: Moment) -> None:
        self._forget_causes(account, now)
        account.causes.append((now.at, knowing.position))

    def _take_cause(self, account: _Account, now: Moment) -> int | None:
        self._forget_causes(account, now)
        return account.causes.popleft()[1] if account.causes else None

    def _forget_causes(self, account: _Account, now: Moment) -> None:
        while account.causes and account.causes[0][0] < now.at - self._memory:
            account.causes.popleft()

    def _judge_recount(self, account: _Account, resource: str, known_to: int | None, now: Moment) -> None:
        """A lagging cache lacks only the newest pods. A recount that misses an older one excuses nothing."""
        line = account.lines[resource]
        settled = self._usage(account, resource, now, known_to=EVER.position)
        if known_to is not None and line.booked >= self._usage(account, resource, now, known_to=known_to):
            line.lost = line.missing
        elif line.booked >= settled or self.coverage.doubt(now.at, self.reads):
            line.doubtful = line.missing

    def _follow_pod(self, record: Record, now: Moment) -> None:
        body, uid, opening = record.body, uid_of(record.body), self.is_opening(record)
        pods = self._pods[namespace_of(body)]
        before = pods[uid].body if uid in pods else None
        if record.type == "deleted":
            pods.pop(uid, None)
        else:
            pod = pods.setdefault(uid, _Pod(body, EVER if opening else now))
            pod.body = body
            if is_terminating(body):
                grace = body["metadata"].get("deletionGracePeriodSeconds", 0)
                pod.released = min(pod.released, -math.inf if opening else now.at + grace - self.in_flight)
            if before and _charged_by(before) == _charged_by(body):
                return
        for account in self._accounts[namespace_of(body)].values():
            if before:
                self._expect_recount(account, now, knowing=now)
            old = account.charges.pop(uid, {})
            if uid in pods and in_scope(account.quota, body):
                account.charges[uid] = charge(body)
            grown = self._post(account, old, account.charges.get(uid, {}), now)
            resized = old and before and before["spec"] != body["spec"]
            if grown and not opening and (resized or not before):
                pods[uid].grew = now
                self._judge(account, body, grown, now)

    def _post(self, account: _Account, old: Amounts, new: Amounts, now: Moment) -> Amounts:
        """Bring the sums up to date, and say which of them rose."""
        grown = {}
        for resource, line in account.lines.items():
            if change := new.get(resource, NOTHING) - old.get(resource, NOTHING):
                line.post(change, now, self.lag)
                if change > 0:
                    grown[resource] = change
        return grown

    def _judge(self, account: _Account, pod: Json, grown: Amounts, now: Moment) -> None:
        overshoots = [self._overshoot(account, pod, name, change, now) for name, change in grown.items()]
        for report in (self.failed, self.inconclusive, self.excused):
            for sort, lines in filter(None, overshoots):
                if sort == report:
                    return report(now.at, *lines)
        return self.passed()

    def _overshoot(
        self, account: _Account, pod: Json, resource: str, change: Fraction, now: Moment
    ) -> tuple[Callable[..., None], list[str]] | None:
        line = account.lines[resource]
        paid = line.redeem(change, now, self._memory)
        young = not line.enforced and now.at < line.published + self.lag
        if young:
            line.doubtful += change
        if line.total <= line.ceiling:
            return None
        holders = self._holders(account, resource, now)
        total = sum(holders.values(), NOTHING)
        if total <= line.ceiling:
            return None
        lines = self._explain(account, pod, resource, holders)
        former = max(filter(None, line.lagging.possible(now, self.in_flight)), default=NOTHING)
        if paid and max(total - line.lost, line.booked) <= line.ceiling:
            return self.excused, [
                *lines,
                "Kubernetes allows this: a recount from a lagging cache dropped a charge",
            ]
        just_lowered = now.at <= line.lowered + self.lag + self.in_flight
        if paid and just_lowered and max(total - line.lost, line.booked) <= former:
            return self.excused, [*lines, "Kubernetes allows this: the ceiling had only just been lowered"]
        if (paid or young) and total - line.lost - line.doubtful <= former:
            cause = (
                "admission may not have known the quota yet" if young else "its controller may have lagged"
            )
            return self.inconclusive, [*lines, f"this is not certain: {cause}, though nothing shows that"]
        return self.failed, lines

    def _holders(self, account: _Account, resource: str, now: Moment) -> Amounts:
        pods = self._pods[namespace_of(account.quota)]
        return {
            uid: usage[resource]
            for uid, usage in account.charges.items()
            if resource in usage and (resource == COUNTED_UNTIL_GONE or now.at < pods[uid].released)
        }

    def _usage(self, account: _Account, resource: str, now: Moment, *, known_to: int) -> Fraction:
        """That of the pods that the controller must have known: up to a position, or older than any lag."""
        pods = self._pods[namespace_of(account.quota)]
        known = (
            amount
            for uid, amount in self._holders(account, resource, now).items()
            if pods[uid].grew.position <= known_to or pods[uid].grew.at < now.at - self.lag
        )
        return sum(known, NOTHING)

    def _explain(self, account: _Account, pod: Json, resource: str, holders: Amounts) -> list[str]:
        pods = self._pods[namespace_of(pod)]
        total = format_quantity(sum(holders.values(), NOTHING), resource)
        ceiling = format_quantity(account.lines[resource].ceiling, resource)
        rows = [(name_of(pods[uid].body), format_quantity(one, resource)) for uid, one in holders.items()]
        if len(rows) > _SHOWN:
            rows[:-_SHOWN] = [(f"{len(rows) - _SHOWN} earlier pods", "...")]
        return [
            f"{path_of(pod)} took {resource} to {total}, past the {ceiling} "
            f"that the quota {name_of(account.quota)} allows",
            *table([("pod", resource), *rows]),
        ]


def _charged_by(pod: Json) -> tuple[object, ...]:
    """A change in any of these makes the controller count again."""
    out_of_grace = pod["metadata"].get("deletionGracePeriodSeconds") == 0
    return pod["spec"], is_finished(pod), held_spec(pod), out_of_grace
