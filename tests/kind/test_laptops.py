"""What a laptop is given: as many clusters as its engine holds, and the truth if it has no engine."""

import pytest

from harness.bundled import SUITES
from harness.errors import HarnessError
from harness.providers.choice import choose_provider
from harness.providers.kind import engine, sizing


@pytest.mark.parametrize(
    ("gibibytes", "cores", "inotify", "arguments", "workers"),
    [
        (8, 10, None, ["-m", "conformance"], 0),
        (16, 10, None, ["--cluster-provider=kind"], 2),
        (16, 10, None, [SUITES], 2),
        (64, 10, 512, [SUITES], 4),
        (64, 10, 128, ["-m", "chaos"], 0),
        (64, 2, 512, [SUITES], 0),
        (8, 10, None, ["--cluster-provider=sim"], 10),
        (8, 10, None, [], 10),
    ],
)
def test_n_auto_is_what_the_engine_can_hold(
    pytester, monkeypatch, gibibytes, cores, inotify, arguments, workers
):
    found = engine.Engine(program="docker", address={}, cores=cores, memory=gibibytes << 30)
    for module in ("harness.providers.kind", "harness.providers.kind.engine"):
        monkeypatch.setattr(f"{module}.find_engine", lambda: found)
    monkeypatch.setenv("PYTEST_XDIST_AUTO_NUM_WORKERS", "10")
    monkeypatch.setattr(sizing, "_INOTIFY_LIMIT", pytester.path / "inotify")
    if inotify:
        (pytester.path / "inotify").write_text(f"{inotify}\n")

    config = pytester.parseconfig("-p", "no:locust", *arguments)

    assert config.hook.pytest_xdist_auto_num_workers(config=config) == workers


def test_a_mac_with_no_engine_is_told_what_is_left(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    for name in ("DOCKER_HOST", "KIND_EXPERIMENTAL_PROVIDER"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("platform.machine", lambda: "arm64")

    with pytest.raises(
        HarnessError, match=r"(?s)install Docker or Podman.*sim cannot run.*--cluster-kubeconfig"
    ):
        choose_provider()
