"""From a plan to a report."""

import copy
import tempfile
from pathlib import Path

from harness.errors import HarnessError
from harness.history import History, HistoryWriter, Record, open_history
from harness.rehearse.accepted import apply_accepted
from harness.rehearse.findings import Report
from harness.rehearse.formats import SUFFIXES, render
from harness.rehearse.nodes import parse_pool
from harness.rehearse.patching import Written, describe_patches
from harness.rehearse.plan import RehearsalPlan
from harness.rehearse.playing import open_stage
from harness.rehearse.reading import read_inputs
from harness.rehearse.scenario import Scenario
from harness.rehearse.simulation.view import is_own
from harness.rehearse.verification import verify_fixes
from harness.terminal import progress


def rehearse(plan: RehearsalPlan) -> Report:
    report = Report(steps=list(map(str, plan.steps)))
    list(map(parse_pool, plan.nodes))  # a bad one is refused before anything starts
    inputs = read_inputs(plan, report)
    if plan.output:
        _make_directory(plan.output)
    with open_stage(plan) as stage:

        def play(each: Written) -> Report:
            pools = list(map(parse_pool, each.nodes))
            played = each.inputs.with_stand_ins(own := copy.deepcopy(notes))
            return stage.play(Scenario(played.head, played.script, pools), own)

        written, notes = Written(inputs, plan.nodes), report
        report, history = play(written), stage.history
        apply_accepted(report, inputs.acceptances)
        if plan.verify_fixes:
            verify_fixes(report, written, play)
        describe_patches(report, written)
        if plan.output:
            _keep(report, open_history(history), plan.output)
    return report


def _make_directory(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path).close()
    except OSError as error:
        raise HarnessError(f"cannot write to {path}: {error.strerror}") from None


def _keep(report: Report, history: History, directory: Path) -> None:
    from harness.report.timeline import render_timeline

    for form, suffix in SUFFIXES.items():
        (directory / f"report.{suffix}").write_text(render(report, form), encoding="utf-8")
    writer, at = HistoryWriter(directory / "history.jsonl", history.about, started=history.started), 0.0
    for record in filter(_concerns_the_user, history):
        writer.append([record])
        at = record.at
    writer.finish(at)
    timeline = render_timeline(open_history(directory / "history.jsonl"))
    (directory / "timeline.html").write_text(timeline, encoding="utf-8")
    progress(f"The report, history and timeline are in {directory}")


def _concerns_the_user(record: Record) -> bool:
    return not (record.is_object and is_own(record.body))
