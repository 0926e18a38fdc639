"""Pick the few moments that explain a history, and say each in a sentence.

A sentence gives order and distance in time. It names a cause only where the cluster did.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from itertools import dropwhile, groupby, islice
from typing import TypeVar

from harness.kube.resources import EVERY_KIND
from harness.report.timeline.lives import Fate, PodHistory
from harness.report.timeline.scene import CORDONED, DELETED, NOT_READY, Remark, Scene, Second
from harness.wording import counted, length, listed, shorten

T = TypeVar("T")

_MOMENTS_TOLD = 8
_FAULTS_TOLD = 4  # with more, their lane tells it better
_SECONDS_APART = 3  # like things closer than this are one moment
_WATCH_LAG_SECONDS = 0.25
_DETAIL_LENGTH = 90


class Tone(IntEnum):
    PLAIN = 0
    CAUSE = 1
    HARM = 2


@dataclass(frozen=True)
class Highlight:
    at: float
    tone: Tone
    text: str
    detail: str = ""
    central: bool = False  # it befell a workload under load


def tell(scene: Scene) -> tuple[list[Highlight], int]:
    """The chosen moments in order of time, and how many were left out."""
    kinds = [
        sorted(teller(scene), key=lambda moment: (-moment.tone, not moment.central, moment.at))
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


def _faults(scene: Scene) -> Iterator[Highlight]:
    for fault in scene.faults if len(scene.faults) <= _FAULTS_TOLD else ():
        lasted = "never ended" if fault.end is None else f"lasted {length(fault.end - fault.start)}"
        yield Highlight(fault.start, Tone.CAUSE, f"Fault: {fault}", lasted)


def _failures(scene: Scene) -> Iterator[Highlight]:
    for name, seconds in scene.loads.items():
        failing = [second for second in seconds if second.failures]
        for burst in _bursts(failing, lambda second: second.start, lambda _: None):
            yield _failure_burst(scene, name, burst)


def _failure_burst(scene: Scene, name: str, burst: list[Second]) -> Highlight:
    errors = [error for second in burst for error in second.errors]
    first = min(errors, key=lambda error: error.at, default=Remark(burst[0].start, ""))
    text = f"{counted(sum(second.failures for second in burst), 'request')} failed in {name}"
    candidates = [
        (life.left_at, f"{life.name} began to stop")
        for life in scene.lives.values()
        if life.left_at is not None and life.workload == scene.served_by.get(name)
    ] + [(fault.start, f"the {fault.name} began") for fault in scene.faults]
    earliest, latest = first.at - first.took - _SECONDS_APART, first.at + _WATCH_LAG_SECONDS
    at = first.at
    if near := [candidate for candidate in candidates if earliest <= candidate[0] <= latest]:
        since, what = max(near)
        text += f", from when {what}" if at - since < 0.1 else f", from {length(at - since)} after {what}"
        at = max(at, since + 0.001)  # so that it is told second
    commonest = Counter(error.text for error in errors).most_common(1)
    return Highlight(at, Tone.HARM, text, shorten(commonest[0][0], _DETAIL_LENGTH) if errors else "")


def _fates(scene: Scene) -> Iterator[Highlight]:
    def alike(life: PodHistory) -> object:
        preemptor = scene.lives.get(life.preemptor or "")
        return life.fate, life.workload, life.priority, preemptor and preemptor.workload

    struck = [life for life in scene.lives.values() if life.fate]
    for burst in _bursts(struck, lambda life: life.fate_at, alike):
        first = burst[0]
        central = first.workload in scene.served_by.values()
        where = listed((life.node or "no node" for life in burst), most=3)
        if preemptor := scene.lives.get(first.preemptor or ""):
            text = (
                f"{preemptor.workload} (priority {preemptor.priority:,}) preempted {_named(burst)} on {where}"
            )
            yield Highlight(first.fate_at, Tone.HARM, text, central=central)
        else:
            text = f"{_named(burst)} {'was' if len(burst) == 1 else 'were'} {first.fate} on {where}"
            if first.fate is Fate.EVICTED:
                yield Highlight(first.fate_at, Tone.CAUSE, text)
            else:
                yield Highlight(
                    first.fate_at, Tone.HARM, text, shorten(first.why.split(". ")[0], _DETAIL_LENGTH), central
                )


def _named(lives: list[PodHistory]) -> str:
    who = lives[0].name if len(lives) == 1 else f"{len(lives)} pods of {lives[0].workload}"
    return f"{who} (priority {lives[0].priority:,})"


def _nodes(scene: Scene) -> Iterator[Highlight]:
    troubles = [span for span in scene.troubles if span.name != CORDONED]
    for burst in _bursts(troubles, lambda span: span.start, lambda span: span.name):
        nodes = listed((span.target for span in burst), most=3)
        state = {NOT_READY: "became ", DELETED: "left: "}.get(burst[0].name, "reported ")
        yield Highlight(burst[0].start, Tone.CAUSE, f"{nodes} {state}{burst[0].name}")


def _budgets(scene: Scene) -> Iterator[Highlight]:
    for (_, name), readings in scene.budgets.items():
        # A budget that has never been met is still starting, not broken.
        since_met = dropwhile(lambda reading: reading.value < reading.limit, readings)
        stretches = groupby(since_met, key=lambda reading: reading.value < reading.limit)
        for broken, group in islice(stretches, 1, None):
            part = list(group)
            if broken:
                low = min(part, key=lambda reading: reading.value)
                yield Highlight(
                    part[0].at,
                    Tone.HARM,
                    f"Budget {name} fell to {low.value:g} healthy, of {low.limit:g} needed",
                )
            else:
                yield Highlight(part[0].at, Tone.PLAIN, f"Budget {name} was met again")
    for burst in _bursts(scene.refused_evictions, lambda remark: remark.at, lambda _: None):
        pods = listed((remark.subject for remark in burst), most=3)
        yield Highlight(burst[0].at, Tone.PLAIN, f"A budget held back the eviction of {pods}")


def _refusals(scene: Scene) -> Iterator[Highlight]:
    first: dict[str, Remark] = {}
    for refusal in scene.refusals:
        first.setdefault(refusal.subject, refusal)
    for refusal in first.values():
        why = shorten(refusal.text.removeprefix("Error creating: "), _DETAIL_LENGTH)
        yield Highlight(refusal.at, Tone.HARM, f"{refusal.subject} could not create a pod", why)


def _waits(scene: Scene) -> Iterator[Highlight]:
    waiting: dict[tuple[str, int], list[PodHistory]] = defaultdict(list)
    for life in scene.lives.values():
        if life.waiting and life.why:
            waiting[life.workload, life.priority].append(life)
    for lives in waiting.values():
        why = shorten(lives[0].why.split(". ")[0], _DETAIL_LENGTH)
        yield Highlight(lives[0].born, Tone.PLAIN, f"{_named(lives)} never got a node", why)


def _remarks(scene: Scene) -> Iterator[Highlight]:
    for made in scene.default_classes:
        yield Highlight(
            made.at, Tone.CAUSE, f"A class of priority {made.text} became the default", made.subject
        )
    for abort in scene.aborts:
        yield Highlight(abort.at, Tone.HARM, "The run was aborted", shorten(abort.text, _DETAIL_LENGTH))
    for burst in _bursts(scene.gaps, lambda gap: gap.at, lambda _: None):
        kinds = listed(("anything" if gap.subject == EVERY_KIND else gap.subject for gap in burst), most=3)
        why = shorten(f"{burst[0].text}; changes to {kinds} may be missing", _DETAIL_LENGTH)
        yield Highlight(burst[0].at, Tone.CAUSE, "The history has a gap", why)
