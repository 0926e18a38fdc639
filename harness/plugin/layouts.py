"""How many generated layouts to run, and which."""

import pytest

from harness.plugin._spellings import adder, options

_DEFAULT_COUNT = 4
_AT_ONCE = 10


def pytest_addoption(parser: pytest.Parser) -> None:
    add = adder(parser)
    add(
        "--layouts",
        type=int,
        default=_DEFAULT_COUNT,
        metavar="N",
        help=f"how many generated layouts to run against the scheduler (default: {_DEFAULT_COUNT})",
    )
    add("--layout-seed", type=int, default=1, metavar="N", help="the first layout's seed (default: 1)")


def pytest_configure(config: pytest.Config) -> None:
    if options(config).layouts < 1:
        raise pytest.UsageError(f"--layouts must be 1 or more, not {options(config).layouts}")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "layout_seeds" in metafunc.fixturenames:
        option = options(metafunc.config)
        seeds = range(option.layout_seed, option.layout_seed + option.layouts)
        batches = [seeds[first : first + _AT_ONCE] for first in range(0, len(seeds), _AT_ONCE)]
        metafunc.parametrize("layout_seeds", batches, ids=lambda batch: f"{batch[0]}-{batch[-1]}")
