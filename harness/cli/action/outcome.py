"""What the comment is to say. The step that rehearses has no token, so it leaves this for the next."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from harness.cli.action import job
from harness.errors import HarnessError, Inconclusive, SetupFailed
from harness.rehearse.findings import Report
from harness.rehearse.formats.annotations import annotation
from harness.rehearse.formats.markdown import as_markdown, plain
from harness.verdict import Verdict

_LIMIT = 64_000  # GitHub takes 65,536 characters, and the marker and the footer need room


class Outcome(NamedTuple):
    markdown: str
    is_news: bool


def record(report: Report) -> None:
    notable = report.warnings or report.fixed or report.added_acceptances or report.change_has_gaps
    is_news = report.verdict != Verdict.PASSED or bool(notable)
    _write(Outcome(as_markdown(report, title=_title(), limit=_LIMIT), is_news))


@contextmanager
def recording_errors() -> Iterator[None]:
    """So that an earlier run's comment never stands for one that failed, crashed or was killed."""
    _write(_failure("It did not finish. See the job's log."))
    try:
        yield
    except (HarnessError, SetupFailed, Inconclusive) as error:
        _write(_failure(str(error)))
        print(annotation("error", str(error), title="Rehearsal"))
        raise


def read() -> Outcome:
    return Outcome(*json.loads((job.scratch() / "outcome.json").read_bytes()))


def _write(outcome: Outcome) -> None:
    job.scratch().mkdir(parents=True, exist_ok=True)
    (job.scratch() / "outcome.json").write_text(json.dumps(outcome))


def _failure(message: str) -> Outcome:
    return Outcome(f"## {plain(_title())}: No verdict\n\n{plain(message)}", is_news=True)


def _title() -> str:
    return f"Rehearsal of {job.subject()}" if job.subject() else "Rehearsal"
