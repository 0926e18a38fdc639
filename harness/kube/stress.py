"""What a stress pod can be told to do: `pod("hog", does=[hold_memory("60Mi")])`.

An action is a tuple of arguments for the stress image, so two of them can be added together. Those that
consume something run in the order given, and each states the most that it will take.

Its log says `started` once the signal handlers are in place, `done ACTION` or `failed ACTION` after each
action, `stopping` at SIGTERM, and `saved N` or `resumed from N` for a checkpoint.
"""

import math
from collections.abc import Iterable
from typing import Any

from harness.errors import HarnessError
from harness.kube.quantity import parse_quantity

STRESS_IMAGE = "kube-harness.test/stress:1"
SCRATCH = "/scratch"  # in the container's writable layer, unless a volume is mounted there

Action = tuple[str, ...]

_READINESS_PORT = 8099
_LARGEST_BUFFER = 2**30  # one read returns less than 2 GiB


def hold_memory(amount: str | int, *, seconds: float | None = None) -> Action:
    """Take this much memory at once, and keep it for `seconds` or for good."""
    whole, rest = divmod(_bytes(amount), _LARGEST_BUFFER)
    buffers = [_LARGEST_BUFFER] * whole + ([rest] if rest else [])
    return tuple(word for size in buffers for word in _action("hold-memory", size, _or_never(seconds)))


def grow_memory(to: str | int, *, seconds: float = 10, steps: int = 10) -> Action:
    """Reach this much memory in equal steps, and keep it."""
    if not 1 <= steps <= 100:
        raise HarnessError(f"grow_memory takes 1 to 100 steps, not {steps}")
    return _action("grow-memory", math.ceil(_bytes(to) / steps), steps, seconds / steps)


def fill_disk(amount: str | int, *, directory: str = SCRATCH) -> Action:
    """Make one file of this size. If it does not fit, the container logs that and lives on."""
    return _action("fill-disk", _bytes(amount), directory)


def fill_inodes(count: int, *, directory: str = SCRATCH) -> Action:
    """Make this many empty files."""
    return _action("fill-inodes", count, directory)


def spawn_processes(count: int) -> Action:
    """Start this many sleeping processes."""
    return _action("spawn-processes", count)


def burn_cpu(*, cores: int = 1, seconds: int = 60) -> Action:
    """Keep this many cores busy for a time."""
    return _action("burn-cpu", cores, max(seconds, 1))  # to `timeout`, 0 means for ever


def pause(seconds: float) -> Action:
    """Hold back the actions after this one."""
    return _action("pause", seconds)


def show(path: str) -> Action:
    """Copy a file of the container's to its log."""
    return _action("show", path)


def serve_http(*, port: int = 8080, shutdown_delay: float = 0) -> Action:
    """Answer `GET /` with 200, and go on doing so for `shutdown_delay` seconds after SIGTERM."""
    return _action("serve-http", port) + (trap_sigterm(delay=shutdown_delay) if shutdown_delay else ())


def fail_readiness(*, after: float = 0) -> Action:
    """Never be Ready, or be Ready only for the first `after` seconds."""
    return _action("ready-between", 0, after)


def ready_after(seconds: float) -> Action:
    """Become Ready only after a time, as a slow starter does."""
    return _action("ready-between", seconds, "inf")


def trap_sigterm(*, delay: float = 0, exit_code: int = 0) -> Action:
    """On SIGTERM, take `delay` seconds and then exit. Without this a container exits at once, with 143."""
    return _action("trap-sigterm", delay, exit_code)


def ignore_sigterm() -> Action:
    """Run on until killed."""
    return _action("ignore-sigterm")


def exit_after(seconds: float, *, code: int = 0) -> Action:
    """Exit this long after the container started."""
    return _action("exit-after", seconds, code)


def work(seconds: int, *, checkpoint: str) -> Action:
    """Exit with 0 after this many seconds of work in all. SIGTERM saves the seconds done in `checkpoint`, and
    the next container resumes from them.

    SIGTERM saves the count there, after any `trap_sigterm` delay. The log and the termination message
    say `saved 12` and `resumed from 12`.
    """
    return _action("work", seconds, checkpoint)


def container_fields(actions: Iterable[Action]) -> dict[str, Any]:
    """A container's `args`, and a readiness probe only if one of the actions calls for it."""
    words = [word for action in actions for word in action]
    fields: dict[str, Any] = {"args": words} if words else {}
    ports = [int(word.split(":")[1]) for word in words if word.startswith("serve-http:")]
    if ports:
        fields["ports"] = [{"containerPort": port} for port in ports]
    if any(word.startswith("ready-between:") for word in words):
        ports = [_READINESS_PORT]
    if ports:
        probe = {"periodSeconds": 1, "timeoutSeconds": 5, "failureThreshold": 1}
        fields["readinessProbe"] = {"tcpSocket": {"port": ports[0]}, **probe}
    return fields


def _action(name: str, *values: str | float) -> Action:
    return (":".join([name, *(_word(name, value) for value in values)]),)


def _word(name: str, value: str | float) -> str:
    if isinstance(value, str):
        if not value or ":" in value:
            raise HarnessError(f"{name} needs a path with no colon in it, not {value!r}")
        return value
    if not 0 <= value < math.inf:
        raise HarnessError(f"{name} needs a finite number that is not negative, not {value}")
    return f"{value:.3f}".rstrip("0").rstrip(".")


def _or_never(seconds: float | None) -> str | float:
    return "inf" if seconds is None else seconds


def _bytes(amount: str | int) -> int:
    size = int(parse_quantity(amount))
    if size <= 0:
        raise HarnessError(f"an amount must be above zero, such as 64Mi, not {amount!r}")
    return size
