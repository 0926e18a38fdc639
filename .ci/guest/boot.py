"""Boot Debian's kernel under QEMU with cgroup v2 alone, run pytest there, and exit as it did."""

import compileall
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from harness.errors import HarnessError
from harness.images import pause_archive, stress_archive
from harness.images.busybox import busybox_program
from harness.providers.native.toolbox import gather
from harness.tools import built_once, cache_directory, distribution_prefix, pinned_prefix, search_paths

HERE = Path(__file__).parent
REPORTS = Path("reports").absolute()
STATUS = REPORTS / "cgroup2-status"
TIME_SCALE = "15"
HOURS = 3

# Enough to reach the host's files. The kernel loads the rest from there.
EARLY_MODULES = [
    "virtio_pci",
    "virtio_blk",
    "9pnet_virtio",
    "9p",
    "crc32c_generic",
    "ext4",
    "overlay",
    "loop",
]


def main(arguments: list[str]) -> int:
    init = "none" if "--without-systemd" in arguments else "systemd"
    arguments = [argument for argument in arguments if argument != "--without-systemd"]
    if init == "systemd" and not Path("/lib/systemd/systemd").exists():
        raise HarnessError("the guest boots this machine's systemd: install it, or pass --without-systemd")

    qemu = distribution_prefix(["qemu-system-x86"], dependencies=True)
    kernel = debian_kernel()
    # The guest has no network, so whatever a cluster needs is fetched now.
    toolbox = gather(version_in(arguments))
    pinned_prefix("etcd"), pause_archive(), stress_archive()

    compileall.compile_dir("harness", quiet=1)  # fifteen times cheaper out here
    REPORTS.mkdir(exist_ok=True)
    STATUS.unlink(missing_ok=True)
    with tempfile.TemporaryDirectory(dir=cache_directory()) as name:
        scratch = Path(name)
        write_initramfs(scratch, indexed_modules(kernel), init, arguments)
        format_disk = [toolbox.programs["mkfs.ext4"], "-q", "-O^has_journal", scratch / "disk", "20G"]
        subprocess.run(format_disk, env=toolbox.environment, stdout=subprocess.DEVNULL, check=True)
        subprocess.run(
            machine(qemu, next(kernel.glob("boot/vmlinuz-*")), scratch),
            env=os.environ
            | search_paths(qemu)
            | {"QEMU_MODULE_DIR": str(qemu / "usr/lib/x86_64-linux-gnu/qemu")},
            stdin=subprocess.DEVNULL,
            timeout=HOURS * 3600,
            check=True,
        )
    if not STATUS.exists():
        raise HarnessError("the guest stopped before pytest had finished")
    status = int(STATUS.read_text())
    STATUS.unlink()
    return status


def version_in(arguments: list[str]) -> str | None:
    found = re.search(r"--cluster-version[= ](\S+)", " ".join(arguments))
    return found[1] if found else None


def debian_kernel() -> Path:
    found = re.search(
        r"Depends: (linux-image-\S+)", subprocess.getoutput("apt-cache depends linux-image-amd64")
    )
    if not found:
        raise HarnessError(
            "the guest's kernel is Debian's linux-image-amd64: use Debian, after apt-get update"
        )
    return distribution_prefix([found[1]])


def indexed_modules(kernel: Path) -> Path:
    """The kernel's /lib/modules/RELEASE, with the index that installing it would have made."""
    modules = next(kernel.glob("**/lib/modules/*"))

    def index(root: Path) -> None:
        shutil.copytree(modules, root / "lib/modules" / modules.name, symlinks=True, copy_function=os.link)
        subprocess.run([busybox_program(), "depmod", "-b", root, modules.name], check=True)

    return built_once(f"guest/modules-{kernel.name}", index) / "lib/modules" / modules.name


def early_modules(modules: Path) -> list[Path]:
    """Each after those that it needs."""
    needs = dict(line.split(":") for line in (modules / "modules.dep").read_text().splitlines())
    by_name = {Path(path).name.partition(".")[0].replace("-", "_"): path for path in needs}

    def closure(path: str) -> list[str]:
        return [*(each for need in needs[path].split() for each in closure(need)), path]

    paths = [path for name in EARLY_MODULES if name in by_name for path in closure(by_name[name])]
    return [modules / path for path in dict.fromkeys(paths)]


def job(arguments: list[str]) -> str:
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(Path.home()),
        "KUBE_HARNESS_CACHE": str(cache_directory().parent),
        "KUBE_HARNESS_STATE": "/run/state",
        "KUBE_HARNESS_TIME_SCALE": os.environ.get("KUBE_HARNESS_TIME_SCALE", TIME_SCALE),
    }
    pytest = [
        sys.executable,
        "-m",
        "pytest",
        "--cluster-provider=native",
        f"--cluster-profile={HERE.absolute() / 'profile.yaml'}",
        "-o",
        "testpaths=suites/eviction",
        "-v",
        "--color=no",
        *arguments,
    ]
    return f"""
        export {shlex.join(f"{name}={value}" for name, value in environment.items())}
        cd {shlex.quote(str(Path.cwd()))}
        echo "Linux $(uname -r), $(stat -fc %T /sys/fs/cgroup), in $(cat /proc/self/cgroup)"
        {shlex.join(pytest)} 2>&1
        echo $? > {shlex.quote(str(STATUS))}
        /run/guest/busybox poweroff -f
    """


def write_initramfs(scratch: Path, modules: Path, init: str, arguments: list[str]) -> None:
    root = scratch / "initramfs"
    for directory in ("bin", "modules"):
        (root / directory).mkdir(parents=True)
    shutil.copy(busybox_program(), root / "bin/busybox")
    for name in ("init", "job.service"):
        shutil.copy(HERE / name, root)
    early = [Path(shutil.copy(module, root / "modules")) for module in early_modules(modules)]
    (root / "modules/order").write_text("".join(f"{module.name}\n" for module in early))
    settings = {"INIT": init, "MODULES": modules.parent.resolve(), "REPORTS": REPORTS}
    (root / "settings").write_text("".join(f"{k}={shlex.quote(str(v))}\n" for k, v in settings.items()))
    (root / "job").write_text(job(arguments))

    listing = "\n".join(str(path.relative_to(root)) for path in sorted(root.rglob("*")))
    pack = [busybox_program(), "cpio", "-o", "-H", "newc", "-F", scratch / "initrd"]
    subprocess.run(pack, cwd=root, input=listing, text=True, capture_output=True, check=True)


def machine(qemu: Path, kernel: Path, scratch: Path) -> list[str]:
    firmware = [f"-L {shlex.quote(str(qemu / 'usr/share' / name))}" for name in ("qemu", "seabios")]
    # Newer processors' AES, AVX and string copies are slow to emulate. So is the HPET, which the kernel would
    # choose as its clock.
    return shlex.split(f"""
        qemu-system-x86_64 {" ".join(firmware)} -nodefaults -nic none -display none -serial stdio -no-reboot
        -accel tcg,thread=multi -cpu Nehalem -smp 2 -m 6G
        -kernel {shlex.quote(str(kernel))} -initrd {shlex.quote(str(scratch / "initrd"))}
        -append 'console=ttyS0 quiet loglevel=1 panic=-1 mitigations=off tsc=reliable cgroup_no_v1=all'
        -drive {shlex.quote(f"file={scratch / 'disk'},format=raw,if=virtio,cache=unsafe")}
        -virtfs local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap
        -virtfs {shlex.quote(f"local,path={REPORTS},mount_tag=reports,security_model=none")}
    """)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(main(sys.argv[1:]))
    except HarnessError as error:
        print(f"cgroup2: {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
