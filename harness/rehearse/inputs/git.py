"""The files of the merge base. Only git's plumbing is used, so no hook, filter or fetch runs."""

import os
import subprocess
from pathlib import Path, PurePosixPath

from harness.errors import HarnessError
from harness.rehearse.inputs.tree import SUFFIXES, TEMPLATES, Tree, real

_LINK, _SUBMODULE = "120000", "160000"
_FETCH = "`git fetch --unshallow origin`, or `fetch-depth: 0` for actions/checkout"


class Incomplete(HarnessError):
    """The clone lacks something. That is the caller's to fix, and no pull request can."""


class Commit(Tree):
    """A commit, whose files are written below `root` as they are asked for."""

    def __init__(self, repository: Path, ref: str, root: Path) -> None:
        super().__init__(real(root), is_repository=True)
        self.repository = repository
        self.id = _merge_base(repository, ref)
        self._ref = ref
        self._unwritten: dict[str, tuple[Path, str]] = {}  # the repository and the id of each blob
        self._submodules: dict[str, str] = {}
        self._list("", self.id)

    def at(self, path: Path) -> Path | None:
        """Where a path of the work tree lies in this commit. None if it is outside the repository."""
        if Tree.around(path).root.is_relative_to(self.repository):
            written = Path(os.path.normpath(path.absolute()))
            # Links of the repository are followed as this commit has them, not as the change does.
            top = next((each for each in [*reversed(written.parents), written] if self._is_top(each)), None)
            if top:
                return self.root / written.relative_to(top)
        return None

    def admit(self, path: Path, *, whole: bool = False) -> Path:
        target = super().admit(path)
        name = target.relative_to(self.root).as_posix()
        below = "" if name == "." else f"{name}/"
        for folder in [each for each in self._submodules if each.startswith(below) or below.startswith(each)]:
            commit = self._submodules.pop(folder)
            if (self.repository / folder / ".git").exists():  # else the work tree has none of it either
                self._list(folder, commit)
        if name in self._unwritten:
            self._write([name])
        elif target.is_dir():
            wanted = ("",) if whole else (*SUFFIXES, *TEMPLATES, "kustomization")
            self._write([each for each in self._unwritten if each.startswith(below) and _ends(each, wanted)])
        return target

    def untracked(self, path: Path) -> Path | None:
        name = path.relative_to(self.root)
        twin = self.repository / name
        if real(twin) != twin or not twin.is_file():
            return None
        return None if _git(twin.parent, "ls-files", "--", twin.name).stdout else twin

    def name(self, path: Path) -> str:
        return f"{self._ref}:{os.path.relpath(path, self.root)}"

    def _is_top(self, folder: Path) -> bool:
        return real(folder) == self.repository

    def _list(self, prefix: str, commit: str) -> None:
        listing = _git(self.repository / prefix, "ls-tree", "-r", "-z", "--full-tree", commit)
        if listing.returncode:
            raise Incomplete(f"the clone at {self.repository / prefix} lacks commit {commit[:12]}; fetch it")
        links, folders = [], set()
        for entry in os.fsdecode(listing.stdout).split("\0")[:-1]:
            details, _, name = entry.partition("\t")
            mode, _, blob = details.split()
            name = prefix + name
            if {"", "..", ".git"} & set(name.lower().split("/")):
                continue
            folders.add(name if mode == _SUBMODULE else str(PurePosixPath(name).parent))
            if mode == _SUBMODULE:
                self._submodules[f"{name}/"] = blob
            else:
                self._unwritten[name] = self.repository / prefix, blob
                links += [name] * (mode == _LINK)
        for folder in folders:
            (self.root / folder).mkdir(parents=True, exist_ok=True)
        self._write(links, as_links=True)

    def _write(self, names: list[str], *, as_links: bool = False) -> None:
        for repository in {self._unwritten[name][0] for name in names}:
            own = [
                name for name in names if name in self._unwritten and self._unwritten[name][0] == repository
            ]
            request = "".join(f"{self._unwritten.pop(name)[1]}\n" for name in own)
            answer, start = _git(repository, "cat-file", "--batch", given=request.encode()).stdout, 0
            for name in own:
                end = answer.find(b"\n", start)
                header = answer[start:end].split()
                if end < 0 or header[-1] == b"missing":
                    raise Incomplete(
                        f"this partial clone lacks {self._ref}:{name}, and a rehearsal fetches nothing; "
                        "clone without --filter (for actions/checkout, without filter or sparse-checkout)"
                    )
                start = end + 1 + int(header[2]) + 1
                self._put(name, answer[end + 1 : start - 1], as_links)

    def _put(self, name: str, content: bytes, as_link: bool) -> None:
        path = self.root / name
        if os.path.lexists(path):  # names that differ only in case, on a disk that ignores it
            return
        if as_link:
            path.symlink_to(os.fsdecode(content))
        else:
            path.write_bytes(content)


def _ends(name: str, endings: tuple[str, ...]) -> bool:
    return name.lower().endswith(endings)


def _merge_base(repository: Path, ref: str) -> str:
    shallow = _git(repository, "rev-parse", "--is-shallow-repository")
    if shallow.returncode:
        raise Incomplete(f"--base-ref {ref}: {os.fsdecode(shallow.stderr).strip()}")
    is_shallow = shallow.stdout.strip() == b"true"
    commit = _git(repository, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
    if commit.returncode:
        advice = f"this clone is shallow, so fetch the branch with its history: {_FETCH}"
        advice = advice if is_shallow else "fetch it with `git fetch`"
        raise Incomplete(f"--base-ref {ref}: there is no such commit; {advice}")
    base = _git(repository, "merge-base", commit.stdout.decode().strip(), "HEAD")
    if base.returncode:
        problem = f"this shallow clone lacks the merge base; fetch the history: {_FETCH}"
        raise Incomplete(f"--base-ref {ref}: {problem if is_shallow else 'it shares no history with HEAD'}")
    return base.stdout.decode().strip()


def _git(folder: Path, *words: str, given: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    # Inside a git hook these name the hook's repository and index.
    inherited = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    environment = {key: value for key, value in os.environ.items() if key not in inherited}
    environment |= {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "", "GIT_LITERAL_PATHSPECS": "1"}
    try:
        return subprocess.run(
            ["git", "-C", str(folder), "-c", "core.fsmonitor=false", *words],
            input=given,
            capture_output=True,
            env=environment,
        )
    except FileNotFoundError:
        raise Incomplete("--base-ref needs git on PATH; or give the base's files with --base") from None
