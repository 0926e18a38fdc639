"""The subjects are plugins: the rest of the harness does not know them."""

import re
from pathlib import Path
from xml.etree import ElementTree

from harness.report.allure_page import _subjects_of

HARNESS = Path(__file__).parents[2] / "harness"


def test_no_file_outside_the_subjects_names_one():
    sources = [path for path in HARNESS.rglob("*.py") if not path.is_relative_to(HARNESS / "subjects")]

    assert len(sources) > 100
    assert [path for path in sources if re.search("(?i)armada|pod.?scaler", path.read_text())] == []


def test_an_unrelated_run_keeps_its_environment(pytester, monkeypatch):
    monkeypatch.delenv("GRPC_VERBOSITY", raising=False)
    pytester.makepyfile("import os\ndef test_environment(): assert 'GRPC_VERBOSITY' not in os.environ")

    pytester.runpytest_subprocess().assert_outcomes(passed=1)


def test_what_only_a_stand_in_showed_is_counted_apart(pytester, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(pytester.path / "summary.md"))
    pytester.makepyfile(
        test_widgets="""
        import pytest
        from harness import behaviour
        from harness.plugin._subjects import record_subject

        @pytest.fixture
        def ours(request): record_subject(request.node, "Widget", "our <copy>", stand_in=True)
        @pytest.fixture
        def theirs(request): record_subject(request.node, "Widget", "theirs", stand_in=False)

        @behaviour("W-1", "W-2")
        def test_real(theirs): pass
        @behaviour("W-2", "W-3")
        def test_stood_in(ours): pass
        @behaviour("W-4")
        def test_failing(ours): assert False
        """
    )

    result = pytester.runpytest_subprocess("--junitxml=junit.xml", "--alluredir=results")

    held = "3 of 4 behaviours held, 2 of them only on a stand-in"
    result.stdout.re_match_lines(
        [r".* \(real\) +1 +- ", r".* \(stand-in\) +1 +1 ", "Widget results are against our <copy>", held]
    )
    summary = (pytester.path / "summary.md").read_text()
    assert held in summary
    assert "against our &lt;copy&gt;" in summary
    shown = ElementTree.parse(pytester.path / "junit.xml").iterfind(".//property[@name='shown_on']")
    assert [one.get("value") for one in shown] == ["real", "stand-in", "stand-in"]
    overview = _subjects_of(pytester.path / "results")
    assert overview == "Widget=our <copy>; theirs\npassed.real=1\npassed.stand-in=1\n"
