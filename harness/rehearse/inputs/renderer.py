"""Running helm or kustomize on a copy of a stranger's files, within bounds."""

import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from harness.clock import scaled
from harness.documents import MAX_BYTES
from harness.errors import HarnessError
from harness.rehearse.inputs.tree import real

MAX_SECONDS = 60
MAX_MEMORY = 2 * 2**30
MAX_FILES = 50_000

_LONGEST_MESSAGE = 2000


class Stage:
    """A scratch folder. The program sees only what was checked and put here, and never a link."""

    def __init__(self, root: Path, subject: str) -> None:
        self.root = root
        self._subject = subject
        self._files = self._bytes = 0

    def put(self, path: Path, content: bytes) -> None:
        self.count(len(content))
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        except OSError as error:
            raise HarnessError(f"cannot copy {self._subject} to render it: {error.strerror}") from None

    def count(self, size: int = 0) -> None:
        self._files += 1
        self._bytes += size
        if self._files > MAX_FILES or self._bytes > MAX_BYTES:
            raise HarnessError(
                f"{self._subject} is larger than the limit of {MAX_FILES:,} files or {MAX_BYTES // 2**20} MiB"
            )

    def run(self, tool: str, command: Sequence[str]) -> bytes:
        """What the program prints. It finds no other program, no plugin and no kubeconfig."""
        if any("\0" in word for word in command):
            raise HarnessError(f"{tool} cannot build {self._subject}: a name holds a null character")
        output, errors = self.root / "stdout", self.root / "stderr"
        with output.open("wb") as stdout, errors.open("wb") as stderr:
            process = subprocess.Popen(
                command,
                cwd=self.root,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                env={"PATH": "", "HOME": str(self.root / "home")},
            )
        try:
            problem = _limit_passed(process, [output, errors])
        finally:
            process.kill()
            process.wait()
        if not problem and process.returncode:
            lines = errors.read_text(errors="replace").splitlines()
            problem = "\n".join(
                line for line in lines if line and not line.startswith(("# Warn", "Use --debug"))
            )
            problem = problem[:_LONGEST_MESSAGE] or f"it ended with status {process.returncode}"
        if problem:
            raise HarnessError(f"{tool} cannot build {self._subject}: {problem}")
        return output.read_bytes()


@contextmanager
def staging(subject: str) -> Iterator[Stage]:
    with tempfile.TemporaryDirectory(prefix="kube-harness-") as scratch:
        yield Stage(real(Path(scratch)), subject)


def _limit_passed(process: subprocess.Popen[bytes], outputs: list[Path]) -> str | None:
    seconds = scaled(MAX_SECONDS)
    deadline = time.monotonic() + seconds
    while True:
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.02)
        if sum(each.stat().st_size for each in outputs) > MAX_BYTES:
            return f"its output passes the limit of {MAX_BYTES // 2**20} MiB"
        if process.returncode is not None:
            return None
        if time.monotonic() > deadline:
            return f"it did not finish in {seconds:g} s"
        with suppress(psutil.NoSuchProcess):
            if psutil.Process(process.pid).memory_info().rss > MAX_MEMORY:
                return f"it needs more than the limit of {MAX_MEMORY // 2**20} MiB of memory"
