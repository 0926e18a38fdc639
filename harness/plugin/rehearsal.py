"""The `rehearse` fixture."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TYPE_CHECKING

import pytest

from harness.errors import Inconclusive

if TYPE_CHECKING:
    from harness.rehearse.findings import Report


@pytest.fixture(scope="session")
def rehearse() -> Callable[..., Report]:
    """`rehearse("k8s/", "--drain", "all")` takes the words of the command, and gives its report with its
    `findings`. A cluster that does not settle makes the test inconclusive.
    """

    def run(*words: str | os.PathLike[str]) -> Report:
        from harness.rehearse.formats import render
        from harness.rehearse.plan import parse_plan
        from harness.rehearse.run import rehearse

        plan = parse_plan([os.fspath(word) for word in words])
        report = rehearse(plan)
        print(render(report, plan.format))  # pytest shows it if the test fails
        if report.unsettled:
            raise Inconclusive(report.unsettled)
        return report

    return run
