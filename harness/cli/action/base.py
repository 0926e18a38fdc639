"""Make the base of a pull request available in the clone that actions/checkout left."""

import base64
import os
import subprocess

from harness.cli.action import job, outcome
from harness.errors import HarnessError


def main() -> int:
    with outcome.recording_errors():
        change = job.change()
        if change and not (job.option("base") or job.option("base-ref")):
            name = f"base/{change.branch}"
            _git("update-ref", f"refs/{name}", _base_of(change))
            job.append("GITHUB_OUTPUT", f"ref={name}")
    return 0


def _base_of(change: job.Change) -> str:
    head = _git("rev-parse", "HEAD")
    # Unlike `git log`, this names the parents that a shallow clone lacks.
    header = _git("cat-file", "commit", head).partition("\n\n")[0]
    parents = [line.split()[1] for line in header.split("\n") if line.startswith("parent ")]
    if parents[1:] == [change.head]:  # GitHub's trial merge, whose first parent may be newer than the event's
        if not _holds("merge-base", parents[0], head):
            _fetch("--depth=2", head)
        return parents[0]
    # GitHub's other commit is the base, which compared with itself would always pass.
    misplaced = HarnessError(
        f"the checkout does not hold the pull request's commit {change.head[:7]}; use the event "
        "`pull_request`, and actions/checkout with no `ref`"
    )
    if head == change.base != change.head:
        raise misplaced
    if _git("rev-parse", "--is-shallow-repository") == "true":
        _fetch("--unshallow", change.base, change.head)
    elif not _holds("merge-base", change.base, head):
        _fetch(change.base)
    if not _holds("merge-base", "--is-ancestor", change.head, head):
        raise misplaced
    trial = os.environ.get("GITHUB_SHA", "")  # an earlier step may have committed on top of the trial merge
    if _holds("merge-base", "--is-ancestor", trial, head):
        first, *rest = _git("rev-parse", f"{trial}^@").split() or [""]
        if rest == [change.head]:
            return first
    return change.base


def _fetch(*words: str) -> None:
    """The token goes in the environment, so it reaches neither a command line nor .git/config."""
    options, commits = [w for w in words if w[0] == "-"], [w for w in words if w[0] != "-"]
    variables = {"GIT_TERMINAL_PROMPT": "0"}
    if token := os.environ.get("INPUT_TOKEN"):
        key = f"http.{os.environ['GITHUB_SERVER_URL']}/.extraheader"
        header = f"Authorization: basic {base64.b64encode(f'x-access-token:{token}'.encode()).decode()}"
        # The empty value drops the header that actions/checkout may have stored. GitHub refuses two.
        variables |= {"GIT_CONFIG_COUNT": "2", "GIT_CONFIG_KEY_0": key, "GIT_CONFIG_VALUE_0": ""}
        variables |= {"GIT_CONFIG_KEY_1": key, "GIT_CONFIG_VALUE_1": header}
    try:
        _git(
            "fetch",
            "--quiet",
            "--no-tags",
            "--no-recurse-submodules",
            *options,
            "origin",
            *commits,
            **variables,
        )
    except HarnessError as error:
        raise HarnessError(
            f"cannot fetch the base; give actions/checkout `fetch-depth: 0`. {error}"
        ) from None


def _holds(*words: str) -> bool:
    try:
        _git(*words)
    except HarnessError:
        return False
    return True


def _git(*words: str, **variables: str) -> str:
    try:
        done = subprocess.run(["git", *words], env=os.environ | variables, capture_output=True)
    except FileNotFoundError:
        raise HarnessError("the action needs git on PATH") from None
    if done.returncode:
        raise HarnessError(f"git {words[0]}: {os.fsdecode(done.stderr).strip()}")
    return os.fsdecode(done.stdout).strip()
