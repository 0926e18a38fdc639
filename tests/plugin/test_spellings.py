"""Our options beside a project's own."""

import re

import pytest

from harness.plugin._spellings import options

TAKEN = ["layouts", "behaviour", "cluster-provider", "cluster-strict"]
OWN = "def pytest_addoption(parser):\n" + "".join(
    f"    parser.addoption('--{name}', default='unset')\n" for name in TAKEN
)
GIVEN = ["--layouts", "mine", "--behaviour=mine", "--cluster-provider", "mine", "--cluster-strict=mine"]


def expecting(value):
    return f"""
def test_own(pytestconfig, layout_seeds):
    for name in {TAKEN}:
        assert pytestconfig.getoption("--" + name) == {value!r}
        assert pytestconfig.getoption(name.replace("-", "_")) == {value!r}
    assert list(layout_seeds) == [7, 8]
"""


OURS = ["--kube-harness-layouts=2", "--layout-seed", "7"]


@pytest.mark.parametrize(
    ("folder", "words"),
    [(".", []), ("tests", []), ("a/b/c", ["a/b/c"]), ("a/b/c", ["-o", "testpaths=a/b/c"])],
)
def test_a_project_gets_its_own_values(pytester, folder, words):
    pytester.makepyfile(**{f"{folder}/conftest": OWN, f"{folder}/test_own": expecting("mine")})

    pytester.runpytest(*GIVEN, *OURS, *words).assert_outcomes(passed=1)


@pytest.mark.parametrize(
    "words", [["-p", "theirs"], ["-p", "harness.plugin", "-p", "theirs", "--disable-plugin-autoload"]]
)
def test_another_plugin_gets_its_own_values_whichever_loads_first(pytester, words):
    pytester.makepyfile(theirs=OWN, test_own=expecting("mine"))
    pytester.syspathinsert()

    pytester.runpytest(*words, *GIVEN, *OURS).assert_outcomes(passed=1)


def test_a_conftest_found_during_collection_gets_its_own_defaults(pytester):
    pytester.makepyfile(**{"a/b/conftest": OWN, "a/b/test_own": expecting("unset")})

    pytester.runpytest(*OURS).assert_outcomes(passed=1)


def test_a_value_meant_for_a_conftest_found_too_late_is_not_quietly_ours(pytester):
    pytester.makepyfile(**{"a/b/conftest": OWN, "a/b/test_own": expecting("3")})

    result = pytester.runpytest("--layouts=3")

    assert result.ret != 0
    assert "write --kube-harness-layouts" in result.stdout.str() + result.stderr.str()


def test_a_projects_flag_does_not_swallow_the_folder_that_defines_it(pytester):
    conftest = "def pytest_addoption(parser): parser.addoption('--layouts', action='store_true')"
    test = "def test_own(pytestconfig): assert pytestconfig.option.layouts is True"
    pytester.makepyfile(**{"a/b/conftest": conftest, "a/b/test_own": test})

    pytester.runpytest("--layouts", "a/b").assert_outcomes(passed=1)


def test_workers_see_both_spellings(pytester):
    pytester.makeconftest(OWN)
    pytester.makepyfile(expecting("mine"))

    pytester.runpytest_subprocess("-n1", *GIVEN, *OURS).assert_outcomes(passed=1)


def test_a_released_spelling_is_still_read_and_set_under_its_released_names(pytester):
    config = pytester.parseconfig("--cluster-provider", "sim", "--behaviour=A", "--kube-harness-behaviour=B")

    assert config.getoption("--cluster-provider") == config.option.cluster_provider == "sim"
    assert options(config).behaviour == ["A", "B"]
    config.option.cluster_provider = "kind"
    assert options(config).cluster_provider == "kind"


def test_every_option_has_the_prefix_and_help_names_both_spellings(pytester):
    section = pytester.runpytest("--help").stdout.str().partition("(kube-harness):")[2].partition("\n\n")[0]
    names = re.findall(r"^  (--[\w-]+)", section, re.MULTILINE)

    assert {"--kube-harness-layouts", "--kube-harness-armada-url"} <= set(names)
    for name in names:
        assert f"or {name.replace('--kube-harness-', '--')}:" in " ".join(section.split())
        assert name.startswith("--kube-harness-")


def test_turning_us_off_turns_off_the_subjects(pytester):
    result = pytester.runpytest("-p", "no:kube-harness", "--help")

    assert not re.search("armada|pod-scaler|kube-harness-", result.stdout.str())
