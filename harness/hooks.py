"""The hooks by which a plugin adds to the harness. docs/architecture.md shows how to write one."""

import difflib
import importlib
import inspect
import pkgutil
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

import pluggy

from harness.errors import HarnessError, Inconclusive, SetupFailed

T = TypeVar("T")

OURS = "kube-harness"
_GROUP = "kube_harness"  # of entry points, and the prefix of each hook

# Under pytest: its plugins, by name, that apply to the running test. None stands for `-p no:NAME`.
from_pytest: Callable[[], Iterable[tuple[str, object]]] = tuple
_origins: dict[object, str] = {}


class PluginCrashed(Inconclusive):
    """What a plugin would have added is missing, so nothing may pass."""


class _Hooks:
    """The hooks, and our own answers. Each gives a list, in which a module stands for all its classes."""

    def kube_harness_checkers(self) -> Iterable[object]:
        """Subclasses of `Checker`, which judge every history."""
        return modules_in("harness.checkers")

    def kube_harness_faults(self) -> Iterable[object]:
        """Subclasses of `Fault`, for schedules and the random mix."""
        return modules_in("harness.faults")

    def kube_harness_steps(self) -> Iterable[object]:
        """Subclasses of `Step`, for rehearsals."""
        return modules_in("harness.rehearse.steps")

    def kube_harness_kinds(self) -> Iterable[object]:
        """Further kinds to record, each as (apiVersion, kind)."""
        return ()

    def kube_harness_commands(self) -> Iterable[object]:
        """Subcommands, each as (name, summary, main). `main` takes the arguments and gives an exit status."""
        return ()


class _Manager(pluggy.PluginManager):
    """As under pytest, a hook is known by its name and needs no decorator."""

    def parse_hookspec_opts(self, module_or_class: object, name: str) -> Any:
        return {"firstresult": False} if name.startswith(_GROUP) else None

    def parse_hookimpl_opts(self, plugin: object, name: str) -> Any:
        if not name.startswith(_GROUP) or name in vars(_Hooks):
            return {} if name.startswith(_GROUP) else None
        if meant := difflib.get_close_matches(name, vars(_Hooks), 1, 0.93):  # or it would never be called
            raise NameError(f"there is no hook {name}; did you mean {meant[0]}?")
        return None


def modules_in(package: str) -> list[ModuleType]:
    found = pkgutil.iter_modules(importlib.import_module(package).__path__, f"{package}.")
    return [importlib.import_module(one.name) for one in found]


def subjects(module: str) -> list[str]:
    """That module of each plugin that comes with the harness."""
    found = sorted(Path(__file__).parent.glob(f"subjects/*/{module}.py"))
    return [f"harness.subjects.{path.parent.name}.{module}" for path in found]


def on_call(module: str) -> Callable[[list[str]], int]:
    """A command's `main`, imported only if it is run."""
    return lambda arguments: int(importlib.import_module(module).main(arguments))


def plugin_of(added: object) -> str:
    """The name of the plugin that a class, or an instance of one, came from."""
    kind = added if isinstance(added, type) else type(added)
    return _origins.get(kind, OURS if kind.__module__.startswith("harness.") else kind.__module__)


@contextmanager
def blame(plugin: str, doing: str, *, strictly: bool = False) -> Iterator[None]:
    """Name the plugin if the block crashes. Our own errors are results, not crashes, unless `strictly`."""
    __tracebackhide__ = True
    try:
        yield
    except (KeyboardInterrupt, GeneratorExit):
        raise
    except BaseException as error:  # sys.exit(0) must not become a pass
        ours = isinstance(error, HarnessError | Inconclusive | SetupFailed | AssertionError)
        if ours and type(error) is not AssertionError and not strictly:
            raise
        raise PluginCrashed(f"plugin {plugin} crashed {doing}: {error!r} {raised_at(error)}") from error


def raised_at(error: BaseException) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"in {frame.name}, {Path(frame.filename).name}:{frame.lineno}"


def gather(hook: str, take: Callable[[str, Any], object], crashes: list[PluginCrashed] | None = None) -> None:
    """Give `take` each thing that a plugin adds, after the plugin's name.

    A plugin that crashes, or whose answer `take` refuses, is raised; or else added to `crashes`.
    """
    manager = _Manager(_GROUP)
    manager.add_hookspecs(_Hooks)
    guests = dict(from_pytest())
    for name, plugin in [*_installed(), *guests.items()]:
        if guests.get(name, plugin) is None:
            continue
        try:
            with blame(name, "on loading", strictly=True):
                plugin = plugin.load() if isinstance(plugin, EntryPoint) else plugin
                if manager.is_registered(plugin):
                    continue
                manager.register(plugin, str(id(plugin)))
            with blame(name, f"in {_GROUP}_{hook}", strictly=True):
                for answer in getattr(manager.hook, f"{_GROUP}_{hook}").get_hookimpls():
                    for added in (answer.function() or ()) if answer.plugin is plugin else ():
                        take(name, added)
        except PluginCrashed as crash:
            if crashes is None:
                raise
            crashes.append(crash)


def classes(hook: str, base: type[T], crashes: list[PluginCrashed] | None = None) -> dict[str, type[T]]:
    """The subclasses of `base` that plugins add, by their `name`: ours first."""
    found: dict[str, type[T]] = {}

    def take(plugin: str, added: Any) -> None:
        if isinstance(added, ModuleType):
            for _, one in inspect.getmembers(added, inspect.isclass):
                if issubclass(one, base) and not inspect.isabstract(one) and hasattr(one, "name"):
                    take(plugin, one)
        elif not (isinstance(added, type) and issubclass(added, base)) or inspect.isabstract(added):
            raise TypeError(f"{added!r} is not a complete subclass of {base.__name__}")
        elif (first := found.setdefault(name := added.name, added)) is not added:  # type: ignore[attr-defined]
            raise ValueError(f"the name {name!r} is taken by plugin {plugin_of(first)}")
        else:
            _origins.setdefault(added, plugin)

    gather(hook, take, crashes)
    return found


@cache
def _installed() -> list[tuple[str, object]]:
    bundled = [(f"{OURS}-{name.split('.')[2]}", importlib.import_module(name)) for name in subjects("plugin")]
    outside = sorted(entry_points(group=_GROUP), key=lambda one: one.name)
    return [(OURS, _Hooks()), *bundled, *((one.name, one) for one in outside)]
