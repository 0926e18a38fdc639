"""The harness as others get it: installed in a fresh environment, and used far from this checkout."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

CHECKOUT = Path(__file__).parents[2]
SELECTION = ["--behaviour", "PRE-1,QUO-4"]
THEIR_TEST = """\
from harness import HIGH, LOW, pod, preempted, running


def test_checkout_displaces_batch(cluster, namespace, expect):
    node = cluster.node(slots=1)
    batch = namespace.start(pod("batch", priority=LOW, slots=1, on=node))
    checkout = namespace.create(pod("checkout", priority=HIGH, slots=1, on=node))

    expect.eventually(running(checkout))
    expect.eventually(preempted(batch, by=checkout))
"""


def run(*command, cwd, **variables):
    inherited = {
        name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "VIRTUAL_ENV")
    }
    result = subprocess.run(command, cwd=cwd, env=inherited | variables, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git repository of the checkout, as it is now."""
    copy = tmp_path_factory.mktemp("repository")
    for name in run(
        "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=CHECKOUT
    ).split("\0"):
        if (CHECKOUT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, copy / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init"], ["add", "--all"], ["commit", "--no-gpg-sign", "--message=All"]):
        run(*git, *step, cwd=copy)
    return copy


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    directory = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--outdir", directory, cwd=repository)  # by way of the sdist
    return next(directory.glob("*.whl"))


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, repository, tmp_path_factory):
    """The bin directory of a fresh environment."""
    source = request.getfixturevalue("wheel") if request.param == "wheel" else f"git+{repository.as_uri()}"
    environment = tmp_path_factory.mktemp(request.param)
    run(sys.executable, "-m", "venv", environment, cwd=environment)
    run(environment / "bin/pip", "install", "--no-compile", source, cwd=environment)
    return environment / "bin"


def test_the_wheel_carries_every_file_and_only_one_package(wheel, repository):
    names = set(zipfile.ZipFile(wheel).namelist())
    own = run("git", "ls-files", "harness", cwd=repository).split()
    bundled = run("git", "ls-files", "suites", "clusters", cwd=repository).split()

    assert {name.split("/")[0] for name in names if ".dist-info/" not in name} == {"harness"}
    assert {*own, *(f"harness/_bundled/{name}" for name in bundled)} - names == set()


@pytest.mark.live
def test_the_bundled_suites_run(installed, tmp_path):
    output = run(
        installed / "kube-harness", "run", "-m", "conformance", *SELECTION, "--cluster-strict", cwd=tmp_path
    )

    assert " passed" in output
    assert "already imported" not in output
    assert list((tmp_path / "reports/history").glob("pre-1*.jsonl"))


@pytest.mark.live
def test_another_projects_test_gets_the_fixtures(installed, tmp_path):
    (tmp_path / "test_theirs.py").write_text(THEIR_TEST)

    assert "1 passed" in run(installed / "pytest", cwd=tmp_path)


@pytest.mark.live
def test_the_actions_script_leaves_a_report_and_a_summary(repository, tmp_path):
    (tmp_path / "test_theirs.py").write_text(THEIR_TEST)
    run(
        repository / ".github/action/run.sh",
        cwd=tmp_path,
        PYTHON=sys.executable,
        RUNNER_TEMP=str(tmp_path / "runner"),
        GITHUB_ACTION_PATH=str(repository),
        GITHUB_STEP_SUMMARY=str(tmp_path / "summary.md"),
        INPUT_PROVIDER="sim",
        INPUT_VERSION="1.34",
        INPUT_PROFILE="",
        INPUT_TESTS="test_theirs.py",
        INPUT_ARGUMENTS="-k 'checkout and batch'",
    )

    assert "1 of 1 tests passed" in (tmp_path / "summary.md").read_text()
    assert (tmp_path / "reports/allure/index.html").is_file()
