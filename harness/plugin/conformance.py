"""Gathering the conformance report of the bundled suites, from one process or from xdist's workers."""

from __future__ import annotations

import os
import shlex
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from harness.bundled import SUITES
from harness.plugin._promise import behaviours_of, skip_reason
from harness.plugin._session import PROVISION, reports_directory
from harness.plugin._spellings import changed_options
from harness.plugin._subjects import STAND_IN
from harness.plugin.fixtures import CLUSTER

_KEY = "kube_harness_conformance"  # what travels on a report, or from a worker, as plain data
_UNSELECTED, _UNFINISHED = "it was not selected", "the run ended before it did"
# Any other option's value may hold a credential, or name an account.
_SHOWN = ("cluster_node_image", "cluster_profile", "cluster_stress_image", "layouts", "layout_seed")
_RESTATED = ("behaviour", "cluster_keep", "cluster_provider", "cluster_reports", "cluster_version")


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(Gathering(config), "kube-harness-conformance")


class Gathering:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._names: dict[pytest.Item, str] = {}
        self._collected: dict[str, dict[str, Any]] = {}  # by name, as each would be reported with no outcome
        self._settled: dict[str, dict[str, Any]] = {}
        self._cluster: dict[str, Any] = {}
        self._adaptations: set[str] = set()
        self._written = ""

    @pytest.hookimpl(wrapper=True)
    def pytest_pycollect_makeitem(self, collector: pytest.Collector) -> Generator[None, Any, Any]:
        """This sees the tests that `file::test` or --last-failed drops without deselecting them."""
        made = yield
        if isinstance(made, list) and (path := collector.path.resolve()).is_relative_to(SUITES.resolve()):
            for item in made:
                if item.get_closest_marker("conformance"):
                    name = self._names[item] = f"{path.relative_to(SUITES.resolve())}::{item.name}"
                    facts = {"behaviours": behaviours_of(item), "outcome": "notRun", "reason": _UNSELECTED}
                    self._collected[name] = facts
        return made

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        selected = [self._names[item] for item in session.items if item in self._names]
        for name in selected:
            self._collected[name]["reason"] = _UNFINISHED
        if (selected or (self._names and not session.items)) and not self._config.option.collectonly:
            self._path.unlink(missing_ok=True)  # an old report must not pass for this run's

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if item in self._names:
            cluster = item.stash.get(CLUSTER, None)
            vars(report)[_KEY] = {
                "name": self._names[item],
                "cluster": self._describe_cluster(),
                "adaptations": sorted(cluster.adaptations) if cluster else [],
            }
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if not (facts := getattr(report, _KEY, None)):
            return
        self._cluster = self._cluster or facts["cluster"]
        self._adaptations.update(facts["adaptations"])
        properties = dict(report.user_properties)
        verdict = properties.get("verdict") or ("broken" if report.failed else None)
        if verdict == "passed" and report.when != "teardown":  # its worker may yet die
            return
        # Only a pass gives way, to another run of the same test.
        if verdict and self._settled.get(facts["name"], {}).get("outcome", "passed") == "passed":
            # A failure's text is left to the Allure page, since it may quote anything that the cluster said.
            reason = skip_reason(report) if verdict == "skipped" else None
            stand_in = properties.get("shown_on") == STAND_IN
            self._settled[facts["name"]] = {"outcome": verdict, "reason": reason, "stand_in": stand_in}

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: object) -> None:
        self._collected |= getattr(node, "workeroutput", {}).get(_KEY, {})

    def pytest_sessionfinish(self) -> None:
        if hasattr(self._config, "workeroutput"):
            self._config.workeroutput[_KEY] = self._collected
        elif self._cluster and self._collected:
            from harness.report.conformance import compile_report, write_report

            tests = {name: facts | self._settled.get(name, {}) for name, facts in self._collected.items()}
            files = _conformance_files()
            cluster = self._cluster | {"adaptations": sorted(self._adaptations)}
            report = compile_report(cluster, tests, files, self._command(tests, files))
            write_report(report, self._path)
            self._written = f"conformance report: {os.path.relpath(self._path)} ({report.result})"

    @pytest.hookimpl(wrapper=True)  # below the table of areas
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> Generator[None]:
        yield
        if self._written:
            terminalreporter.write_line(self._written)

    @property
    def _path(self) -> Path:
        return reports_directory(self._config) / "conformance.yaml"

    def _describe_cluster(self) -> dict[str, Any]:
        if not (session := self._config.stash.get(PROVISION, None)):
            return {}
        running = session.running
        return {
            "provider": running.provider,
            "version": session.git_version,
            "simulated": running.simulated,
            "profile": running.profile and running.profile.name,
        }

    def _command(self, tests: dict[str, dict[str, Any]], files: list[str]) -> str:
        from harness.model.versions import minor_version

        given = {
            name: value for name, value in changed_options(self._config).items() if name not in _RESTATED
        }
        words = ["kube-harness", "run", f"--cluster-provider={self._cluster['provider']}"]
        if self._cluster["provider"] != "existing" and "cluster_binaries" not in given:
            words.append(f"--cluster-version={minor_version(self._cluster['version'])}")
        for name, value in given.items():
            shown = value if name in _SHOWN else name.rpartition("_")[2].upper()
            words.append(f"--{name.replace('_', '-')}" + ("" if value is True else f"={shown}"))
        chosen = {name: facts for name, facts in tests.items() if facts["reason"] != _UNSELECTED}
        if len(chosen) < len(tests) or set(files) - {name.partition("::")[0] for name in tests}:
            if all(facts["behaviours"] for facts in chosen.values()):
                behaviours = sorted({each for facts in chosen.values() for each in facts["behaviours"]})
                words.append(f"--behaviour={','.join(behaviours)}")
            else:
                functions = sorted({name.partition("::")[2].partition("[")[0] for name in chosen})
                words += ["-k", " or ".join(functions)]
        return shlex.join(words)


def _conformance_files() -> list[str]:
    """A path on the command line, --ignore or a failed import leaves a file's tests unknown to pytest."""
    files = (path for path in SUITES.rglob("test_*.py") if b"mark.conformance" in path.read_bytes())
    return [str(path.relative_to(SUITES)) for path in files]
