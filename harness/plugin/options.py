"""Command-line options and marks, and choosing tests by behaviour."""

import os

import pytest

from harness.plugin._promise import behaviours_of
from harness.plugin._spellings import adder, options, spellings

_MARKS = (
    "conformance: checks one promise on a quiet cluster",
    "chaos: runs load and faults together",
    "behaviour(*ids): the behaviours that the test checks",
    "needs(*capabilities): skip on a cluster that lacks one",
)


def pytest_addoption(parser: pytest.Parser) -> None:
    add = adder(parser)
    add(
        "--cluster-provider",
        choices=("kind", "native", "sim", "existing"),
        help="default: the first of kind, native and sim that this machine can run",
    )
    add("--cluster-profile", metavar="NAME|FILE", help="the nodes, and each component's settings")
    add("--cluster-version", metavar="1.34", help="the version of Kubernetes")
    add(
        "--cluster-binaries",
        metavar="DIR",
        help="run native or sim on the kube-apiserver, kubelet and other programs in this directory",
    )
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
def pytest_load_initial_conftests(
    early_config: pytest.Config, parser: pytest.Parser, args: list[str]
) -> None:
    """The VALUE of a short `--option VALUE` is no test, unless it may lead to the option's real owner."""

    def is_value(takes_path: bool, word: str) -> bool:
        path = word.partition("::")[0]
        return takes_path or not os.path.exists(path if os.sep in path else f"{path}/conftest.py")  # noqa: PTH110

    if len(words := spellings(parser).attached(args, is_value)) < len(args):
        early_config.known_args_namespace.file_or_dir = parser.parse_known_args(words).file_or_dir


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> int | None:
    """Start again if one of our options was followed by a path.

    pytest looks for the project's settings before it knows a plugin's options. It takes the FILE of
    `--cluster-kubeconfig FILE` for a test, looks there, and so loses `addopts` and `testpaths`.
    """
    invocation = config.invocation_params
    # Workers read the command line again, by when the run may have made the path.
    parallel = bool(getattr(config.option, "numprocesses", None))
    words = spellings(config._parser).attached(
        invocation.args,
        lambda takes_path, word: takes_path and (parallel or os.path.exists(invocation.dir / word)),  # noqa: PTH110
    )
    if hasattr(config, "workerinput") or config.option.inifilename or len(words) == len(invocation.args):
        return None
    if capture := config.pluginmanager.getplugin("capturemanager"):
        capture.stop_global_capturing()  # or the new run would inherit a closed stdin
    return pytest.main(words, invocation.plugins)


def pytest_configure(config: pytest.Config) -> None:
    for mark in _MARKS:
        config.addinivalue_line("markers", mark)
    option, ours = config.option, options(config)
    parallel = getattr(option, "dist", "no") != "no" and len(getattr(option, "tx", ())) > 1
    if parallel and (ours.cluster_kubeconfig or ours.cluster_provider == "existing"):
        raise pytest.UsageError(
            "-n cannot be used on an existing cluster: tests change nodes and classes, so each worker needs "
            "a cluster of its own. Drop -n, or use another provider."
        )


@pytest.hookimpl(trylast=True)  # after -m and -k, which must not quietly drop one
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    wanted = {name.strip() for names in options(config).behaviour for name in names.split(",")}
    if not wanted:
        return
    if unknown := wanted - {name for item in items for name in behaviours_of(item)}:
        raise pytest.UsageError(f"no selected test checks {', '.join(map(repr, sorted(unknown)))}")
    config.hook.pytest_deselected(items=[item for item in items if wanted.isdisjoint(behaviours_of(item))])
    items[:] = [item for item in items if not wanted.isdisjoint(behaviours_of(item))]
