"""The marks that say what a test checks and what it needs."""

import re

import pytest

from harness.capability import Capability

_ID = re.compile(r"[A-Za-z][\w.-]*", re.ASCII)


def behaviour(first: str, *more: str) -> pytest.MarkDecorator:
    """Name the behaviours that a test checks. Its docstring, or else its name, is the promise."""
    for name in (first, *more):
        if not isinstance(name, str) or not _ID.fullmatch(name):
            raise ValueError(f"a behaviour's id is one word such as 'PRE-19', not {name!r}")
    return pytest.mark.behaviour(first, *more)


def needs(first: str, *more: str) -> pytest.MarkDecorator:
    """Skip the test, with the reason, on a cluster that lacks one of these capabilities."""
    for name in (first, *more):
        if name not in list(Capability):
            raise ValueError(f"{name!r} is not a capability; choose from {', '.join(Capability)}")
    return pytest.mark.needs(*map(str, (first, *more)))
