"""The record of this user's clusters: one private directory each, locked by the process that owns it."""

from __future__ import annotations

import fcntl
import json
import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from harness.errors import HarnessError

DEFAULT_NAME = "default"

_FORMAT = 1
_RECORD = "cluster.json"
_IN_TRANSIT = ".kube-harness-"  # a home appears and disappears whole, by way of such a name
_NAME = re.compile(r"[a-z0-9]([a-z0-9-]{0,38}[a-z0-9])?")

# The kernel drops these locks when this process dies, however it dies. That is how leftovers are known.
_owned: dict[str, IO[str]] = {}


def state_directory() -> Path:
    """Where running clusters are recorded: KUBE_HARNESS_STATE, or else the XDG state directory."""
    if chosen := os.environ.get("KUBE_HARNESS_STATE"):
        return Path(chosen).expanduser().absolute()
    base = Path(os.environ.get("XDG_STATE_HOME", ""))
    return (base if base.is_absolute() else Path.home() / ".local/state") / "kube-harness"


def write_private(path: Path, text: str) -> Path:
    """Replace a file in one step, readable by this user alone."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    partial.touch(mode=0o600)
    partial.write_text(text)
    return partial.replace(path)


def try_lock(file: IO[str] | int, mode: int = fcntl.LOCK_EX) -> bool:
    with suppress(BlockingIOError):
        fcntl.flock(file, mode | fcntl.LOCK_NB)
        return True
    return False


@dataclass(frozen=True, kw_only=True)
class Home:
    """One cluster's directory."""

    path: Path
    provider: str
    keep: bool
    owner: int  # a process id, for messages only
    token: str  # tells this cluster from a later one of the same name

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def kept_marker(self) -> Path:
        """Written once a cluster that is to be kept has started: half a cluster is never kept."""
        return self.path / "kept"

    def write(self, relative: str, text: str) -> Path:
        return write_private(self.path / relative, text)

    def save(self, state: dict[str, Any]) -> None:
        self.write("state.json", json.dumps(state))

    def load(self) -> dict[str, Any]:
        try:
            return dict(json.loads((self.path / "state.json").read_text()))
        except FileNotFoundError:
            return {}

    def exists(self) -> bool:
        return _read(self.path) == self

    def discard(self) -> None:
        """Delete the directory and free the name."""
        with _registry():
            if self.exists():
                shutil.rmtree(self.path.rename(self.path.with_name(f"{_IN_TRANSIT}{self.token}")))
        self.release()

    def adopt(self) -> bool:
        """Become the owner, unless a live process (this one included) already is."""
        with _registry():
            return self.exists() and self._lock()

    def release(self) -> None:
        if lock := _owned.pop(self.token, None):
            lock.close()

    def _lock(self) -> bool:
        lock = (self.path / "owner.lock").open("a")
        if not try_lock(lock):
            lock.close()
            return False
        _owned[self.token] = lock
        return True


def claim(name: str, *, provider: str, keep: bool) -> Home:
    """Take a name for a new cluster, owned by this process."""
    with _registry() as root:
        path = root / checked_name(name)
        if other := _read(path):
            raise HarnessError(
                f"a {other.provider} cluster named {name!r} exists already: choose another name, "
                f"or remove it with `kube-harness down --name {name}`"
            )
        if path.exists():
            raise HarnessError(f"{path} was not made by kube-harness: move it, or choose another name")
        token = secrets.token_hex(4)
        record = {
            "version": _FORMAT,
            "provider": provider,
            "keep": keep,
            "owner": os.getpid(),
            "token": token,
        }
        write_private(root / f"{_IN_TRANSIT}{token}" / _RECORD, json.dumps(record)).parent.rename(path)
        home = Home(path=path, provider=provider, keep=keep, owner=os.getpid(), token=token)
        home._lock()
        return home


def checked_name(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise HarnessError(
            f"{name!r} cannot name a cluster: use up to 40 lower-case letters, digits and inner hyphens"
        )
    return name


def find(name: str) -> Home:
    if home := _read(state_directory() / "clusters" / checked_name(name)):
        return home
    others = ", ".join(home.name for home in homes()) or "none"
    raise HarnessError(f"there is no cluster named {name!r} (this user's clusters: {others})")


def homes() -> list[Home]:
    """Every cluster whose record this release can read."""
    found: list[Home] = []
    with _registry() as root:
        for path in sorted(filter(Path.is_dir, root.iterdir())):
            if path.name.startswith(_IN_TRANSIT):  # a claim or a discard was killed half-way
                shutil.rmtree(path, ignore_errors=True)
            with suppress(HarnessError):  # not ours to judge; naming it gives the reason
                found += filter(None, [_read(path)])
    return found


def _read(path: Path) -> Home | None:
    file = path / _RECORD
    try:
        record = json.loads(file.read_text())
        if (version := record.pop("version")) > _FORMAT:
            raise HarnessError(
                f"{file} has format {version}, and this kube-harness reads up to {_FORMAT}: upgrade it"
            )
        return Home(path=path, **record)
    except FileNotFoundError:
        return None
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise HarnessError(f"{file} is not a readable record of a cluster: {error}") from error


@contextmanager
def _registry() -> Iterator[Path]:
    """The directory of homes, which nobody else changes meanwhile."""
    root = state_directory() / "clusters"
    try:
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = (root / ".lock").open("a")
    except OSError as error:
        raise HarnessError(
            f"cannot record clusters in {root}: {error.strerror}. "
            "Set KUBE_HARNESS_STATE to a directory that you can write to"
        ) from error
    with lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield root
