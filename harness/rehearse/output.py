"""The files that --output keeps."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.errors import HarnessError
from harness.history import HistoryWriter, Record, open_history
from harness.rehearse.findings import Report
from harness.rehearse.formats import SUFFIXES, render
from harness.rehearse.simulation.view import is_own
from harness.terminal import progress


def prepare_output(directory: Path) -> None:
    """Fails before the rehearsal, where it can."""
    with _writing(directory):
        directory.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=directory).close()


def keep_output(report: Report, history: Path | None, directory: Path) -> None:
    """There is no history where nothing was played."""
    for form, suffix in SUFFIXES.items():
        with _writing(path := directory / f"report.{suffix}"):
            path.write_text(render(report, form), encoding="utf-8")
    if history:
        _keep_history(history, directory)
    progress(f"The report{', history and timeline are' if history else ' is'} in {directory}")


def _keep_history(source: Path, directory: Path) -> None:
    from harness.report.timeline import render_timeline

    history = open_history(source)
    with _writing(copy := directory / "history.jsonl"):
        writer, at = HistoryWriter(copy, history.about, started=history.started), 0.0
        for record in filter(_concerns_the_user, history):
            writer.append([record])
            at = record.at
        writer.finish(at)
    with _writing(page := directory / "timeline.html"):
        page.write_text(render_timeline(open_history(copy)), encoding="utf-8")


def _concerns_the_user(record: Record) -> bool:
    return not (record.is_object and is_own(record.body))


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise HarnessError(f"cannot write to {path}: {error.strerror}") from None
