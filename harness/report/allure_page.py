"""Allure results as one HTML file that makes no outside request."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from harness.bundled import ALLURE_CATEGORIES
from harness.clock import scaled
from harness.errors import HarnessError
from harness.terminal import progress
from harness.tools import built_once, conda_prefix

RESULTS = "allure-results"

_ALLURE_VERSION = "3.18.0"
_NODE = "nodejs ==22.22.3"
_SECONDS = 300
# The browser enforces this, whatever a script in the page or in an attachment would like to load.
_POLICY = (
    '<meta http-equiv="Content-Security-Policy" '
    "content=\"default-src data: blob: 'unsafe-inline' 'unsafe-eval'; form-action 'none'\">"
)


def write_page(reports: Path) -> Path:
    """Turn `reports/allure-results` into `reports/allure/index.html`."""
    results = reports.absolute() / RESULTS
    if not any(results.glob("*-result.json")):
        raise HarnessError(f"{reports / RESULTS} holds no results; run `kube-harness run` first")
    shutil.copyfile(ALLURE_CATEGORIES, results / "categories.json")
    if not (overview := results / "environment.properties").exists():  # a team may have written its own
        overview.write_text(_subjects_of(results), encoding="utf-8")
    node = conda_prefix([_NODE]) / "bin"
    environment = os.environ | {"PATH": f"{node}{os.pathsep}{os.environ.get('PATH', '')}"}
    generator = built_once(f"allure-{_ALLURE_VERSION}", lambda target: _install(node, target, environment))
    # Away from the user's folder, since Allure runs any configuration script that it finds there.
    with tempfile.TemporaryDirectory(prefix="kube-harness-") as scratch:
        # Of Allure's styles, only this one lets its analytics be switched off.
        command = [node / "node", generator / "node_modules/allure/cli.js"]
        options = ["allure2", str(results), "--single-file", "--output", "page"]
        _run("Allure", [*command, *options], Path(scratch), environment | {"ALLURE_NO_ANALYTICS": "true"})
        html = Path(scratch, "page", "index.html").read_text(encoding="utf-8")
    page = reports / "allure" / "index.html"
    page.parent.mkdir(exist_ok=True)
    page.write_text(_confined(html), encoding="utf-8")
    return page


def _subjects_of(results: Path) -> str:
    """For the first page, which would otherwise not say that the nodes were simulated."""
    seen: dict[str, set[str]] = {}
    passes: Counter[str] = Counter()
    for path in results.glob("*-result.json"):
        try:
            result = json.loads(path.read_bytes())
        except ValueError:
            continue  # cut short by a kill
        # The label `subject` names a further parameter that says what the test was run against.
        subjects = [label["value"] for label in result.get("labels", ()) if label["name"] == "subject"]
        if result.get("status") == "passed":
            passes.update(label["value"] for label in result.get("labels", ()) if label["name"] == "shown_on")
        for parameter in result.get("parameters", ()):
            if parameter["name"] in ("cluster", *subjects):
                seen.setdefault(parameter["name"], set()).add(" ".join(parameter["value"].strip("'").split()))
    seen |= {f"passed.{shown_on}": {str(count)} for shown_on, count in passes.items()}
    return "".join(f"{name}={'; '.join(sorted(seen[name]))}\n" for name in sorted(seen))


def _confined(html: str) -> str:
    confined, heads = re.subn("<head>", f"<head>{_POLICY}", html, count=1)
    if not heads:
        raise HarnessError("Allure wrote a page with no <head>, so it cannot be kept from outside requests")
    return confined


def _install(node: Path, target: Path, environment: Mapping[str, str]) -> None:
    progress(f"Fetching Allure {_ALLURE_VERSION}")
    options = ["--prefix", str(target), "--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier"]
    _run("npm", [node / "npm", "install", *options, f"allure@{_ALLURE_VERSION}"], target, environment)


def _run(name: str, command: list[str | Path], directory: Path, environment: Mapping[str, str]) -> None:
    try:
        done = subprocess.run(
            command,
            cwd=directory,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=scaled(_SECONDS),
        )
    except subprocess.TimeoutExpired:
        raise HarnessError(f"{name} did not finish in {scaled(_SECONDS):g}s") from None
    if done.returncode:
        ending = (done.stdout + done.stderr).strip().splitlines()[-8:]
        raise HarnessError("\n  ".join([f"{name} exited with {done.returncode}:", *ending]))
