"""The webhook's image, made from the Python that is running, so that nothing has to be pulled."""

import importlib.machinery
import importlib.metadata
import importlib.util
import marshal
import sys
import sysconfig
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import orjson
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from harness.errors import HarnessError, Unsupported
from harness.images import Layer, write_archive
from harness.tools import built_once, fingerprint

_REPOSITORY = "kube-harness.test/pod-scaler"
_HOME = "/opt/python"
_STANDARD = f"{_HOME}/{sys.platlibdir}/python{sysconfig.get_python_version()}"
_SITE = f"{_STANDARD}/site-packages"

_OWN_MODULES = (
    *("__init__.py", "errors.py", "clock.py", "terminal.py", "wording.py", "markup.py"),
    *("kube", "subjects/podscaler"),
)
_LIBRARIES = ("aiohttp", "orjson", "prometheus-client", "pyyaml")  # that the webhook imports
_UNUSED = {
    *("__pycache__", "site-packages", "dist-packages", "test", "tests", "deploy", "sitecustomize"),
    *("curses", "dbm", "distutils", "ensurepip", "idlelib", "lib2to3", "pydoc_data", "sqlite3", "tkinter"),
    *("turtle", "turtledemo", "unittest", "venv", "xml", "xmlrpc"),
    *("_curses", "_curses_panel", "_dbm", "_gdbm", "_sqlite3", "_tkinter", "nis", "readline"),
}


class Image(NamedTuple):
    name: str
    archive: Path | None = None  # None when the nodes have it, or can pull it
    is_ours: bool = False


def own_image() -> Image:
    if sys.platform != "linux":
        raise Unsupported(
            "the pod-scaler's image can be assembled only on Linux: build its Dockerfile, and pass the "
            "result to --pod-scaler-image"
        )
    modules = dict(_modules())
    tag = fingerprint(sys.version, *modules, *map(Path.read_bytes, [Path(__file__), *modules.values()]))
    name = f"{_REPOSITORY}:{tag}"
    folder = built_once(f"images/pod-scaler-{tag}", lambda empty: _write(empty / "image.tar", name, modules))
    return Image(name, folder / "image.tar", is_ours=True)


def named_image(name_or_archive: str) -> Image:
    """An image by its name, or in a file that `docker save` or `podman save` wrote."""
    archive = Path(name_or_archive)
    if not (archive.is_file() or archive.suffix == ".tar"):
        return Image(name_or_archive)
    try:
        with tarfile.open(archive) as tar:
            listing = tar.extractfile("manifest.json")
            return Image(
                orjson.loads(listing.read() if listing else b"")[0]["RepoTags"][0], archive.absolute()
            )
    except (OSError, tarfile.TarError, ValueError, LookupError, TypeError) as error:
        raise HarnessError(f"{archive} is not the archive of a tagged image: {error}") from None


def _modules() -> Iterator[tuple[str, Path]]:
    """Each file of Python code or machine code, by its path in the image."""
    yield from _files(_STANDARD, Path(sysconfig.get_path("stdlib")))
    needed = {name for library in _LIBRARIES for name in _with_requirements(library)}
    for name, owners in sorted(importlib.metadata.packages_distributions().items()):
        wanted = name.isidentifier() and needed.intersection(map(canonicalize_name, owners))
        if wanted and (spec := importlib.util.find_spec(name)) and spec.origin:
            source = Path(spec.origin).parent if spec.submodule_search_locations else Path(spec.origin)
            yield from _files(f"{_SITE}/{source.name}", source)
    for name in _OWN_MODULES:
        yield from _files(f"{_SITE}/harness/{name}", Path(__file__).parents[3] / name)


def _with_requirements(library: str) -> Iterator[str]:
    yield canonicalize_name(library)
    for requirement in map(Requirement, importlib.metadata.requires(library) or ()):
        if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
            yield from _with_requirements(requirement.name)


def _files(path: str, source: Path) -> Iterator[tuple[str, Path]]:
    if source.is_dir():
        for child in sorted(source.iterdir()):
            if child.name.partition(".")[0] not in _UNUSED and not child.name.startswith(
                ("config-", "_test")
            ):
                yield from _files(f"{path}/{child.name}", child)
    elif source.suffix in (".py", ".so", ".css") and source.exists():
        yield path, source


def _write(archive: Path, name: str, modules: dict[str, Path]) -> None:
    layer, python = Layer(), f"{_HOME}/bin/python"
    layer.program(python, Path(sys.executable).resolve())
    for path, source in modules.items():
        if source.suffix == ".py":
            layer.file(f"{path}c", _compiled(source))
        else:
            layer.file(path, source)
        if source.suffix == ".so":
            layer.libraries(source)
    write_archive(
        archive,
        name,
        [layer],
        entrypoint=[python, "-m", "harness.subjects.podscaler"],
        environment={"PYTHONHOME": _HOME, "PYTHONPATH": _SITE, "PYTHONUTF8": "1"},
        user="65532",
    )


def _compiled(source: Path) -> bytes:
    """Bytecode in place of source: half the size, and a pod need not compile it at each start."""
    code = importlib.machinery.SourceFileLoader(source.stem, str(source)).get_code(source.stem)
    return importlib.util.MAGIC_NUMBER + bytes(12) + marshal.dumps(code)
