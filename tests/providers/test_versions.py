"""Which version a request gets, and from whose programs."""

import sys
from types import SimpleNamespace

import pytest

from harness import providers
from harness.errors import HarnessError
from harness.providers import ClusterRequest, choice, lifecycle, registry
from harness.tools.binaries import CONTROL_PLANE, NODE


@pytest.fixture(autouse=True)
def started(monkeypatch, tmp_path):
    """The requests that reach a provider. Each can run here, and makes nothing."""
    requests = []
    provider = SimpleNamespace(
        obstacle=lambda: None, start=lambda request, home: requests.append(request), remove=lambda home: None
    )
    for name in choice.PREFERENCE:
        monkeypatch.setitem(sys.modules, f"harness.providers.{name}", provider)
    monkeypatch.setenv("KUBE_HARNESS_STATE", str(tmp_path / "state"))
    yield requests
    for home in registry.homes():
        lifecycle.remove(home)


@pytest.fixture
def build(tmp_path):
    def make(release, names=CONTROL_PLANE + NODE):
        for name in names:
            (tmp_path / name).write_text(f"#!/bin/sh\necho 'Kubernetes {release}'\n")
            (tmp_path / name).chmod(0o755)
        return tmp_path

    return make


@pytest.mark.parametrize("version", ["1.35", "1.36", "v1.37"])
def test_kind_takes_versions_that_are_not_packaged(started, version):
    providers.start(ClusterRequest(provider="kind", version=version))
    assert started[0].version == version.removeprefix("v")


@pytest.mark.parametrize("provider", ["native", "sim"])
def test_the_others_say_how_to_get_such_a_version(provider):
    with pytest.raises(HarnessError, match=r"1\.36 are not packaged.*kind.*--cluster-binaries"):
        providers.start(ClusterRequest(provider=provider, version="1.36"))


@pytest.mark.parametrize(
    ("release", "version"), [("v1.36.2", "1.36"), ("v1.39.0-rc.1", "1.39"), ("v1.33.5-eks-113cf36", "1.33")]
)
def test_any_build_runs_as_the_version_that_it_is_and_never_on_kind(started, build, release, version):
    for wish in (None, version, release):
        providers.start(ClusterRequest(binaries=build(release), version=wish))
    assert {(request.provider, request.version) for request in started} == {("native", version)}


def test_only_native_needs_the_programs_of_a_node(build):
    directory = build("v1.36.2", CONTROL_PLANE)
    providers.start(ClusterRequest(provider="sim", binaries=directory))
    with pytest.raises(HarnessError, match="has no kubelet, kube-proxy; the sim provider"):
        providers.start(ClusterRequest(provider="native", binaries=directory))


@pytest.mark.parametrize(
    ("release", "wishes", "complaint"),
    [
        ("v1.36.2", {"version": "1.34"}, r"holds Kubernetes v1\.36\.2, not 1\.34"),
        ("v1.36.2", {"provider": "kind"}, "node image"),
        ("v1.36.2", {"kubeconfig": "config"}, "runs its own programs"),
        ("v1.30.9", {}, r"1\.31 is the oldest"),
        ("v0.0.0-master+$Format:%H$", {}, "build it with `make`"),
        ("of no version", {}, "names no version"),
    ],
)
def test_a_build_that_does_not_fit_is_refused(started, build, release, wishes, complaint):
    with pytest.raises(HarnessError, match=complaint):
        providers.start(ClusterRequest(binaries=build(release), **wishes))
    assert started == []


def test_a_directory_that_cannot_be_used_is_refused_with_the_cause(build):
    directory = build("v1.36.2")
    with pytest.raises(HarnessError, match="is not a directory"):
        providers.start(ClusterRequest(binaries=directory / "kubelet"))
    build("v1.35.0", ["kubelet"])
    with pytest.raises(HarnessError, match=r"mixes versions.*kubelet v1\.35\.0"):
        providers.start(ClusterRequest(binaries=directory))
    (directory / "kubelet").chmod(0o644)
    with pytest.raises(HarnessError, match="kubelet, which must be executable"):
        providers.start(ClusterRequest(binaries=directory))
