"""What the runner says about this job, and what the action's steps hand to one another."""

import argparse
import hashlib
import json
import os
import shlex
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from harness.errors import HarnessError
from harness.kube.objects import dig


@dataclass(frozen=True)
class Change:
    base: str  # a commit
    head: str
    branch: str  # the base's
    number: int | None  # None in a merge queue, where there is nothing to comment on


def change() -> Change | None:
    event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    if request := event.get("pull_request"):
        base = request["base"]
        return Change(base["sha"], dig(request, "head", "sha"), base["ref"], request["number"])
    if group := event.get("merge_group"):
        return Change(
            group["base_sha"], group["head_sha"], group["base_ref"].removeprefix("refs/heads/"), None
        )
    return None


def words() -> list[str]:
    """The arguments of `kube-harness rehearse`."""
    try:
        given = shlex.split(os.environ["INPUT_REHEARSE"])
    except ValueError as error:
        raise HarnessError(f"the input `rehearse` is not quoted as in a shell: {error}") from None
    inputs = {name: os.environ.get(f"INPUT_{name.upper()}") for name in ("version", "profile")}
    return given + [f"--{name}={value}" for name, value in inputs.items() if value]


def option(name: str) -> list[str]:
    """Read without the settings, which the change may have broken."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument(f"--{name}", action="append", nargs="?", const="", default=[], dest="values")
    with suppress(HarnessError):  # the rehearsal reports it
        return list(parser.parse_known_args(words())[0].values)
    return []


def subject() -> str:
    """For the comment's heading: the environment, or else the paths."""
    with suppress(HarnessError):
        return " ".join(option("env") or takewhile(lambda word: not word.startswith("-"), words()))
    return ""


def key() -> str:
    """The same in every run of this rehearsal, and different in any other on the same pull request."""
    parts = [os.environ.get(name) for name in ("GITHUB_WORKFLOW", "GITHUB_JOB", "INPUT_ARTIFACT")]
    options = list(map(option, ("config", "values", "version", "cluster")))
    return hashlib.sha256(json.dumps([*parts, subject(), *options]).encode()).hexdigest()[:12]


def scratch() -> Path:
    """Outside the work tree, where a pull request could have put a link."""
    return Path(os.environ["RUNNER_TEMP"], f"kube-harness-{key()}")


def append(variable: str, text: str) -> None:
    """To one of the runner's files."""
    with Path(os.environ[variable]).open("a", encoding="utf-8") as file:
        file.write(f"{text}\n")
