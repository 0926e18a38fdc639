"""A program written against a release keeps working. Each release's folder has the listing that it gave."""

import json
from pathlib import Path

import pytest

from harness.subjects.podscaler.flags import read_flags
from tests.compatibility import surface

LISTINGS = sorted(Path(__file__).parent.glob("*/surface.json"))


@pytest.fixture(params=LISTINGS, ids=lambda path: path.parent.name)
def released(request):
    return json.loads(request.param.read_text())


def takes_the_same(old, new):
    """Whether each call that suited the old signature means the same with the new."""
    old, new = ([line.split(" ", 2) for line in signature] for signature in (old, new))
    by_name = {name: (index, kind, default) for index, (name, kind, default) in enumerate(new)}
    for index, (name, kind, default) in enumerate(old):
        if kind.startswith("VAR_"):  # its name is nobody's business
            places = [at for at, one in enumerate(new) if one[1] == kind]
            if not places or (kind == "VAR_POSITIONAL" and places != [index]):
                return False
            continue
        now_index, now_kind, now_default = by_name.pop(name, (None, None, "required"))
        if now_kind not in (kind, "POSITIONAL_OR_KEYWORD") or (kind != "KEYWORD_ONLY" and now_index != index):
            return False
        if default not in ("required", now_default) and (default != "optional" or now_default == "required"):
            return False
    return all(default != "required" or kind.startswith("VAR_") for _, kind, default in by_name.values())


@pytest.mark.parametrize(
    ("new", "same"),
    [
        (lambda a, b=1, *, c=2: 0, True),
        (lambda a, b=1, c=2, d=3: 0, True),
        (lambda a=0, b=1, *, d=3, c=2: 0, True),
        (lambda x, b=1, *, c=2: 0, False),
        (lambda a, *, b=1, c=2: 0, False),
        (lambda a, d=3, b=1, *, c=2: 0, False),
        (lambda a, b, *, c=2: 0, False),
        (lambda a, b=5, *, c=2: 0, False),
        (lambda a, b=1: 0, False),
        (lambda a, b=1, *, c=2, d: 0, False),
    ],
)
def test_signatures_are_compared_as_a_caller_feels_them(new, same):
    old = surface.signature_of(lambda a, b=1, *, c=2: 0)

    assert takes_the_same(old, surface.signature_of(new)) is same


def test_each_name_is_there_and_takes_the_same_arguments(released):
    names = surface.python_names()

    def is_kept(name, old):
        new = names[name]
        if name.endswith(" bases"):
            return set(old) <= set(new)
        if isinstance(old, list):
            return isinstance(new, list) and takes_the_same(old, new)
        return old == new

    assert [name for name in released["python"] if name not in names] == []
    assert {name: names[name] for name, old in released["python"].items() if not is_kept(name, old)} == {}


def test_each_command_accepts_its_flags(released, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KUBE_HARNESS_STATE", str(tmp_path))

    assert [line for line in released["commands"] if not surface.parse_only(line.split())] == []
    assert not surface.parse_only(["down", "--nam", "1"])


def test_the_pod_scaler_accepts_its_flags_and_has_the_same_defaults(released):
    needed = ["--mode=producer", "--cache-dir=cache"]

    assert read_flags([*released["pod-scaler flags"], *needed]) == read_flags(needed)


def test_pytest_accepts_each_option_and_it_sets_something(released, pytester):
    def settings(*words):
        return vars(pytester.parseconfig("-p", "no:locust", *words).option) | {"basetemp": None}

    plain = settings()

    assert settings() == plain
    assert [word for word in released["pytest options"] if settings(word) == plain] == []


def test_each_fixture_is_there(released, pytester):
    pytester.makepyfile(f"def test_all({', '.join(released['fixtures'])}): ...")

    assert pytester.runpytest_subprocess("-p", "no:locust", "--setup-plan").ret == 0


def test_the_action_has_its_inputs_and_requires_no_new_one(released):
    inputs = surface.action_inputs()

    assert {name: inputs.get(name) for name in released["action inputs"]} == released["action inputs"]
    assert [name for name in inputs.keys() - released["action inputs"] if inputs[name]["required"]] == []
