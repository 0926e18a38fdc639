"""The node's operating system: unpacked packages, and what their install scripts would have done."""

from pathlib import Path

from harness.images import Layer
from harness.tools import distribution_prefix, pinned_prefix

FILES = Path(__file__).parent / "files"
IPTABLES_COMMANDS = [
    f"{family}{verb}" for family in ("iptables", "ip6tables") for verb in ("", "-save", "-restore")
]

_PACKAGES = [
    *("systemd", "containerd", "runc", "iptables", "iproute2", "conntrack"),
    *("bash", "dash", "coreutils", "diffutils", "findutils", "grep", "sed", "tar", "mount", "util-linux"),
]
_MERGED_INTO_USR = ("bin", "sbin", "lib", "lib64")
_UNUSED = (
    *("usr/share/man", "usr/share/info", "usr/share/locale", "usr/lib/x86_64-linux-gnu/gconv"),
    *("usr/bin/containerd-shim", "usr/bin/containerd-shim-runc-v1"),
)
# In a privileged container these would act on the host.
_MASKED_UNITS = (
    "dev-hugepages.mount",
    "getty.target",
    "modprobe@.service",
    "proc-sys-fs-binfmt_misc.automount",
    "sys-fs-fuse-connections.mount",
    "sys-kernel-config.mount",
    "sys-kernel-debug.mount",
    "sys-kernel-tracing.mount",
    "systemd-binfmt.service",
    "systemd-journald-audit.socket",
    "systemd-modules-load.service",
    "systemd-pstore.service",
    "systemd-random-seed.service",
    "systemd-remount-fs.service",
    "systemd-repart.service",
    "systemd-sysctl.service",
    "timers.target",
)
_UNITS = "/etc/systemd/system"


def system_packages() -> Path:
    return distribution_prefix(_PACKAGES, standalone=True)


def system_layer(packages: Path) -> Layer:
    layer = Layer()
    _unpack(layer, packages)
    layer.file("/etc/passwd", "root:x:0:0:root:/root:/bin/bash\n")
    layer.file("/etc/group", "root:x:0:\n")
    layer.file("/etc/machine-id", "")
    for directory in ("/etc/cni/net.d", "/etc/kubernetes/manifests", "/var/log/pods"):
        layer.directory(directory)
    layer.symlink("/var/run", "/run")
    for command in IPTABLES_COMMANDS:
        layer.symlink(f"/usr/sbin/{command}", "xtables-legacy-multi")
    for plugin in ("host-local", "loopback", "portmap", "ptp"):
        layer.file(f"/opt/cni/bin/{plugin}", pinned_prefix("cni-plugins") / "lib/cni" / plugin, mode=0o755)
    for script in FILES.glob("*.sh"):
        layer.file(f"/kind/bin/{script.name}", script, mode=0o755)
    layer.file("/kind/pod-network.conflist", FILES / "pod-network.conflist")
    layer.file("/kind/manifests/default-cni.yaml", FILES / "default-cni.yaml")
    _set_up_systemd(layer)
    return layer


def _unpack(layer: Layer, packages: Path) -> None:
    unused = {packages / path for path in _UNUSED}
    for name in _MERGED_INTO_USR:
        layer.symlink(name, f"usr/{name}")
    layer.tree("/", packages, skip=unused.__contains__)


def _set_up_systemd(layer: Layer) -> None:
    for unit in [*FILES.glob("*.service"), *FILES.glob("*.slice")]:
        layer.file(f"{_UNITS}/{unit.name}", unit)
    for service in ("containerd.service", "import-images.service", "kubelet.service"):
        layer.symlink(f"{_UNITS}/multi-user.target.wants/{service}", f"../{service}")
    for masked in _MASKED_UNITS:
        layer.symlink(f"{_UNITS}/{masked}", "/dev/null")
    layer.symlink(f"{_UNITS}/default.target", "/lib/systemd/system/multi-user.target")
    # A journal in /run would count as the node's memory, and the kernel's log is the host's.
    layer.file("/etc/systemd/journald.conf", "[Journal]\nStorage=persistent\nSystemMaxUse=64M\nReadKMsg=no\n")
