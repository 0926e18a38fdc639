"""What a test says about itself."""

import inspect

import pytest

# `getfixturevalue` leaves no trace among the fixtures that a test declares.
OPENED_A_CLUSTER = pytest.StashKey[bool]()


def behaviours_of(item: pytest.Item) -> list[str]:
    return list(dict.fromkeys(name for mark in item.iter_markers("behaviour") for name in mark.args))


def promise_of(item: pytest.Item) -> str:
    """The first paragraph of the docstring, or else the test's name in words."""
    docstring = inspect.getdoc(item.function) if isinstance(item, pytest.Function) else None
    name, bracket, parameters = item.name.partition("[")
    words = docstring.split("\n\n")[0] if docstring else name.removeprefix("test_").replace("_", " ")
    return f"{' '.join(words.split()).removesuffix('.')} {bracket}{parameters}".rstrip()


def headline_of(item: pytest.Item) -> str:
    ids = ", ".join(behaviours_of(item))
    return f"{ids}: {promise_of(item)}" if ids else promise_of(item)


def area_of(item: pytest.Item) -> str:
    return item.path.parent.name


def uses_harness(item: pytest.Item) -> bool:
    # Another project may well have a `cluster` fixture of its own, so look for what only ours depends on.
    if "running_cluster" in getattr(item, "fixturenames", ()) or OPENED_A_CLUSTER in item.stash:
        return True
    return any(mark.name in ("behaviour", "needs") for node in item.listchain() for mark in node.own_markers)


def skip_reason(report: pytest.TestReport) -> str:
    reason = (
        report.longrepr[2] if isinstance(report.longrepr, tuple | list) else getattr(report, "wasxfail", "")
    )
    return str(reason).removeprefix("Skipped: ") or "expected to fail"
