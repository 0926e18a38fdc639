import os
import socket
import subprocess
from pathlib import Path

import pytest

from harness.errors import HarnessError
from harness.rehearse.findings import Report
from harness.rehearse.plan import parse_plan
from harness.rehearse.reading import read_inputs


class Repository:
    """A git repository, which is the working directory."""

    def __init__(self, root):
        self.root = root
        self.git("init", "--initial-branch=main")

    def git(self, *words):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        return subprocess.run(["git", *identity, *words], check=True, capture_output=True, text=True).stdout

    def write(self, files):
        """A Path makes a link, and None removes the file."""
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)
            if isinstance(content, Path):
                path.symlink_to(content)
            elif content is not None:
                path.write_bytes(content.encode() if isinstance(content, str) else content)
        return self

    def commit(self, files):
        self.write(files).git("add", "--all")
        self.git("commit", "--allow-empty", "--message=change")
        return self

    def propose(self, base, change):
        self.commit(base).git("switch", "--create", "change")
        return self.commit(change)

    def read(self, words=""):
        self.report = Report()
        return read_inputs(parse_plan(words.split()), self.report)

    def refusal(self, words=""):
        with pytest.raises(HarnessError) as raised:
            self.read(words)
        return str(raised.value)


@pytest.fixture
def repo(tmp_path, monkeypatch):
    (tmp_path / "repo").mkdir()
    monkeypatch.chdir(tmp_path / "repo")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    return Repository(tmp_path / "repo")


@pytest.fixture
def address():
    """Of a server of our own, to which nothing may connect."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
