import subprocess
import sys
import threading
from pathlib import Path

import pytest

from harness.errors import HarnessError
from harness.tools import built_once, cache_directory, fingerprint


def write(text):
    return lambda directory: (directory / "file").write_text(text)


def test_the_variable_outranks_xdg_which_outranks_home(monkeypatch):
    monkeypatch.setenv("HOME", "/home/ada")
    monkeypatch.setenv("XDG_CACHE_HOME", "/xdg")
    monkeypatch.setenv("KUBE_HARNESS_CACHE", "/chosen")
    assert cache_directory() == Path("/chosen/v1")
    monkeypatch.delenv("KUBE_HARNESS_CACHE")
    assert cache_directory() == Path("/xdg/kube-harness/v1")
    monkeypatch.setenv("XDG_CACHE_HOME", "relative")
    assert cache_directory() == Path("/home/ada/.cache/kube-harness/v1")


def test_an_entry_is_built_once():
    built_once("group/entry", write("first"))
    assert (built_once("group/entry", write("second")) / "file").read_text() == "first"


def test_entries_of_the_first_layout_are_still_found(cache):
    (cache / "v1" / "images/sample-e5a01fee14e0").mkdir(parents=True)
    built_once(f"images/sample-{fingerprint('a', b'b')}", lambda _: pytest.fail("built again"))


def test_inputs_cannot_run_together_in_a_fingerprint():
    assert fingerprint("ab", "c") != fingerprint("a", "bc")


def test_a_second_run_waits_for_the_first_and_uses_its_entry(monkeypatch):
    waiting = threading.Event()
    monkeypatch.setattr("harness.tools.cache.progress", lambda _: waiting.set())
    second = threading.Thread(target=built_once, args=("entry", write("second")))

    def build(directory):
        second.start()
        assert waiting.wait(20)
        write("first")(directory)

    entry = built_once("entry", build)
    second.join()
    assert (entry / "file").read_text() == "first"


def test_an_interrupted_build_leaves_nothing():
    def build(directory):
        write("half")(directory)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        built_once("entry", build)
    assert [path.name for path in cache_directory().iterdir()] == [".entry.lock"]


def test_a_killed_build_is_started_afresh():
    killed = (
        "import os; from harness.tools import built_once;"
        "built_once('entry', lambda d: ((d / 'half').touch(), os.kill(os.getpid(), 9)))"
    )
    assert subprocess.run([sys.executable, "-c", killed]).returncode == -9
    assert [path.name for path in built_once("entry", write("whole")).iterdir()] == ["file"]


def test_a_cache_that_cannot_be_written_names_the_fix(cache, monkeypatch):
    (cache / "file").touch()
    monkeypatch.setenv("KUBE_HARNESS_CACHE", str(cache / "file"))
    with pytest.raises(HarnessError, match="Set KUBE_HARNESS_CACHE"):
        built_once("entry", write("never"))
