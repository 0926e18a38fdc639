"""The manual's Python, and the rehearsal whose output it shows.

tests/plugin/test_plugin.py runs the tests in the README and in write-a-test.md, and
tests/armada/test_live.py the walk-through in armada.md.
"""

import re
import subprocess
import sys
from importlib.util import find_spec

import pytest

from harness.clock import scaled
from harness.providers import native
from tests.docs.manual import ROOT, block, blocks, each, words

RUN_ELSEWHERE = ("README.md", "write-a-test.md")


@each("example", blocks("python"))
def test_an_example_runs_as_a_module_and_uses_no_undefined_name(example):
    exec(compile(example.text, str(example), "exec"), {})

    ruff = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", "--select=F", "-"]
    linted = subprocess.run(ruff, input=example.text, capture_output=True, text=True)
    assert linted.returncode == 0, linted.stdout + linted.stderr


def wherever_placed(report):
    """The scheduler chooses among equal nodes at random, and their names move the line breaks."""
    return re.sub(r"worker-\d((,| and) worker-\d)*", "NODES", " ".join(report.split()))


@pytest.mark.live
def test_the_examples_that_need_a_cluster_do_as_the_manual_says(pytester):
    if find_spec("locust") is None:  # importing it would patch this process
        pytest.skip("needs the chaos extra")
    if obstacle := native.obstacle():
        pytest.skip(f"the native provider cannot run here: {obstacle}")
    command, shown = block("rehearse.md", "console").removeprefix("$ kube-harness ").split("\n", 1)
    line = [sys.executable, "-m", "harness", *words(command)]

    rehearsal = subprocess.run(line, cwd=ROOT, capture_output=True, text=True, timeout=scaled(300))

    assert rehearsal.returncode == 1, rehearsal.stderr
    assert wherever_placed(rehearsal.stdout) == wherever_placed(shown)

    examples = [one.text for one in blocks("python") if one.page.name not in RUN_ELSEWHERE]
    pytester.makepyfile(**{f"test_docs_{n}": text for n, text in enumerate(examples)})
    # The user's manifests: the shop, fixed as the rehearsal advises.
    shop = (ROOT / "examples/shop/shop.yaml").read_text()
    fixed = shop.replace("minAvailable: 80%", "maxUnavailable: 1").replace('cpu: "5"', 'cpu: "10"')
    (pytester.mkdir("k8s") / "shop.yaml").write_text(fixed)

    result = pytester.runpytest_subprocess("--cluster-provider=native", "--cluster-strict")

    result.assert_outcomes(passed="".join(examples).count("def test_"))


def test_the_readme_quotes_that_rehearsal():
    whole = block("rehearse.md", "console")

    assert [part for part in block("README.md", "console").split("...\n") if part not in whole] == []
