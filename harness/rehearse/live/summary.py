"""What each live step came to: its recovery time, its traffic, and whether that traffic proves anything."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from harness.findings import Finding
from harness.kube import Json
from harness.kube.objects import Ref, uid_of
from harness.rehearse.findings import Report
from harness.rehearse.live.losses import Loss, Why, explain_losses, losses_of
from harness.rehearse.live.traffic import FEWEST_REQUESTS, Stream
from harness.rehearse.live.view import LiveView, What
from harness.rehearse.live_options import Target
from harness.wording import counted, length, listed

_LONGEST_SILENCE = 3  # seconds; an outage as long could otherwise pass unseen


@dataclass
class Played:
    step: str
    began: float
    ended: float = math.inf
    whole: bool = False  # it settled, with every pod that was wanted

    def holds(self, at: float) -> bool:
        return self.began <= at < self.ended


def sum_up(
    view: LiveView, steps: Sequence[Played], streams: Sequence[Stream], report: Report
) -> Iterator[tuple[str, Finding, bool]]:
    """Fills in the report. Gives each finding with its first step, and whether it is harm."""
    losses = sorted(
        (loss for stream in streams for loss in losses_of(view, stream)), key=lambda each: each.ended
    )
    tallies: defaultdict[tuple[Ref, bool], list[tuple[Played, str, list[Loss]]]] = defaultdict(list)
    for step in steps:
        lost = [loss for loss in losses if step.holds(loss.at)]
        loads = []
        for stream in streams:
            own = [loss for loss in lost if loss.stream is stream]
            loads.append(load := _load_during(view, step, stream, own))
            groups: defaultdict[tuple[Ref, bool], list[Loss]] = defaultdict(list)
            for loss in own:
                groups[_blamed(view, loss), loss.why is not Why.POWER or _lasts(stream, step)].append(loss)
            for key, group in groups.items():
                count = sum(loss.requests for loss in group)
                text = f"{count:,} of {counted(load['requests'], 'request')} ({stream}) during {step.step}"
                tallies[key].append((step, text, group))
        moments = [each.at for each in view.happenings if step.holds(each.at) and each.what is What.READY]
        recovery = max([step.began, *moments, *(loss.ended for loss in lost)]) - step.began
        recovered = step.whole and not any(_lasts(stream, step) for stream in streams)
        entry = {
            "step": step.step,
            "recovery_seconds": round(recovery, 1) if recovered else None,
            "traffic": loads,
        }
        report.live_steps.append(entry)
        _describe(entry, report)
    report.not_covered += (
        f"{stream} comes from one client, so its Service's {listed(stream.skews)} may keep it from some pods."
        for stream in streams
        if stream.skews
    )
    for (ref, harmful), parts in tallies.items():
        lasting = any(_lasts(group[0].stream, step) for step, _, group in parts)
        every = [loss for _, _, group in parts for loss in group]
        yield (
            parts[0][0].step,
            explain_losses(view, ref, every, [text for _, text, _ in parts], lasting=lasting),
            harmful,
        )


def traffic_doubt(report: Report, targets: Sequence[Target]) -> str | None:
    """Why it proves nothing that no request was lost."""
    loads = [(entry["step"], load) for entry in report.live_steps for load in entry["traffic"]]
    for step, load in loads:
        if load["too_little"]:
            return f"There was too little traffic during {step}: {load['name']} {load['too_little']}."
    sent = {load["name"] for _, load in loads if load["requests"]}
    if unsent := [name for name in map(str, targets) if name not in sent]:
        return (
            f"Nothing was sent to {listed(unsent)} during any step, so the traffic tested nothing. "
            "Add a last step, such as --rollout all."
        )
    if loads and not any(load["pods"] and load["requests"] for _, load in loads):
        names = listed(load["name"] for _, load in loads)
        return (
            f"No step started or stopped a pod behind {names} under traffic, so the traffic tested nothing. "
            "Add a step that does, such as --rollout all."
        )
    return None


def _lasts(stream: Stream, step: Played) -> bool:
    return any(map(step.holds, stream.lasting))


def _blamed(view: LiveView, loss: Loss) -> Ref:
    behind = (each.workload for each in view.happenings if loss.stream.reaches(each.pod))
    return loss.beside.workload if loss.beside else min(behind, default=loss.stream.target.service)


def _load_during(view: LiveView, step: Played, stream: Stream, lost: Sequence[Loss]) -> Json:
    running = stream.since <= step.began
    seconds = [
        each
        for each in view.seconds[str(stream)]
        if running and each["until"] > step.began and each["from"] < step.ended
    ]
    pods = {uid_of(each.pod) for each in view.happenings if step.holds(each.at) and stream.reaches(each.pod)}
    failures = sum(loss.requests for loss in lost)
    requests = max(sum(each["requests"] for each in seconds), failures)
    return {
        "name": str(stream),
        "requests": requests,
        "lost": failures,
        "pods": len(pods),
        "too_little": _too_little(stream, seconds, step) if running and not failures else None,
    }


def _too_little(stream: Stream, seconds: Sequence[Json], step: Played) -> str | None:
    """A locustfile's users may pause as they like, so less is asked of them."""
    until = min(step.ended, seconds[-1]["until"]) if seconds else step.began
    until = max([until, *filter(step.holds, stream.lasting)])  # the load may have ended before the step
    requests, took = sum(each["requests"] for each in seconds), until - step.began
    if requests < max(FEWEST_REQUESTS, took * (1 if stream.locustfile else stream.rate / 2)):
        return f"made {counted(requests, 'request')} in {length(took)}"
    heard = [
        (step.began, step.began),
        *((each["from"], each["until"]) for each in seconds if each["requests"]),
        (until, until),
    ]
    silence = max(later[0] - earlier[1] for earlier, later in pairwise(heard))
    return f"had no answer for {length(silence)}" if silence > _LONGEST_SILENCE else None


def _describe(entry: Json, report: Report) -> None:
    step, seconds = entry["step"], entry["recovery_seconds"]
    parts = ["did not recover" if seconds is None else f"recovered in {length(seconds)}"]
    for load in entry["traffic"]:
        if not load["requests"]:
            report.not_covered.append(f"{load['name']} had no traffic during {step}: its Service came later.")
            continue
        parts.append(f"{load['name']} lost {load['lost']:,} of {counted(load['requests'], 'request')}")
        if not load["pods"]:
            report.not_covered.append(f"{step} started or stopped no pod behind {load['name']}.")
    report.covered.append(f"{step}: {'; '.join(parts)}.")
