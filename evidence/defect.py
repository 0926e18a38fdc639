"""A defect: one promise broken on purpose, and the failure that must follow."""

import importlib
import pkgutil
import re
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache
from typing import Any, Protocol

import pytest


class Kind(StrEnum):
    COMPONENT = "misbehaving component"  # the cluster really does the wrong thing
    SUBJECT = "wrong subject"
    HISTORY = "altered history"  # the cluster is sound, and the test is shown something else


@dataclass
class Trial:
    """One test under one defect. `undo` is closed before the test's teardown."""

    defect: "Defect"
    fixture: Callable[[str], Any]
    undo: ExitStack = field(default_factory=ExitStack)

    def replace(self, owner: object, name: str, value: object) -> None:
        self.undo.enter_context(pytest.MonkeyPatch.context()).setattr(owner, name, value)


class Means(Protocol):
    @property
    def kind(self) -> Kind: ...

    def apply(self, trial: Trial) -> None: ...


class Defect:
    """`fails` is words of the failure, with `...` for a gap: they tie it to the check that must object.

    `test` is part of a test's name, where the behaviour has several. `final` says that a sound cluster never
    shows those words, even for a moment, so that a wait which sees them need not run its course.
    """

    def __init__(
        self, behaviour: str, does: str, *means: Means, fails: str, test: str = "", final: bool = False
    ) -> None:
        self.behaviour, self.does, self.means = behaviour, does, means
        self.fails, self.test, self.final = fails, test, final
        self.name = re.sub(r"\W+", "-", f"{behaviour} {does}".replace("'", "")).strip("-")
        self.kind = max((one.kind for one in means), key=list(Kind).index)

    def explains(self, failure: str) -> bool:
        if failure.startswith("expected  "):  # the pods and events below these two lines could say anything
            failure = " ".join(failure.splitlines()[:2])
        words = ".*".join(re.escape(part.strip()) for part in self.fails.split("..."))
        return re.search(words, " ".join(failure.split())) is not None


@cache
def all_defects() -> list[Defect]:
    package = importlib.import_module("evidence.defects")
    modules = (f"{package.__name__}.{one.name}" for one in pkgutil.iter_modules(package.__path__))
    return [defect for module in modules for defect in importlib.import_module(module).DEFECTS]
