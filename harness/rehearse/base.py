"""The state before a change: the same paths at the merge base, or in a copy."""

import os
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from harness.errors import HarnessError
from harness.rehearse.accepted import Acceptance, annotated, read_accepted
from harness.rehearse.findings import Report
from harness.rehearse.inputs.git import Commit, Incomplete
from harness.rehearse.inputs.manifest import Bundle
from harness.rehearse.inputs.sources import STANDARD_INPUT, Reader, Source
from harness.rehearse.inputs.tree import Tree, real
from harness.rehearse.plan import RehearsalPlan
from harness.rehearse.selection import exclusions_of, source_of, sources_of
from harness.rehearse.settings import Settings, read_settings


@dataclass
class Base:
    name: str  # such as `origin/main (1a2b3c4)`
    bundle: Bundle | None = None  # None if it cannot be read, and empty if the change adds everything
    unreadable: str | None = None  # why; nothing is then known of it, so it excuses no finding
    report: Report = field(default_factory=Report)  # what was skipped and assumed in reading it
    acceptances: list[Acceptance] = field(default_factory=list)
    paths: set[str] = field(default_factory=set)  # those of the change's paths that it has too
    altered_settings: Sequence[str] = ()  # the keys that differ, where both sides have settings


class _Before(ABC):
    name: str

    @abstractmethod
    def twin(self, path: Path) -> Path:
        """The base's version of one of the change's files, which may not exist. Itself if both share it."""

    @abstractmethod
    def sources(self, sources: list[Source], report: Report) -> list[Source]:
        """With the base's paths in place of the change's."""

    def tree_of(self, path: Path) -> Tree:
        return Tree.around(path)

    def has(self, path: Path) -> bool:
        return self.tree_of(path).admit(path).exists()

    def patterns(self, exclude: list[str]) -> list[str]:
        return [*exclude, *(str(self.twin(Path(each))) for each in exclude if "/" in each)]


class _AtMergeBase(_Before):
    def __init__(self, ref: str, sources: list[Source], scratch: Path) -> None:
        trees = (Tree.around(Path(each.path)) for each in sources if each.path != STANDARD_INPUT)
        repository = next((tree.root for tree in trees if tree.is_repository), None)
        if repository is None:
            raise HarnessError("--base-ref needs a PATH in a git repository; or give the base with --base")
        self._commit = Commit(repository, ref, scratch)
        self.name = f"{ref} ({self._commit.id[:7]})"

    def twin(self, path: Path) -> Path:
        return path if path.is_relative_to(self._commit.root) else self._commit.at(path) or path

    def tree_of(self, path: Path) -> Tree:
        return self._commit if path.is_relative_to(self._commit.root) else Tree.around(path)

    def sources(self, sources: list[Source], report: Report) -> list[Source]:
        found = []
        for source in sources:
            path = self.twin(Path(source.path))
            # To give both sides a file from elsewhere would hide whatever the change did to it.
            if source.path != STANDARD_INPUT and self.tree_of(path) is self._commit and self.has(path):
                found.append(replace(source, path=str(path)))
            else:
                report.assume(f"The base has no {source.path}, so all that it holds is new.")
        return found


class _InCopy(_Before):
    def __init__(self, paths: Sequence[str], sources: list[Source], settings: Settings | None) -> None:
        """`settings` are given if they name the paths. One folder may then be a copy of theirs."""
        self.name = ", ".join(paths)
        for path in paths:
            if path != STANDARD_INPUT and not os.path.lexists(path):
                raise HarnessError(f"--base {path}: there is no such file or folder")
        self._paths = list(paths)
        self._folders = [_roots(self._pair(path, sources).path, path) for path in paths]
        if settings and len(paths) == 1:
            home, copy = _absolute(settings.file.parent), _absolute(paths[0])
            inside = [os.path.relpath(each.path, home) for each in sources]
            if any((copy / each).exists() for each in (settings.file.name, *inside)):
                self._paths, self._folders = [], [(home, copy)]

    def twin(self, path: Path) -> Path:
        written = _absolute(path)
        for ours, theirs in self._folders:
            is_theirs = written.is_relative_to(theirs) and not ours.is_relative_to(theirs)
            if written.is_relative_to(ours) and not is_theirs:
                return theirs / written.relative_to(ours)
        return path

    def sources(self, sources: list[Source], report: Report) -> list[Source]:
        if self._paths:
            return [replace(self._pair(path, sources), path=path) for path in self._paths]
        twins = (replace(each, path=str(self.twin(Path(each.path)))) for each in sources)
        return [each for each in twins if self.has(Path(each.path))]

    @staticmethod
    def _pair(path: str, sources: list[Source]) -> Source:
        return min(sources, key=lambda each: len(_roots(each.path, path)[1].parts))


def read_base(plan: RehearsalPlan, report: Report) -> Base | None:
    """A mistake of the caller's is an error. A fault in the base is not, since the change may repair it."""
    with _before(plan) as before:
        if before is None:
            return None
        base, settings = Base(before.name), None
        try:
            settings = _settings(before, plan, report)
            if settings and plan.settings:
                base.altered_settings = plan.settings.differences(settings)
            base.acceptances += [*(settings.acceptances if settings else ()), *_accepted(before, plan)]
            ours = sources_of(plan, plan.settings)
            twins = {each.path: before.twin(Path(each.path)) for each in ours}
            # With --base, any mistyped PATH has a twin.
            named_alike = [
                path for path, twin in twins.items() if plan.base_ref or twin.name == Path(path).name
            ]
            base.paths = {path for path in named_alike if before.has(twins[path])}
            base.bundle = _bundle(before, plan, settings, report, base.report)
            base.acceptances += annotated(base.bundle, strict=False)
        except Incomplete:
            raise
        except HarnessError as error:
            base.unreadable = str(error)
        return base


@contextmanager
def _before(plan: RehearsalPlan) -> Iterator[_Before | None]:
    sources = sources_of(plan, plan.settings)
    if plan.base_ref is not None:
        with tempfile.TemporaryDirectory(prefix="kube-harness-") as scratch:
            yield _AtMergeBase(plan.base_ref, sources, Path(scratch))
    else:
        yield _InCopy(plan.base, sources, None if plan.paths else plan.settings) if plan.base else None


def _settings(before: _Before, plan: RehearsalPlan, report: Report) -> Settings | None:
    """The base's own, since the change may have moved a path or added a file of values."""
    if not plan.settings:
        return None
    file, settings = before.twin(plan.settings.file), None
    if before.has(file):
        try:
            settings = read_settings(file, before.tree_of(file), plan.settings.environment, choose=False)
        except Incomplete:
            raise
        except HarnessError as error:  # such as an environment that the change adds
            report.assume(
                f"The base is read with the change's settings, since its own cannot be used: {error}."
            )
    if keys := plan.settings.differences(settings):
        report.assume(f"The change itself alters these settings in {plan.settings.file}: {', '.join(keys)}.")
    return settings


def _accepted(before: _Before, plan: RehearsalPlan) -> list[Acceptance]:
    with suppress(HarnessError):  # whatever the change's version holds is then new
        if plan.accept and before.has(path := before.twin(plan.accept)):
            return read_accepted(path, before.tree_of(path))
    return []


def _bundle(
    before: _Before, plan: RehearsalPlan, own: Settings | None, report: Report, notes: Report
) -> Bundle:
    settings = own if own and (plan.paths or own.items("paths")) else plan.settings
    changes = [source_of(path, plan, settings) for step in plan.steps for path in step._paths]
    leaving = [
        *(each.path for each in changes),
        plan.accept,
        plan.cluster,
        plan.output,
        plan.settings and plan.settings.file,
    ]
    reader = Reader(
        exclude=before.patterns(exclusions_of(plan, settings)),
        leaving=[real(before.twin(Path(path))) for path in leaving if path],
        kubernetes=plan.version,
        tree_of=before.tree_of,
    )
    sources = before.sources(sources_of(plan, settings), report)
    return reader.bundle([_with_values(before, each, report) for each in sources], notes)


def _with_values(before: _Before, source: Source, report: Report) -> Source:
    values = []
    for path in map(Path, source.values):
        if before.has(twin := before.twin(path)):
            values.append(str(twin))
        else:
            report.assume(f"The base has no {path}, and is rendered without it.")
    return replace(source, values=tuple(values))


def _roots(ours: str, theirs: str) -> tuple[Path, Path]:
    """Of k8s and main/k8s: the working directory and main."""
    first, second = _absolute(ours), _absolute(theirs)
    while first.name and first.name == second.name:
        first, second = first.parent, second.parent
    return first, second


def _absolute(path: str | Path) -> Path:
    return Path(os.path.normpath(Path(path).absolute()))
