"""Making the nodes with `kind create cluster`, giving up once a component keeps dying, and removing them."""

import fcntl
import json
import os
import re
import signal
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

from harness.errors import HarnessError
from harness.kube.objects import Json
from harness.polling import UNHURRIED, Pace, wait_until
from harness.providers.kind import images, scripts
from harness.providers.kind.engine import Engine
from harness.providers.registry import Home, try_lock
from harness.providers.signals import uninterrupted
from harness.terminal import progress

_LOG = "kind.log"
_PACE = Pace(600, 0, 0)  # the pause is the wait for the process
_PULL_PACE = Pace(images.TRANSFER_SECONDS, 0, 0)
_AFTER_THE_PULL = b"Preparing nodes"  # said before the first container is made
_LOOK_SECONDS = 4
_LAST_LINES = 15
_STEP = re.compile(r"^ • ([-A-Za-z ]*[A-Za-z])", re.MULTILINE)


def create(program: str, engine: Engine, cluster: str, configuration: Json, home: Home) -> None:
    command = [
        *(program, "create", "cluster"),
        *("--name", cluster, "--config", str(home.write("kind.json", json.dumps(configuration)))),
        # --retain leaves the logs to read. The caller removes the nodes.
        *("--kubeconfig", str(home.path / "kubeconfig"), "--retain"),
    ]
    log = home.write(_LOG, "")

    def abandon() -> None:
        with uninterrupted():
            if kind.poll() is None:
                _end_if_pulling(kind, log)
            remove_nodes(engine, cluster, home)
            kind.wait()

    with ExitStack() as on_error:
        with uninterrupted(), log.open("w") as output:  # or a signal could leave kind running, unknown to us
            fcntl.flock(output, fcntl.LOCK_EX)  # inherited, so it is held for as long as kind lives
            kind = subprocess.Popen(
                command,
                env=engine.environment(),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
            on_error.callback(abandon)
        _follow(kind, log, engine, cluster)
        on_error.pop_all()
    if kind.returncode:
        advice = f"\n{images.WITHOUT_A_REGISTRY}" if b"failed to pull image" in log.read_bytes() else ""
        raise HarnessError(f"kind could not create the cluster:\n{_indented(_complaint(log))}{advice}")


def remove_nodes(engine: Engine, cluster: str, home: Home) -> None:
    """Remove nodes until none is left and kind, which gives up once they vanish, can make no more.

    Killing kind would not do: the engine finishes making a container even when its client has died.
    """

    def all_gone() -> bool:
        with (home.path / _LOG).open("a") as log:
            kind_has_ended = try_lock(log)
        if containers := engine.containers_of(cluster):
            engine.attempt("rm", "--force", "--volumes", *containers)
        return kind_has_ended and not containers

    wait_until(all_gone, f"{engine.program} to remove the containers of {cluster}", pace=UNHURRIED)


def refuse_if_crashing(engine: Engine, cluster: str) -> None:
    for container in engine.containers_of(cluster):
        try:
            component, _, log = engine.shell(container, scripts.CRASHING).partition("\n")
        except HarnessError:
            continue  # not booted yet, or a load balancer
        if component:
            raise HarnessError(
                f"{component} keeps dying on {container.removeprefix(f'{cluster}-')}. Its log ends:\n"
                + _indented(log.splitlines()[-_LAST_LINES:])
            )


def _follow(kind: subprocess.Popen[bytes], log: Path, engine: Engine, cluster: str) -> None:
    told: list[str] = []

    def has_ended() -> bool:
        with suppress(subprocess.TimeoutExpired):
            kind.wait(_LOOK_SECONDS)
            return True
        for step in _STEP.findall(log.read_text(errors="replace"))[len(told) :]:
            progress(f"  kind: {step}")
            told.append(step)
        refuse_if_crashing(engine, cluster)
        return False

    def evidence() -> str:
        return f":\n{_indented(_complaint(log))}"

    def has_pulled() -> bool:
        return _AFTER_THE_PULL in log.read_bytes() or has_ended()

    wait_until(has_pulled, "kind to pull the node image", evidence=evidence, pace=_PULL_PACE)
    wait_until(has_ended, "kind to finish", evidence=evidence, pace=_PACE)


def _end_if_pulling(kind: subprocess.Popen[bytes], log: Path) -> None:
    """A pull could go on for minutes. kind is held still, so that it makes no node while we look."""
    with suppress(ProcessLookupError, PermissionError):  # it has ended
        os.killpg(kind.pid, signal.SIGSTOP)
        os.killpg(kind.pid, signal.SIGCONT if _AFTER_THE_PULL in log.read_bytes() else signal.SIGKILL)


def _complaint(log: Path) -> list[str]:
    """kind's error and the end of kubeadm's output, without kubeadm's tracing and stack."""
    text = log.read_text(errors="replace")
    noise = re.compile(r"[IW]\d{4} |\t|\s*$|(k8s\.io|github\.com)/|(main|runtime)\.")
    lines = [line for line in text[max(text.find("ERROR:"), 0) :].splitlines() if not noise.match(line)]
    return lines[:1] + lines[1:][-_LAST_LINES:]


def _indented(lines: list[str]) -> str:
    return "\n".join(f"  {line[:400]}" for line in lines)
