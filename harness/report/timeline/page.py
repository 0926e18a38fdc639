"""The page around the chart: a headline, the findings, the story and a legend."""

from collections.abc import Iterable
from functools import cache
from importlib.resources import files

from harness.checkers import Finding
from harness.history import History
from harness.markup import Markup, document, element
from harness.report.timeline.chart import draw_chart
from harness.report.timeline.scene import Scene, read_scene
from harness.report.timeline.story import Highlight, tell
from harness.verdict import Verdict
from harness.wording import counted, length, moment

_FINDINGS_SHOWN = 3
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_LEGEND = {
    "pending": "no node yet",
    "unready": "not ready",
    "ready": "ready (darker: higher priority)",
    "terminating": "terminating",
    "fate asked": "Eviction API",
    "fate": "preempted, evicted or killed",
    "arrow": "preemptor to victim",
}


def render_timeline(history: History, *, title: str = "", findings: Iterable[Finding] = ()) -> str:
    """One HTML page. Findings other than passes are shown above the chart."""
    title = title or str(history.about.get("title") or "Timeline")
    scene = read_scene(history)
    moments, untold = tell(scene)
    unmet = [finding for finding in findings if finding.verdict is not Verdict.PASSED]
    shown = list({finding.kind: finding for finding in reversed(unmet)}.values())
    shown = sorted(shown, key=unmet.index)[:_FINDINGS_SHOWN]  # the first of each checker
    header = element(
        "header",
        element("h1", title),
        element("p", _totals(history, scene), class_="totals"),
        *map(_finding, shown),
        _more(len(unmet) - len(shown), "more finding"),
        element("ol", *map(_entry, moments)),
        _more(untold, "other moment"),
        _toolbar(),
    )
    policy = Markup(f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">')
    return document(title, [policy, _style()], element("main", header, draw_chart(scene, moments)))


@cache
def _style() -> Markup:
    return element("style", Markup(files(__package__).joinpath("style.css").read_text(encoding="utf-8")))


def _totals(history: History, scene: Scene) -> str:
    nodes = {life.node for life in scene.lives.values() if life.node}
    parts = [length(scene.end), f"{counted(len(scene.lives), 'pod')} on {counted(len(nodes), 'node')}"]
    if scene.faults:
        parts.append(counted(len(scene.faults), "fault"))
    if seconds := [second for load in scene.loads.values() for second in load]:
        requests, failures = sum(s.requests for s in seconds), sum(s.failures for s in seconds)
        parts.append(f"{failures:,} of {counted(requests, 'request')} failed")
    if provider := history.about.get("provider"):
        simulated = ", simulated nodes" if history.about.get("simulated") else ""
        parts.append(f"Kubernetes {history.about.get('kubernetes', '')} on {provider}{simulated}")
    return "  ·  ".join(parts)


def _finding(finding: Finding) -> Markup:
    headline = finding.cause or finding.kind.meaning
    verdict = element("strong", finding.verdict.capitalize())
    return element("p", verdict, f" {headline}", title=str(finding), class_=f"finding {finding.verdict}")


def _entry(told: Highlight) -> Markup:
    words = element("span", element("b", told.text), " ", element("small", told.detail))
    return element("li", element("time", moment(told.at)), words, class_=told.tone.name.lower())


def _more(number: int, noun: str) -> str:
    return element("p", f"and {counted(number, noun)}", class_="more") if number > 0 else ""


def _toolbar() -> Markup:
    keys = (element("span", element("i", class_=f"key {style}"), words) for style, words in _LEGEND.items())
    zooms = (
        Markup(f'<label><input type="radio" name="zoom" id="zoom{times}"{checked}>{times}&times;</label>')
        for times, checked in ((1, " checked"), (4, ""), (16, ""))
    )
    return element("nav", *keys, element("span", *zooms, class_="zoom"))
