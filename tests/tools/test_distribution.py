"""Real apt against a repository in a temporary directory, on a machine that has no package lists."""

import hashlib
import shutil
import subprocess

import pytest

from harness.errors import HarnessError
from harness.tools import distribution_prefix, distribution_program


def publish(repository, name, depends=""):
    root = repository / name
    (root / "DEBIAN").mkdir(parents=True, mode=0o755)
    (root / "usr/sbin").mkdir(parents=True)
    (root / "usr/sbin" / name).write_text("#!/bin/sh\n")
    (root / "usr/sbin" / name).chmod(0o755)
    control = (
        f"Package: {name}\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: none\n{depends}"
    )
    (root / "DEBIAN/control").write_text(control)
    subprocess.run(["dpkg-deb", "--build", root], check=True, capture_output=True)
    deb = (repository / f"{name}.deb").read_bytes()
    return f"{control}Filename: {name}.deb\nSize: {len(deb)}\nSHA256: {hashlib.sha256(deb).hexdigest()}\n\n"


@pytest.fixture
def machine(tmp_path, monkeypatch):
    if not shutil.which("apt-get"):
        pytest.skip("this machine has no apt-get")
    repository, machine = tmp_path / "repository", tmp_path / "machine"
    index = publish(repository, "gadget", "Depends: sprocket\n") + publish(repository, "sprocket")
    (repository / "Packages").write_text(index)
    for directory in ("etc/apt/apt.conf.d", "etc/apt/preferences.d", "var/lib/apt/lists"):
        (machine / directory).mkdir(parents=True)
    (machine / "status").touch()
    (machine / "etc/apt/sources.list").write_text(f"deb [trusted=yes] copy:{repository} ./\n")
    (machine / "apt.conf").write_text(
        f'Dir "{machine}"; Dir::State::status "{machine}/status";\n'
        f'APT::Update::Post-Invoke {{ "touch {machine}/hook-ran"; }};\n'
    )
    monkeypatch.setenv("APT_CONFIG", str(machine / "apt.conf"))
    return machine


def programs(prefix):
    return sorted(path.name for path in prefix.rglob("*") if path.is_file())


def test_a_package_is_unpacked_and_the_machine_is_left_as_it_was(machine):
    before = sorted(machine.rglob("*"))
    assert programs(distribution_prefix(["gadget"])) == ["gadget"]
    assert sorted(machine.rglob("*")) == before


def test_missing_dependencies_come_when_asked_for(machine):
    assert programs(distribution_prefix(["gadget"], dependencies=True)) == ["gadget", "sprocket"]


def test_installed_dependencies_come_only_for_a_standalone_prefix(machine):
    (machine / "status").write_text(
        "Package: sprocket\nStatus: install ok installed\nVersion: 1\nArchitecture: all\n"
    )
    assert programs(distribution_prefix(["gadget"], dependencies=True)) == ["gadget"]
    assert programs(distribution_prefix(["gadget"], standalone=True)) == ["gadget", "sprocket"]


def test_a_program_is_found_in_its_package(machine, cache):
    assert distribution_program("gadget", package="gadget").is_relative_to(cache)


def test_an_unknown_package_is_named(machine):
    with pytest.raises(HarnessError, match=r"(?s)cannot fetch absent with apt-get.*absent"):
        distribution_prefix(["absent"])


def test_a_program_on_path_is_preferred(cache):
    assert str(distribution_program("sh", package="dash")) == shutil.which("sh")
    assert not list(cache.iterdir())


def test_another_distribution_is_told_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(HarnessError, match="Install what Debian calls containerd with your package manager"):
        distribution_program("containerd", package="containerd")
