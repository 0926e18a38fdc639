"""What a container declares that it will do, read from the stress image's arguments."""

import math
from dataclasses import dataclass, replace

from harness.kube.objects import Json

KILLED = 137
TERMINATED = 143


@dataclass(frozen=True)
class Script:
    """Times are seconds. By default a container is Ready at once, runs for ever and obeys SIGTERM."""

    ready_from: float = 0
    ready_until: float = math.inf
    lifetime: float = math.inf
    exit_code: int = 0
    stop_delay: float = 0
    stop_code: int = TERMINATED


def script_of(container: Json) -> Script:
    """Actions that use memory, disk or a network mean nothing here, and neither do malformed ones."""
    script = Script()
    for word in container.get("args") or ():
        try:
            script = _with_action(script, word.split(":"))
        except ValueError:
            continue
    return script


def _with_action(script: Script, action: list[str]) -> Script:
    match action:
        case ["exit-after", seconds, code]:
            return replace(script, lifetime=_seconds(seconds), exit_code=int(code) % 256)
        case ["work", seconds, _checkpoint]:
            return replace(script, lifetime=_seconds(seconds))
        case ["trap-sigterm", seconds, code]:
            return replace(script, stop_delay=_seconds(seconds), stop_code=int(code) % 256)
        case ["ignore-sigterm"]:
            return replace(script, stop_delay=math.inf)
        case ["ready-between", start, length]:
            return replace(script, ready_from=_seconds(start), ready_until=_seconds(start) + _seconds(length))
    return script


def _seconds(text: str) -> float:
    if not float(text) >= 0:
        raise ValueError(f"{text} is not a duration")
    return float(text)
