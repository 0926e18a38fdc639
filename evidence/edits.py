"""Defects of a subject, made by changing a few words of one of its functions while it runs.

As a program, `python -m evidence.edits DEFECT ARGUMENT...` is `kube-harness` with that defect.
"""

import inspect
import runpy
import subprocess
import sys
import textwrap
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from evidence import webhook
from evidence.defect import Defect, Kind, Trial, all_defects
from evidence.proxy import sent
from harness.subjects.podscaler.deploy import image


@dataclass(frozen=True)
class edited:
    """In this process, and in any `kube-harness` that it runs. `function` is "MODULE:NAME" in a subject."""

    function: str
    old: str
    new: str
    kind = Kind.SUBJECT

    @property
    def rewrite(self) -> tuple[str, str]:
        """The function's full name, and its new source."""
        name = f"harness.subjects.{self.function}"
        source = inspect.getsource(webhook.function_named(name))
        if source.count(self.old) != 1:
            raise LookupError(
                f"{self.function} must have {self.old!r} once, not {source.count(self.old)} times"
            )
        return name, textwrap.dedent(source.replace(self.old, self.new))

    def apply(self, trial: Trial) -> None:
        run = subprocess.run

        def run_edited(command: list[str], **options: Any) -> Any:
            if command[:3] == [sys.executable, "-m", "harness"]:
                command = [sys.executable, "-m", __name__, trial.defect.name, *command[3:]]
            return run(command, **options)

        trial.undo.enter_context(webhook.rewritten(*self.rewrite))
        trial.replace(subprocess, "run", run_edited)


class edited_webhook(edited):
    """In the pod-scaler's replicas, for the pods that the test creates."""

    def apply(self, trial: Trial) -> None:
        sent("POST pods", {"metadata": {"annotations": {webhook.DEFECT: trial.defect.name}}}).apply(trial)


def edits_of(defect: Defect) -> list[edited]:
    return [means for means in defect.means if isinstance(means, edited)]


@contextmanager
def wrong_webhook_image(folder: Path) -> Iterator[None]:
    """Give the pod-scaler's image an entry point that knows every defect, so that none needs a restart."""
    modules = image._modules

    def with_entry_point() -> Iterator[tuple[str, Path]]:
        defects = {
            defect.name: [edit.rewrite for edit in edits_of(defect) if isinstance(edit, edited_webhook)]
            for defect in all_defects()
        }
        entry_point = folder / "__main__.py"
        known = {name: rewrites for name, rewrites in defects.items() if rewrites}
        entry_point.write_text(f"{inspect.getsource(webhook)}\nserve({known!r})\n")
        for path, source in modules():
            yield path, entry_point if path.endswith("/podscaler/__main__.py") else source

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(image, "_modules", with_entry_point)
        yield


if __name__ == "__main__":
    from evidence import edits  # the defects' classes are that module's, not this program's

    _name = sys.argv.pop(1)
    with ExitStack() as _undo:
        for _edit in edits.edits_of(next(defect for defect in all_defects() if defect.name == _name)):
            _undo.enter_context(webhook.rewritten(*_edit.rewrite))
        runpy.run_module("harness", run_name="__main__")
