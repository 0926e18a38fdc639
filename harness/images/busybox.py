"""The pause and stress images. They share one layer, so a node holds busybox once."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from harness.images.archive import write_archive
from harness.images.layer import Layer
from harness.kube.stress import STRESS_IMAGE as STRESS_IMAGE
from harness.tools import built_once, distribution_prefix, distribution_program, fingerprint, search_paths

PAUSE_IMAGE = "kube-harness.test/pause:1"
STRESS_CONTEXT = Path(__file__).parent / "stress"  # for `docker build`, where the archive cannot be made

_APPLETS = (  # noqa: SIM905
    "awk cat cut date dd df du echo env fallocate grep head httpd id kill ls mkdir mv nc printf ps rm "
    "sed seq sh sleep stat tail test timeout touch tr true wc xargs"
).split()
_PAUSE = "trap 'exit 0' INT TERM; while :; do sleep inf & wait; done"


def pause_archive(name: str = PAUSE_IMAGE) -> Path:
    """The image that holds a pod's namespaces open."""
    return _archive("pause", name, [], ["/bin/sh", "-c", _PAUSE])


def stress_archive() -> Path:
    """The image that carries out the actions of `harness.kube.stress`."""
    script = (STRESS_CONTEXT / "stress.sh").read_text()
    layer = Layer()
    layer.file("/stress", script, mode=0o755)
    layer.file("/www/index.html", "ok\n")
    layer.directory("/scratch", mode=0o1777)
    return _archive("stress", STRESS_IMAGE, [layer], ["/stress"], script)


def busybox_program() -> Path:
    """The static busybox where it can be fetched, because the one on PATH may lack applets."""
    if shutil.which("apt-get"):
        unpacked = search_paths(distribution_prefix(["busybox-static"]))["PATH"]
        if found := shutil.which("busybox", path=unpacked):
            return Path(found)
    return distribution_program("busybox", package="busybox-static")


def _archive(label: str, name: str, layers: Sequence[Layer], entrypoint: list[str], *inputs: str) -> Path:
    busybox = busybox_program()

    def build(directory: Path) -> None:
        base = Layer()
        base.program("/bin/busybox", busybox)
        for applet in _APPLETS:
            base.symlink(f"/bin/{applet}", "busybox")
        write_archive(
            directory / "image.tar", name, [base, *layers], entrypoint=entrypoint, user="65532:65532"
        )

    recipe = fingerprint(name, busybox.read_bytes(), Path(__file__).read_bytes(), *inputs)
    return built_once(f"images/{label}-{recipe}", build) / "image.tar"
