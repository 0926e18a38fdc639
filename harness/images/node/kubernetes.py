"""The Kubernetes part of a node: its programs, and an image under each name that kubeadm will ask for."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from harness.errors import HarnessError
from harness.images import Layer, busybox_program, pause_archive, write_archive
from harness.images.node.system import FILES, IPTABLES_COMMANDS
from harness.tools import conda_prefix, pinned_prefix, search_paths
from harness.tools.pins import COREDNS

_CONTROL_PLANE = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler")
_XTABLES = "usr/lib/x86_64-linux-gnu/xtables"


@dataclass(frozen=True)
class ComponentImage:
    name: str
    archive: Path


def component_images(
    kubernetes: Path, release: str, packages: Path, directory: Path
) -> dict[str, ComponentImage]:
    """Write an archive for each component into `directory`."""
    names = _names_wanted(kubernetes, release)
    layers = {program: Layer() for program in (*_CONTROL_PLANE, "kube-proxy", "coredns")}
    prefixes = {"etcd": pinned_prefix("etcd"), "coredns": conda_prefix([COREDNS])}
    for program, layer in layers.items():
        layer.program(f"/usr/local/bin/{program}", prefixes.get(program, kubernetes) / "bin" / program)
    _add_iptables(layers["kube-proxy"], packages)
    entrypoints = {"coredns": _with_own_corefile(layers["coredns"])}

    for program, layer in layers.items():
        entrypoint = entrypoints.get(program, [program])
        write_archive(directory / f"{program}.tar", names[program], [layer], entrypoint=entrypoint)
    (directory / "pause.tar").write_bytes(pause_archive(names["pause"]).read_bytes())
    return {
        program: ComponentImage(names[program], directory / f"{program}.tar")
        for program in [*layers, "pause"]
    }


def kubernetes_layer(kubernetes: Path, release: str, images: dict[str, ComponentImage]) -> Layer:
    layer = Layer()
    layer.file("/kind/version", f"v{release}\n")
    for program in ("kubeadm", "kubectl", "kubelet"):
        layer.file(f"/usr/bin/{program}", kubernetes / "bin" / program, mode=0o755)
    for program, image in images.items():
        nodes = "control-plane" if program in _CONTROL_PLANE else "everywhere"
        layer.file(f"/kind/images/{nodes}/{program}.tar", image.archive)
    settings = (FILES / "containerd.toml").read_text().replace("PAUSE_IMAGE", images["pause"].name)
    layer.file("/etc/containerd/config.toml", settings)
    return layer


def _names_wanted(kubernetes: Path, release: str) -> dict[str, str]:
    command = [
        str(kubernetes / "bin/kubeadm"),
        "config",
        "images",
        "list",
        f"--kubernetes-version=v{release}",
    ]
    listing = subprocess.run(command, capture_output=True, text=True)
    if listing.returncode:
        raise HarnessError(f"kubeadm cannot list its images: {listing.stderr.strip()}")
    return {name.rpartition("/")[2].partition(":")[0]: name for name in listing.stdout.split()}


def _add_iptables(layer: Layer, packages: Path) -> None:
    libraries = [Path(directory) for directory in search_paths(packages)["LD_LIBRARY_PATH"].split(":")]
    program = packages / "usr/sbin/xtables-legacy-multi"
    layer.program("/usr/sbin/xtables-legacy-multi", program, library_path=libraries)
    for command in IPTABLES_COMMANDS:
        layer.symlink(f"/usr/sbin/{command}", program.name)
    layer.tree(_XTABLES, packages / _XTABLES)
    # Of the extensions that kube-proxy uses, this is the one that needs a further library.
    layer.libraries(packages / _XTABLES / "libxt_statistic.so", library_path=libraries)


def _with_own_corefile(layer: Layer) -> list[str]:
    """An entry point that drops kubeadm's arguments, whose Corefile is too new for this CoreDNS."""
    layer.file("/Corefile", FILES / "Corefile")
    layer.program("/bin/sh", busybox_program())
    return ["/bin/sh", "-c", "exec coredns -conf /Corefile"]
