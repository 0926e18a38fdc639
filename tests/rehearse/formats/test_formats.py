import json
import re
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import cmarkgfm
import jsonschema
import pytest
from cmarkgfm.cmark import Options
from hypothesis import example, given, settings
from hypothesis import strategies as st

from harness.findings import Finding, FindingKind, Location
from harness.patches import Patch
from harness.rehearse import kinds
from harness.rehearse.findings import Report
from harness.rehearse.formats import SUFFIXES, render
from harness.rehearse.formats.markdown import as_markdown, plain

SCHEMA = json.loads((Path(__file__).parent / "sarif-2.1.0/sarif-schema-2.1.0.json").read_bytes())
PIECES = [
    *("::error::x", "##[error]", "##vso[task]", "@all", "#12", "GH-3", "https://a.example", "www.a.example"),
    *("<!-- a -->", "<img src=x>", "</details>", "[a](b)", "![a](b)", "{0}", "%0A", "&lt;", ":tada:", "1."),
    *("```", "---", "\ud800", *"`\\*_~$|#>-+=/:,%\n\r\t\x1b\x00\x85\u202e\xa0 a"),
]
hostile = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)
quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)


def finding(name, **more):
    located = {"location": Location("k8s/web.yaml", 7), **more}
    return Finding(kinds.DRAIN_BLOCKED, f"shop/Deployment/{name}", "It blocks.", "Allow one.", **located)


def full():
    change = {"object": "shop/Deployment/new", "file": None, "action": "patch", "patch": [{"op": "remove"}]}
    return Report(
        findings=[finding("new", patches=(Patch("Drop the budget.", changes=(change,)),))],
        warnings=[finding("warned", location=None, removed_at=Location("k8s/class.yaml", 2))],
        accepted=[finding("excused")],
        existing=[finding("old")],
        fixed=[finding("mended")],
        added_acceptances=["a new excuse"],
        covered=["two workloads"],
        not_covered=["a strange operator"],
        base="main",
        nodes="3 nodes",
    )


def saying(text):
    """With this wherever the input has a say."""
    change = {"object": text, "file": text, "action": "patch", "patch": [text]}
    place, patches = Location(text, 1), (Patch(text, changes=(change,), reason=text),)
    one = Finding(
        kinds.PREEMPTED, text, text, text, text, text, location=place, removed_at=place, patches=patches
    )
    lists = ("covered", "not_covered", "added_acceptances", "unused_acceptances", "assumptions", "steps")
    return Report(
        **{name: [one] for name in ("findings", "warnings", "accepted", "existing", "fixed")},
        **{name: [text] for name in lists},
        **dict.fromkeys(("base", "nodes", "unsettled"), f"{text}."),
        skipped={text: text},
    )


class Page(HTMLParser):
    """As GitHub's own renderer makes it, with raw HTML let through."""

    def __init__(self, markdown):
        super().__init__()
        self.tags, self.prose, self.text, self.in_code = [], "", "", False
        self.feed(cmarkgfm.github_flavored_markdown_to_html(markdown, options=Options.CMARK_OPT_UNSAFE))

    def handle_starttag(self, tag, _):
        self.tags.append(tag)
        self.in_code = tag == "code"

    def handle_endtag(self, tag):
        self.tags.append(f"/{tag}")
        self.in_code = False

    def handle_comment(self, _):
        self.tags.append("comment")

    def handle_data(self, data):
        self.text += data
        self.prose += " " if self.in_code else data


def sarif(report):
    log = json.loads(render(report, "sarif"))
    jsonschema.Draft4Validator(SCHEMA).validate(log)
    return log["runs"][0]


@pytest.mark.parametrize("form", SUFFIXES)
def test_every_format_leads_with_coverage_and_gives_the_line(form):
    text = render(full(), form)

    assert text.index("two workloads") < text.index("a strange operator") < text.index("Deployment/new")
    assert re.search(r"k8s/web\.yaml(:7|,line=7|\",?[\s},]+(\"region\": {\s+)?\"(startLine|line)\": 7)", text)
    assert all(each in text for each in ("k8s/class.yaml", "a new excuse", "Drop the budget."))


@pytest.mark.parametrize("form", ["text", "markdown", "junit"])
def test_what_was_there_before_and_what_is_fixed_are_shown(form):
    text = render(full(), form)

    assert re.search(r"Fixed by this change[^/]*(/summary>\s+-)? drain-blocked shop/Deployment/mended", text)
    assert re.search(r"There before this change[^/]*(/summary>\s+-)? drain-blocked shop/Deployment/old", text)


def test_only_a_new_finding_fails_in_junit():
    suite = ElementTree.fromstring(render(full(), "junit"))[0]

    (failed,) = suite.findall("testcase[failure]")
    assert [failed.get(key) for key in ("name", "file", "line")] == [
        "shop/Deployment/new",
        "k8s/web.yaml",
        "7",
    ]
    assert (suite.get("failures"), suite.get("skipped")) == ("1", "3")


def test_sarif_has_a_rule_for_every_kind_and_errors_only_for_what_fails():
    report = full()
    report.warnings.append(Finding(FindingKind("theirs", "A plugin's"), "a", "b"))

    run = sarif(report)

    assert [rule["id"] for rule in run["tool"]["driver"]["rules"]] == [*kinds.KINDS, "inconclusive", "theirs"]
    assert [(each["level"], each["baselineState"], "suppressions" in each) for each in run["results"]] == [
        ("error", "new", False),
        *[("warning", "new", False)] * 2,
        ("note", "unchanged", False),
        ("note", "new", True),
    ]


def test_a_fingerprint_is_of_the_kind_and_object_and_never_changes():
    moved = replace(finding("web", location=Location("other.yaml", 9)), cause="Other.", step="--drain all")
    findings = [finding("web"), moved, finding("api"), replace(moved, kind=kinds.PREEMPTED)]

    prints = [each["partialFingerprints"] for each in sarif(Report(findings=findings))["results"]]

    digest = "5ccb3d6dd3d9dd6b299b1a882b1858da9fbd65967887f3595877621a85fb5713"
    assert prints[0] == prints[1] == {"kindAndObject/v1": digest}
    assert prints[0] not in prints[2:]


def test_an_inconclusive_run_does_not_look_clean():
    clean, unsettled = sarif(Report()), sarif(Report(unsettled="No workload."))

    assert (clean["results"], clean["invocations"][0]["executionSuccessful"]) == ([], True)
    assert [(each["ruleId"], each["level"]) for each in unsettled["results"]] == [("inconclusive", "error")]
    assert unsettled["invocations"][0]["executionSuccessful"] is False
    assert re.fullmatch("::error .*No workload.\n", render(Report(unsettled="No workload."), "github"))


def test_sarif_escapes_placeholders_links_and_paths():
    one = replace(finding("web", location=Location("a b/c:d#é.yaml", 1)), cause=r"{0} \[a](1)")

    (result,) = sarif(Report(findings=[one]))["results"]

    assert r"{{0}} \\\[a\](1)" in result["message"]["text"]
    assert (
        result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "a%20b/c%3Ad%23%C3%A9.yaml"
    )


def test_an_annotation_escapes_its_properties_and_message():
    one = replace(finding("a,line=1::b", location=Location("a,b:%0A.yaml", 3)), cause="80%\nof")

    line = render(Report(findings=[one]), "github").splitlines()[1]

    properties, message = line.removeprefix("::error ").split("::", 1)
    assert [unquote(each) for each in properties.split(",")] == [
        "file=a,b:%0A.yaml",
        "line=3",
        "title=drain-blocked shop/Deployment/a,line=1::b",
    ]
    assert message.startswith("80%25%0Aof%0AFix: ")


@quick
@given(hostile)
@example("\n ::error::x ##[error]")
def test_no_format_lets_the_input_steer_a_runner_or_a_terminal(text):
    outputs = {form: render(saying(text), form) for form in SUFFIXES}

    for form, output in outputs.items():
        commands = [line for line in output.splitlines() if line.lstrip().startswith("::")]
        assert len(commands) == (4 if form == "github" else 0)
        assert not re.search("##(vso)?\\[|[\r\x1b\x00\x85\u202e\ud800]", output)
    assert json.loads(outputs["json"])["findings"][0]["cause"] == text
    assert ElementTree.fromstring(outputs["junit"])[0].get("failures") == "1"


@quick
@given(hostile.filter(str.split))
@example("@all #12 <!-- a --> https://a.example")
def test_markdown_has_the_same_structure_whatever_the_input_says(text):
    markdown = render(saying(text), "markdown")
    page, tame = Page(markdown), Page(render(saying("a"), "markdown"))

    assert [tag for tag in page.tags if "code" not in tag] == [tag for tag in tame.tags if "code" not in tag]
    assert not re.search(r"[@#]|GH-\d|:tada:", page.prose)
    assert "<!--" not in markdown.replace(r"\<\!--", "")


@pytest.mark.parametrize("text", ["1. *a* [b](c) <d> \\ &lt;", "- 80% of a_b_c", "ask @all: #1", "1.5 cpu"])
def test_escaped_words_read_as_they_were_written(text):
    assert Page(plain(text)).text.strip() == text


@pytest.mark.parametrize("words", ["word ", "𝄞", "<"])
def test_a_long_report_is_cut_to_the_limit_and_says_so(words):
    many = [replace(finding(number), cause=words * 300) for number in range(300)]
    report = replace(full(), findings=many, existing=many, assumptions=[words * 20_000])

    markdown = as_markdown(report, limit=64_000)

    page = Page(markdown)
    assert 55_000 < len(markdown.encode()) <= 64_000
    assert f"{301 - page.tags.count('h4')} more" in page.text
    assert all(each in page.text for each in ("300 new findings", "a strange operator", "a new excuse"))
    assert page.tags.count("details") == page.tags.count("/details")
