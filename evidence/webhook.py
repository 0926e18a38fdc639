"""The entry point of a wrong pod-scaler's image. It imports only what that image has."""

import inspect
import os
import pkgutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from types import CodeType
from typing import Any

DEFECT = "kube-harness.test/defect"  # a pod's annotation: the defect with which it is to be reviewed
DEFECT_AT_START = "DEFECT"  # a replica's variable


def function_named(name: str) -> Any:
    found = pkgutil.resolve_name(name)
    return inspect.unwrap(getattr(found, "fget", found))


@contextmanager
def rewritten(name: str, source: str) -> Iterator[None]:
    """The function object stays, so whoever has imported it by name gets the new code too."""
    function = function_named(name)
    original = function.__code__
    constants = compile(source, name, "exec").co_consts
    function.__code__ = next(
        one for one in constants if isinstance(one, CodeType) and one.co_name == original.co_name
    )
    try:
        yield
    finally:
        function.__code__ = original


def serve(defects: Mapping[str, Sequence[tuple[str, str]]]) -> None:
    from harness.subjects.podscaler import command
    from harness.subjects.podscaler.admission.scaler import Scaler
    from harness.subjects.podscaler.cache import table

    table._LARGEST_FILE_PARSED_IN_PROCESS = sys.maxsize  # a child process would not have the defect
    patch, undo, in_force = Scaler.patch, ExitStack(), ""

    def switch_to(name: str) -> bool:
        nonlocal in_force
        if name == in_force:
            return False
        undo.close()
        for rewrite in defects.get(name, ()):
            undo.enter_context(rewritten(*rewrite))
        in_force = name
        return True

    async def patch_with_defect(self: Scaler, pod: Any) -> Any:
        if switch_to(pod.annotations.get(DEFECT, "")):
            for file in self.history.files:  # a defect may lie in how the cache is read
                file.value, file._revision = file._empty, None
                file.refresh()
        return await patch(self, pod)

    Scaler.patch = patch_with_defect  # type: ignore[method-assign]
    switch_to(os.environ.get(DEFECT_AT_START, ""))
    sys.exit(command.main(sys.argv[1:]))
