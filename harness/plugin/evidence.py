"""What Allure is told: each test's area and promise, its timeline, and the evidence for a failure."""

from __future__ import annotations

from collections.abc import Generator
from typing import TYPE_CHECKING

import pytest

from harness.errors import HarnessError
from harness.plugin._promise import area_of, behaviours_of, headline_of, uses_harness
from harness.plugin._session import PROVISION
from harness.plugin.fixtures import CLUSTER
from harness.plugin.verdicts import COUNTS, FINDINGS

if TYPE_CHECKING:
    from harness.cluster import Cluster

_LOG_LINES = 200
_MOST_EVENTS = 2000
_LARGEST_HISTORY = 8 << 20  # the page is one file; a larger history stays on disk


def pytest_itemcollected(item: pytest.Item) -> None:
    if _reported(item):
        import allure

        area = area_of(item)
        item.add_marker(allure.feature(area))
        item.add_marker(allure.parent_suite(area))
        item.add_marker(allure.suite(item.path.stem.removeprefix("test_").replace("_", " ")))
        if ids := behaviours_of(item):
            item.add_marker(allure.label("behaviour", *ids))
            item.add_marker(allure.tag(*ids))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if not _reported(item):
        return report
    import allure

    if report.when == "setup":
        allure.dynamic.title(headline_of(item))
        if session := item.config.stash.get(PROVISION, None):
            allure.dynamic.parameter("cluster", session.describe())
    cluster = item.stash.get(CLUSTER, None)
    if cluster and (report.failed or (report.passed and report.when == "call")):
        _attach_verdict(item, cluster)
        if report.failed:
            _attach_evidence(cluster)
    return report


def _reported(item: pytest.Item) -> bool:
    return bool(getattr(item.config.option, "allure_report_dir", None)) and uses_harness(item)


def _attach_verdict(item: pytest.Item, cluster: Cluster) -> None:
    import allure

    from harness.checkers.core.counts import counts_table
    from harness.report.timeline import render_timeline

    findings = item.stash.get(FINDINGS, [])
    allure.attach(
        render_timeline(cluster.recorder.history(), findings=findings),
        "timeline",
        allure.attachment_type.HTML,
    )
    counts = "\n".join(counts_table(item.stash.get(COUNTS, ())))
    if findings or counts:
        _attach_text("checkers", "\n\n".join(filter(None, [*map(str, findings), counts])))


def _attach_evidence(cluster: Cluster) -> None:
    from harness.expect.failure import event_line
    from harness.history.kubelet_text import redact_log

    path = cluster.recorder.path
    events = [
        f"+{record.at:.1f}s  {event_line(record.body)}"
        for record in cluster.recorder.history()
        if record.kind == "Event" and record.type in ("added", "modified")
    ]
    _attach_text("events", "\n".join(events[-_MOST_EVENTS:]) or "none")
    fits = path.stat().st_size <= _LARGEST_HISTORY
    _attach_text(
        "history", path.read_text(encoding="utf-8") if fits else f"too large for the page: see {path}"
    )
    try:
        logs = cluster.running.logs(_LOG_LINES)
    except HarnessError as error:
        logs = {"components": str(error)}
    for component, text in logs.items():
        if text.strip() and not component.endswith("etcd"):
            _attach_text(f"log: {component}", redact_log(text) if component.endswith("kubelet") else text)


def _attach_text(name: str, text: str) -> None:
    import allure

    allure.attach(text, name, allure.attachment_type.TEXT)
