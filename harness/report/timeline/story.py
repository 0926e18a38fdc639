"""Pick the few moments that explain a history, and say each in a sentence.

A sentence gives order and distance in time. It names a cause only where the cluster did.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise
from typing import TypeVar

from harness.history.record import EVERY_KIND
from harness.report.timeline.lives import Fate, Life
from harness.report.timeline.scene import CORDONED, DELETED, NOT_READY, Remark, Scene, Second
from harness.report.timeline.wording import count, length, shorten, some_of

T = TypeVar("T")

_MOMENTS_TOLD = 8
_SECONDS_APART = 3  # like things closer than this are one moment
_DETAIL_LENGTH = 170


class Tone(IntEnum):
    PLAIN = 0
    CAUSE = 1
    HARM = 2


@dataclass(frozen=True)
class Moment:
    at: float
    tone: Tone
    text: str
    detail: str = ""


def tell(scene: Scene) -> tuple[list[Moment], int]:
    """The chosen moments in order of time, and how many were left out."""
    kinds = [
        sorted(teller(scene), key=lambda moment: (-moment.tone, moment.at))
        for teller in (_failures, _faults, _fates, _nodes, _budgets, _refusals, _waits, _remarks)
    ]
    # The first of each kind comes before the second of any, so that a hundred evictions hide nothing.
    ranked = sorted(
        ((place, moment) for kind in kinds for place, moment in enumerate(kind)),
        key=lambda pair: (pair[0] + 2 * (pair[1].tone is Tone.PLAIN), -pair[1].tone, pair[1].at),
    )
    chosen = sorted((moment for _, moment in ranked[:_MOMENTS_TOLD]), key=lambda moment: moment.at)
    return chosen, len(ranked) - len(chosen)


def _bursts(items: Iterable[T], at: Callable[[T], float], alike: Callable[[T], object]) -> Iterator[list[T]]:
    groups: dict[object, list[list[T]]] = defaultdict(list)
    for item in sorted(items, key=at):
        bursts = groups[alike(item)]
        if not bursts or at(item) - at(bursts[-1][-1]) > _SECONDS_APART:
            bursts.append([])
        bursts[-1].append(item)
    for bursts in groups.values():
        yield from bursts


def _faults(scene: Scene) -> Iterator[Moment]:
    for fault in scene.faults:
        lasted = "never ended" if fault.end is None else f"lasted {length(fault.end - fault.start)}"
        yield Moment(fault.start, Tone.CAUSE, f"Fault: {fault}", lasted)


def _failures(scene: Scene) -> Iterator[Moment]:
    for name, seconds in scene.loads.items():
        failing = [second for second in seconds if second.failures]
        for burst in _bursts(failing, lambda second: second.start, lambda _: None):
            yield _failure_burst(scene, name, burst)


def _failure_burst(scene: Scene, name: str, burst: list[Second]) -> Moment:
    errors = [error for second in burst for error in second.errors]
    began = min((error.at for error in errors), default=burst[0].start)
    text = f"{count(sum(second.failures for second in burst), 'request')} failed in {name}"
    # A failure is timed from when its request was sent, which can be just before the watch reports.
    candidates = [
        (life.left_at, f"{life.name} began to stop")
        for life in scene.lives.values()
        if life.left_at is not None and life.workload == scene.served_by.get(name)
    ] + [(fault.start, f"the {fault.name} began") for fault in scene.faults]
    if near := [(at, what) for at, what in candidates if -0.25 <= began - at <= _SECONDS_APART]:
        at, what = min(near, key=lambda candidate: abs(began - candidate[0]))
        text += f", as {what}" if began - at < 0.1 else f", {length(began - at)} after {what}"
        began = max(began, at)
    return Moment(began, Tone.HARM, text, shorten(errors[0].text, _DETAIL_LENGTH) if errors else "")


def _fates(scene: Scene) -> Iterator[Moment]:
    def alike(life: Life) -> object:
        preemptor = scene.lives.get(life.preemptor or "")
        return life.fate, life.workload, life.priority, preemptor and preemptor.workload

    struck = [life for life in scene.lives.values() if life.fate]
    for burst in _bursts(struck, lambda life: life.fate_at, alike):
        first = burst[0]
        where = some_of(life.node or "no node" for life in burst)
        if preemptor := scene.lives.get(first.preemptor or ""):
            text = (
                f"{preemptor.workload} (priority {preemptor.priority:,}) preempted {_named(burst)} on {where}"
            )
            yield Moment(first.fate_at, Tone.HARM, text)
        else:
            text = f"{_named(burst)} {'was' if len(burst) == 1 else 'were'} {first.fate} on {where}"
            if first.fate is Fate.EVICTED:
                yield Moment(first.fate_at, Tone.CAUSE, text)
            else:
                yield Moment(first.fate_at, Tone.HARM, text, shorten(first.why, _DETAIL_LENGTH))


def _named(lives: list[Life]) -> str:
    who = lives[0].name if len(lives) == 1 else f"{len(lives)} pods of {lives[0].workload}"
    return f"{who} (priority {lives[0].priority:,})"


def _nodes(scene: Scene) -> Iterator[Moment]:
    troubles = [span for span in scene.troubles if span.name != CORDONED]
    for burst in _bursts(troubles, lambda span: span.start, lambda span: span.name):
        nodes = some_of(span.target for span in burst)
        state = {NOT_READY: "became ", DELETED: "left: "}.get(burst[0].name, "reported ")
        yield Moment(burst[0].start, Tone.CAUSE, f"{nodes} {state}{burst[0].name}")


def _budgets(scene: Scene) -> Iterator[Moment]:
    for (_, name), readings in scene.budgets.items():
        broken = False
        for before, now in pairwise(readings):
            if before.value >= before.limit and now.value < now.limit:
                broken = True
                text = f"Budget {name} fell to {now.value:g} healthy, of {now.limit:g} needed"
                yield Moment(now.at, Tone.HARM, text)
            elif broken and now.value >= now.limit:
                broken = False
                yield Moment(now.at, Tone.PLAIN, f"Budget {name} was met again")
    for burst in _bursts(scene.refused_evictions, lambda remark: remark.at, lambda _: None):
        pods = some_of(remark.subject for remark in burst)
        yield Moment(burst[0].at, Tone.PLAIN, f"A budget held back the eviction of {pods}")


def _refusals(scene: Scene) -> Iterator[Moment]:
    first: dict[str, Remark] = {}
    for refusal in scene.refusals:
        first.setdefault(refusal.subject, refusal)
    for refusal in first.values():
        why = shorten(refusal.text.removeprefix("Error creating: "), _DETAIL_LENGTH)
        yield Moment(refusal.at, Tone.HARM, f"{refusal.subject} could not create a pod", why)


def _waits(scene: Scene) -> Iterator[Moment]:
    waiting: dict[tuple[str, int], list[Life]] = defaultdict(list)
    for life in scene.lives.values():
        if life.waiting and life.why:
            waiting[life.workload, life.priority].append(life)
    for lives in waiting.values():
        why = shorten(lives[0].why, _DETAIL_LENGTH)
        yield Moment(lives[0].born, Tone.PLAIN, f"{_named(lives)} never got a node", why)


def _remarks(scene: Scene) -> Iterator[Moment]:
    for made in scene.default_classes:
        yield Moment(made.at, Tone.CAUSE, f"{made.subject} (priority {made.text}) became the default class")
    for abort in scene.aborts:
        yield Moment(abort.at, Tone.HARM, "The run was aborted", shorten(abort.text, _DETAIL_LENGTH))
    for burst in _bursts(scene.gaps, lambda gap: gap.at, lambda _: None):
        kinds = some_of("anything" if gap.subject == EVERY_KIND else gap.subject for gap in burst)
        why = shorten(f"{burst[0].text}; changes to {kinds} may be missing", _DETAIL_LENGTH)
        yield Moment(burst[0].at, Tone.CAUSE, "The history has a gap", why)
