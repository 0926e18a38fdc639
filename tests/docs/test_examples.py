"""The manual's Python, and the rehearsal whose output it shows.

tests/plugin/test_plugin.py runs the test in write-a-test.md, and
tests/armada/test_live.py the walk-through in armada.md.
"""

import re
import subprocess
import sys
from importlib.util import find_spec

import pytest

from harness.clock import scaled
from harness.providers import controlplane, native
from tests.docs.manual import ROOT, blocks, each, words

RUN_ELSEWHERE = ("rehearse-live.md", "test-a-webhook.md", "write-a-test.md")
SHOP = (ROOT / "examples/shop/shop.yaml").read_text()


@each("example", blocks("python"))
def test_an_example_runs_as_a_module_and_uses_no_undefined_name(example):
    exec(compile(example.text, str(example), "exec"), {})

    ruff = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", "--select=F", "-"]
    linted = subprocess.run(ruff, input=example.text, capture_output=True, text=True)
    assert linted.returncode == 0, linted.stdout + linted.stderr


def steady(output):
    """Without what differs from run to run: line breaks, the node among equals, pods' names and times."""
    return re.sub(r"worker-\d|quorum-\S+|\+[\d.]+s", "ANY", " ".join(output.split()))


def check_transcripts(transcripts, folder):
    """They quote one failing command, with dots where its output is cut."""
    (command,) = {text.partition("\n")[0].removeprefix("$ kube-harness ") for text in transcripts}
    line = [sys.executable, "-m", "harness", *words(command)]
    if command.startswith("run "):  # the same, without the Allure page
        line[2:4] = ["pytest", ROOT / "suites/preemption"]

    result = subprocess.run(line, cwd=folder, capture_output=True, text=True, timeout=scaled(300))

    assert result.returncode == 1, result.stdout + result.stderr
    for text in transcripts:
        for part in text.partition("\n")[2].split("..."):
            assert steady(part) in steady(result.stdout)


def transcripts(command):
    pages = ("README.md", "read-a-failure.md")
    return [
        one.text
        for one in blocks("console")
        if one.page.name in pages and one.text.startswith(f"$ kube-harness {command} ")
    ]


@pytest.fixture
def control_plane():
    if obstacle := controlplane.obstacle():
        pytest.skip(f"the sim provider cannot run here: {obstacle}")


@pytest.mark.live
@pytest.mark.usefixtures("control_plane")
def test_the_rehearsal_fails_as_the_manual_shows(tmp_path):
    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        subprocess.run(["git", *identity, *arguments], cwd=tmp_path, check=True, capture_output=True)

    (tmp_path / "k8s").mkdir()
    base = SHOP.replace("minAvailable: 80%", "maxUnavailable: 1").replace("1500m", "1000m")
    (tmp_path / "k8s/shop.yaml").write_text(base)
    git("init")
    git("add", ".")
    git("commit", "--message=base")
    git("update-ref", "refs/remotes/origin/main", "HEAD")
    (tmp_path / "k8s/shop.yaml").write_text(SHOP)

    check_transcripts(transcripts("rehearse"), tmp_path)


@pytest.mark.slow
@pytest.mark.live
@pytest.mark.usefixtures("control_plane")
def test_the_test_fails_as_the_manual_shows(tmp_path):
    check_transcripts(transcripts("run"), tmp_path)

    assert "preemption:" not in (tmp_path / "reports/history/pre-19.jsonl").read_text()


@pytest.mark.live
def test_the_examples_that_need_a_cluster_do_as_the_manual_says(pytester):
    if find_spec("locust") is None:  # importing it would patch this process
        pytest.skip("needs the chaos extra")
    if obstacle := native.obstacle():
        pytest.skip(f"the native provider cannot run here: {obstacle}")
    examples = [one.text for one in blocks("python") if one.page.name not in RUN_ELSEWHERE]
    pytester.makepyfile(**{f"test_docs_{n}": text for n, text in enumerate(examples)})
    # The user's manifests: the shop, fixed as the rehearsal advises.
    fixed = SHOP.replace("minAvailable: 80%", "maxUnavailable: 1").replace('cpu: "5"', 'cpu: "10"')
    (pytester.mkdir("k8s") / "shop.yaml").write_text(fixed)

    result = pytester.runpytest_subprocess("--cluster-provider=native", "--cluster-strict")

    result.assert_outcomes(passed="".join(examples).count("def test_"))
