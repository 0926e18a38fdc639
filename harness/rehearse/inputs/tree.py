"""The files that an input may read. A pull request is a stranger's, so it never leaves its repository."""

import os
from pathlib import Path

from harness.documents import MAX_BYTES, parse_documents
from harness.errors import HarnessError
from harness.rehearse.inputs.tracing import Traced, written_in

SUFFIXES = (".yaml", ".yml", ".json")
# What other tools make manifests from.
TEMPLATES = (
    *(".jsonnet", ".libsonnet", ".cue"),
    *(f".{form}.{tool}" for form in ("yaml", "yml") for tool in ("j2", "tmpl", "tpl", "gotmpl", "template")),
)


class Tree:
    def __init__(self, root: Path, *, is_repository: bool) -> None:
        self.root = root
        self.is_repository = is_repository
        self._allowed = [root]

    @staticmethod
    def around(path: Path) -> "Tree":
        """The repository of a path that the user named; with none, the working directory or its folder."""
        root = None
        written = Path(os.path.normpath(path.absolute()))
        for folder in [*reversed(written.parents), written]:
            # A link in one repository must not pass for the way into another.
            if os.path.lexists(folder / ".git") and real(folder).is_relative_to(root or folder.anchor):
                root = real(folder)
        if root:
            return Tree(root, is_repository=True)
        if real(path).is_relative_to(Path.cwd()):
            return Tree(Path.cwd(), is_repository=False)
        return Tree(real(path) if path.is_dir() else real(path).parent, is_repository=False)

    def admit(self, path: Path, *, whole: bool = False) -> Path:
        """The real path, which may now be read. Of a folder that is its YAML and JSON, or the `whole`."""
        target = real(path)
        inside = [target.relative_to(root) for root in self._allowed if target.is_relative_to(root)]
        # .git holds the token with which CI fetched the repository.
        if not inside or ".git" in map(str.lower, inside[0].parts):
            bound = "the repository" if self.is_repository else str(self.root)
            raise HarnessError(
                f"{self.name(path)} leads outside {bound}, and a rehearsal reads nothing there"
            )
        return target

    def extend(self, folder: Path) -> None:
        """With no repository, nothing says how far up the base of an overlay may lie."""
        if not self.is_repository:
            self._allowed.append(real(folder))

    def untracked(self, path: Path) -> Path | None:
        """For a tree that was taken from git: this file in the work tree, if it is not committed."""
        return None

    def name(self, path: Path) -> str:
        """For messages."""
        return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)

    def file(self, path: Path) -> str:
        """For locations."""
        return Path(os.path.relpath(real(path), self.root if self.is_repository else None)).as_posix()

    def content(self, path: Path) -> bytes:
        """At most one byte more than the limit."""
        self.admit(path)
        try:
            with path.open("rb") as stream:
                return stream.read(MAX_BYTES + 1)
        except OSError as error:
            raise HarnessError(f"cannot read {self.name(path)}: {error.strerror}") from None

    def entries(self, folder: Path) -> list[Path]:
        try:
            return sorted(folder.iterdir())
        except OSError as error:
            raise HarnessError(f"cannot read {self.name(folder)}: {error.strerror}") from None

    def documents(self, path: Path, content: bytes | None = None) -> list[Traced]:
        content = self.content(path) if content is None else content
        file = self.file(path)
        return [written_in(file, each) for each in parse_documents(content, self.name(path))]


def real(path: Path) -> Path:
    """Unlike `Path.resolve`, this leaves a loop of links for the reading to report."""
    if "\0" in str(path):
        raise HarnessError(f"{str(path)!r} is not a path")
    return Path(os.path.realpath(path))
