"""Command-line options and marks, and choosing tests by behaviour."""

import os
from collections.abc import Sequence
from pathlib import Path

import pytest

from harness.plugin._promise import behaviours_of

_MARKS = (
    "conformance: checks one promise on a quiet cluster",
    "chaos: runs load and faults together",
    "behaviour(*ids): the behaviours that the test checks",
    "needs(*capabilities): skip on a cluster that lacks one",
)
_PATH_OPTIONS = (
    "--cluster-kubeconfig",
    "--cluster-profile",
    "--cluster-reports",
    "--chaos-replay",
    "--pod-scaler-image",
    "--armada-ca",
    "--armada-credentials",
    "--armada-guest-credentials",
)


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("kube-harness", "Kubernetes clusters (kube-harness)").addoption
    add(
        "--cluster-provider",
        choices=("kind", "native", "sim", "existing"),
        help="default: the first of kind, native and sim that this machine can run",
    )
    add("--cluster-profile", metavar="NAME|FILE", help="the nodes, and each component's settings")
    add("--cluster-version", metavar="1.34", help="the version of Kubernetes")
    add("--cluster-keep", action="store_true", help="leave the cluster running afterwards")
    add("--cluster-kubeconfig", metavar="FILE", help="test this existing cluster")
    add("--cluster-context", metavar="NAME", help="a context of that kubeconfig")
    add(
        "--cluster-disposable",
        action="store_true",
        help="let an existing cluster take faults and cluster-wide changes",
    )
    add("--cluster-strict", action="store_true", help="a skip or an inconclusive verdict fails the run")
    add("--cluster-stress-image", metavar="IMAGE", help="where an existing cluster gets the stress image")
    add("--cluster-node-image", metavar="IMAGE", help="the node image for kind")
    add(
        "--cluster-reports",
        metavar="DIR",
        default="reports",
        help="where histories and results go (default: reports)",
    )
    add(
        "--behaviour",
        metavar="ID[,ID]",
        action="append",
        default=[],
        help="run only the tests of these behaviours",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> int | None:
    """Start again if one of our options was followed by a path.

    pytest looks for the project's settings before it knows a plugin's options. It takes the FILE of
    `--cluster-kubeconfig FILE` for a test, looks there, and so loses `addopts` and `testpaths`.
    """
    invocation = config.invocation_params
    words = _with_paths_attached(invocation.args, invocation.dir)
    if hasattr(config, "workerinput") or config.option.inifilename or len(words) == len(invocation.args):
        return None
    if capture := config.pluginmanager.getplugin("capturemanager"):
        capture.stop_global_capturing()  # or the new run would inherit a closed stdin
    return pytest.main(words, invocation.plugins)


def _with_paths_attached(words: Sequence[str], directory: Path) -> list[str]:
    attached: list[str] = []
    for word in words:
        if attached and attached[-1] in _PATH_OPTIONS and os.path.exists(directory / word):  # noqa: PTH110
            attached[-1] += f"={word}"
        else:
            attached.append(word)
    return attached


def pytest_configure(config: pytest.Config) -> None:
    for mark in _MARKS:
        config.addinivalue_line("markers", mark)
    option = config.option
    parallel = getattr(option, "dist", "no") != "no" and len(getattr(option, "tx", ())) > 1
    if parallel and (option.cluster_kubeconfig or option.cluster_provider == "existing"):
        raise pytest.UsageError(
            "-n cannot be used on an existing cluster: tests change nodes and classes, so each worker needs "
            "a cluster of its own. Drop -n, or use another provider."
        )


@pytest.hookimpl(trylast=True)  # after -m and -k, which must not quietly drop one
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    wanted = {name.strip() for names in config.option.behaviour for name in names.split(",")}
    if not wanted:
        return
    if unknown := wanted - {name for item in items for name in behaviours_of(item)}:
        raise pytest.UsageError(f"no selected test checks {', '.join(map(repr, sorted(unknown)))}")
    config.hook.pytest_deselected(items=[item for item in items if wanted.isdisjoint(behaviours_of(item))])
    items[:] = [item for item in items if not wanted.isdisjoint(behaviours_of(item))]
