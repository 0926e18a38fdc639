import os
import re
import shutil
import subprocess
from html.parser import HTMLParser
from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.checkers import Finding
from harness.cli.main import main
from harness.clock import scaled
from harness.history import HistoryWriter
from harness.report.timeline import render_timeline
from harness.report.timeline.canvas import pack
from harness.report.timeline.scene import read_scene
from harness.report.timeline.story import tell
from harness.verdict import Verdict
from tests.timeline.histories import Script, crowd

HOSTILE = '"><img src=x onerror=alert(1)></title></style><script>'


class Parsed(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def having(self, tag, style):
        return [
            found for name, found in self.elements if name == tag and style in found.get("class", "").split()
        ]

    @property
    def vocabulary(self):
        return {word for tag, attributes in self.elements for word in (tag, *attributes)}


def story(history):
    return [moment.text for moment in tell(read_scene(history))[0]]


def page_full_of(text):
    script = Script()
    script.preemption(3, f"{text}-a", f"{text}-b", node=text)
    script.pod(f"{text}-c", node=text, stops=4, reason="TerminationByKubelet", why=text)
    script.fault(text, text, 1, 2)
    script.load(text, 5, failing=[4.1], error=text)
    script.note(5, "abort", reason=text)
    return render_timeline(
        script.history(title=text), findings=[Finding.of_checker(text, Verdict.FAILED, text, [text])]
    )


def test_the_story_of_500_pods_names_only_what_went_wrong():
    assert story(crowd()) == [
        "checkout (priority 9,000) preempted 6 pods of report (priority 10) on worker-3 and worker-6",
        "Fault: memory pressure (worker-3)",
        "worker-3 reported memory pressure",
        "web-big (priority 1,000) was evicted by the kubelet on worker-3",
        "4 requests failed in web traffic, from 0.2 s after web-big began to stop",
    ]


def test_500_pods_are_all_drawn_within_a_few_screens():
    page = Parsed(render_timeline(crowd()))
    assert len(page.having("g", "pod")) == 500
    assert len(page.having("path", "arrow")) == 6
    assert float(page.having("svg", "plot")[0]["height"]) < 2200


def test_an_arrow_runs_from_the_preemptor_down_to_its_victim():
    script = Script()
    script.preemption(3, "batch-1", "urgent-1")
    page = Parsed(render_timeline(script.history()))
    urgent, batch = (float(bar["y"]) for bar in page.having("rect", "ready"))
    assert urgent < batch
    assert page.having("path", "arrow")[0]["d"].endswith(f" {batch - urgent:.0f}")


def test_a_failure_far_from_any_ending_is_not_pinned_on_one():
    script = Script()
    script.pod("web-1", stops=2)
    script.pod("other-1", stops=9)
    script.load("traffic", 12, failing=[9.1], workload="web")
    assert story(script.history()) == ["1 request failed in traffic"]


def test_a_gap_is_told_and_drawn():
    script = Script()
    script.gap(2, "Pod")
    assert story(script.history()) == ["The history has a gap"]
    assert Parsed(render_timeline(script.history())).having("line", "gap")


def test_a_small_history_makes_a_small_page():
    assert len(render_timeline(Script().history())) < 12_000


@settings(max_examples=25)
@given(st.just(HOSTILE) | st.text(st.characters() | st.sampled_from("<>&\"'/\ud800"), min_size=1))
def test_words_from_the_cluster_stay_text(text):
    page = page_full_of(text)
    page.encode()
    assert Parsed(page).vocabulary <= Parsed(page_full_of("plain")).vocabulary


def test_the_page_refers_to_nothing_outside_itself():
    page = page_full_of(HOSTILE)
    assert HOSTILE in Parsed(page).text
    assert not Parsed(page).vocabulary & {"script", "link", "img", "iframe", "src", "href"}
    assert not re.search(r"url\(|@import|https?:", page)


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(1, 10))))
def test_spans_in_one_row_never_overlap(starts_and_lengths):
    spans = sorted((start, start + length) for start, length in starts_and_lengths)
    for (first, row), (second, other_row) in combinations(zip(spans, pack(spans), strict=True), 2):
        assert row != other_row or first[1] <= second[0]


def stored(path, history):
    writer = HistoryWriter(path, history.about)
    writer.append(history)
    writer.finish(0)
    return str(path)


def test_the_command_draws_a_history_and_its_findings(tmp_path, capsys):
    assert main(["timeline", stored(tmp_path / "run.jsonl", crowd(pods=20))]) == 0
    assert capsys.readouterr().out == f"{tmp_path / 'run.html'}\n"
    assert "web traffic lost 4 of 2400 requests" in (tmp_path / "run.html").read_text()


def test_the_command_never_writes_over_the_history(tmp_path, capsys):
    assert main(["timeline", stored(tmp_path / "run.html", Script().history())]) == 2
    assert "is the history itself" in capsys.readouterr().err


def test_a_malformed_note_is_named(tmp_path, capsys):
    script = Script()
    script.note(1.5, "load", name="web", requests="many")
    assert main(["timeline", stored(tmp_path / "run.jsonl", script.history())]) == 2
    assert "the load record at +1.5s is malformed" in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
def test_a_browser_finds_no_element_in_hostile_names(tmp_path):
    (tmp_path / "page.html").write_text(page_full_of(HOSTILE))
    flags = (
        "--headless --disable-gpu --no-first-run --disable-background-networking --disable-component-update"
    )
    flags += " --disable-sync --disable-quic --dump-dom" + " --no-sandbox" * (os.geteuid() == 0)
    command = ["chromium", *flags.split(), f"--user-data-dir={tmp_path}", (tmp_path / "page.html").as_uri()]
    command.insert(1, "--host-resolver-rules=MAP * ~NOTFOUND")  # the browser itself would call home
    dom = Parsed(subprocess.run(command, capture_output=True, text=True, timeout=scaled(90)).stdout)
    assert len(dom.having("g", "pod")) == 3
    assert not dom.vocabulary & {"script", "img", "onerror"}


def test_memory_is_not_drawn_where_it_was_not_sampled():
    script = Script()
    script.pod("web-1")
    for at in (1, 2, 30, 31):
        script.note(at, "usage", node="worker-1", memory={"available": 500, "threshold": 250})
    assert len(Parsed(render_timeline(script.history())).having("polyline", "area")) == 2
