"""The Docker or Podman engine that holds kind's nodes."""

import json
import os
import shutil
import subprocess
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from harness.clock import scaled
from harness.errors import HarnessError

_PROGRAMS = ("docker", "podman")
_ADDRESS_VARIABLES = ("DOCKER_HOST", "DOCKER_CONTEXT", "CONTAINER_HOST", "CONTAINER_CONNECTION")
_LAST_LINES = 5


@dataclass(frozen=True, kw_only=True)
class Engine:
    program: str
    address: Mapping[str, str]  # the variables that chose it, so that a later `down` talks to the same one
    cores: int = 0
    memory: int = 0
    rootless: bool = False

    def environment(self) -> dict[str, str]:
        inherited = {name: value for name, value in os.environ.items() if name not in _ADDRESS_VARIABLES}
        return {**inherited, **self.address, "KIND_EXPERIMENTAL_PROVIDER": self.program}

    def run(self, *arguments: str, stdin: Path | None = None, seconds: float = 120) -> str:
        """The command's output. A failure is a HarnessError that ends with the engine's own words."""
        command = f"`{self.program} {arguments[0]}`"
        try:
            with stdin.open("rb") if stdin else nullcontext(subprocess.DEVNULL) as source:
                result = subprocess.run(
                    [self.program, *arguments],
                    stdin=source,
                    env=self.environment(),
                    capture_output=True,
                    text=True,
                    errors="replace",
                    timeout=scaled(seconds),
                )
        except subprocess.TimeoutExpired:
            raise HarnessError(f"{command} did not finish within {scaled(seconds):.0f}s") from None
        except OSError as error:
            raise HarnessError(f"cannot run {command}: {error}") from error
        if result.returncode:
            complaint = "\n".join(result.stderr.strip().splitlines()[-_LAST_LINES:])
            raise HarnessError(f"{command} failed: {complaint or f'exit status {result.returncode}'}")
        return result.stdout

    def attempt(self, *arguments: str) -> str | None:
        """The command's output, or None if it failed."""
        try:
            return self.run(*arguments)
        except HarnessError:
            return None

    def shell(self, container: str, script: str, *arguments: str, stdin: Path | None = None) -> str:
        """Run a bash script in a container. Pass values as `arguments`, never in the script's text."""
        bash = ["bash", "-euo", "pipefail", "-c", script, "bash", *arguments]
        return self.run("exec", "--interactive", container, *bash, stdin=stdin, seconds=300)

    def has_image(self, image: str) -> bool:
        return self.stored_name(image) is not None

    def stored_name(self, image: str) -> str | None:
        """The engine's own name for an image that it holds. Podman puts `localhost/` before what it built."""
        if (tags := self.attempt("image", "inspect", "--format={{json .RepoTags}}", "--", image)) is None:
            return None
        longer = (tag for tag in json.loads(tags) or () if tag.endswith((f"/{image}", f"/{image}:latest")))
        return next(longer, image) if self.program == "podman" and is_short_name(image) else image

    def containers_of(self, cluster: str) -> list[str]:
        selector = f"label=io.x-k8s.kind.cluster={cluster}"
        return sorted(self.run("ps", "--all", "--filter", selector, "--format", "{{.Names}}").split())


def is_short_name(image: str) -> bool:
    """Whether the name leaves the registry out."""
    first, slash, _ = image.partition("/")
    return not (slash and (first == "localhost" or "." in first or ":" in first))


def find_engine() -> Engine:
    """The first engine that answers, or the one that kind's own variable names."""
    chosen = os.environ.get("KIND_EXPERIMENTAL_PROVIDER")
    if chosen and chosen not in _PROGRAMS:
        raise HarnessError(f"KIND_EXPERIMENTAL_PROVIDER is {chosen!r}; set it to docker or podman")
    address = {name: os.environ[name] for name in _ADDRESS_VARIABLES if os.environ.get(name)}
    if _is_remote(address.get("DOCKER_HOST", "")):
        raise HarnessError(
            "DOCKER_HOST names another machine, whose loopback would hold the API server; unset it"
        )
    complaints = []
    for program in filter(shutil.which, [chosen] if chosen else _PROGRAMS):
        try:
            return _described(Engine(program=program, address=address))
        except HarnessError as error:
            complaints.append(f"{program} does not answer; start it ({str(error).splitlines()[0]})")
    raise HarnessError("; ".join(complaints) or f"install {chosen or 'Docker or Podman'}")


def _is_remote(host: str) -> bool:
    return host.startswith(("ssh://", "tcp://")) and urlsplit(host).hostname not in ("localhost", "127.0.0.1")


def _described(engine: Engine) -> Engine:
    try:
        facts = json.loads(engine.run("info", "--format", "{{json .}}", seconds=20))
    except ValueError:
        raise HarnessError(f"`{engine.program} info` printed no JSON") from None
    if errors := facts.get("ServerErrors"):  # with --format, most Docker clients exit 0 regardless
        raise HarnessError(errors[0])
    if host := facts.get("host"):  # Podman, possibly installed under the name docker
        return Engine(
            program="podman",
            address=engine.address,
            cores=host["cpus"],
            memory=host["memTotal"],
            rootless=host["security"]["rootless"],
        )
    rootless = "name=rootless" in (facts.get("SecurityOptions") or [])
    return Engine(
        program="docker",
        address=engine.address,
        cores=facts["NCPU"],
        memory=facts["MemTotal"],
        rootless=rootless,
    )
