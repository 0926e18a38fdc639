"""How many generated layouts to run, and which."""

import pytest

_DEFAULT_COUNT = 4
_AT_ONCE = 10


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("kube-harness").addoption
    add(
        "--layouts",
        type=int,
        default=_DEFAULT_COUNT,
        metavar="N",
        help=f"how many generated layouts to run against the scheduler (default: {_DEFAULT_COUNT})",
    )
    add("--layout-seed", type=int, default=1, metavar="N", help="the first layout's seed (default: 1)")


def pytest_configure(config: pytest.Config) -> None:
    if config.option.layouts < 1:
        raise pytest.UsageError(f"--layouts must be 1 or more, not {config.option.layouts}")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "layout_seeds" in metafunc.fixturenames:
        option = metafunc.config.option
        seeds = range(option.layout_seed, option.layout_seed + option.layouts)
        batches = [seeds[first : first + _AT_ONCE] for first in range(0, len(seeds), _AT_ONCE)]
        metafunc.parametrize("layout_seeds", batches, ids=lambda batch: f"{batch[0]}-{batch[-1]}")
