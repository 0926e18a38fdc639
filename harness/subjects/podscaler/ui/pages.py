"""The two pages. They hold no script, and all that comes from the cache or the address is escaped."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from html import escape
from urllib.parse import urlencode

from harness.subjects.podscaler.admission.policy import Policy
from harness.subjects.podscaler.cache.recommendation import Recommendation, buffered, larger, recommend
from harness.subjects.podscaler.identity import Key
from harness.subjects.podscaler.resources import AMOUNT_PER_SAMPLE, FLOOR, RESOURCES, Resource, spelled
from harness.subjects.podscaler.ui.catalogue import Catalogue, Usage
from harness.subjects.podscaler.ui.chart import chart, readable

_MOST_ROWS = 200
_TITLES: dict[Resource, str] = {"cpu": "CPU", "memory": "Memory"}


@dataclass(frozen=True)
class Pages:
    catalogue: Catalogue
    policy: Policy

    def search(self, text: str) -> str:
        keys = self.catalogue.search(text)
        if not keys:
            advice = (
                "No workload matches all of those words."
                if text.strip()
                else "The cache holds no workload yet."
            )
            return _page("Workloads", f"<h1>Workloads</h1><p>{advice}</p>", text)
        count = f"{len(keys):,} workload{'s' * (len(keys) > 1)}"
        more = f"<p class=faint>These are the first {_MOST_ROWS}: add a word to narrow the search.</p>"
        headings = (
            "Workload",
            "Repository",
            "Branch",
            "Variant",
            "Target",
            "Step",
            "CPU request",
            "Memory request",
        )
        head = "".join(f"<th>{heading}</th>" for heading in headings)
        rows = "".join(map(self._row, keys[:_MOST_ROWS]))
        table = f"<div class=wide><table><thead><tr>{head}</tr></thead><tbody>{rows}</tbody></table></div>"
        return _page("Workloads", f"<h1>{count}</h1>{more * (len(keys) > _MOST_ROWS)}{table}", text)

    def workload(self, key: Key) -> str | None:
        usage = {resource: list(self.catalogue.usage(key, resource)) for resource in RESOURCES}
        if not any(usage.values()):
            return None
        parts = _facts({name.capitalize(): value for name, value in key._asdict().items() if value})
        sections = "".join(self._section(resource, found) for resource, found in usage.items())
        method = (
            f"<p class=faint>The request is the p80 and the limit is the peak, each plus "
            f"{self.policy.buffer_percent}% and within the cap. With under 10 samples the peak stands in "
            "for the p80. What a pod is given also depends on what it asks for.</p>"
        )
        return _page(
            _name(key), f"<h1>{escape(_name(key))}</h1>{parts}<div class=resources>{sections}</div>{method}"
        )

    def not_found(self) -> str:
        return _page("Not found", "<h1>Not found</h1><p>The cache holds no such workload.</p>")

    def _row(self, key: Key) -> str:
        cells = ["/".join(filter(None, (key.org, key.repo))), key.branch, key.variant, key.target, key.step]
        for resource in RESOURCES:
            found = self._recommendation(resource, list(self.catalogue.usage(key, resource)))
            cells.append(readable(resource, found.request) if found else "none")
        address = "workload?" + urlencode({name: value for name, value in key._asdict().items() if value})
        link = f'<a href="{escape(address)}">{escape(_name(key))}</a>'
        return f"<tr><td>{link}</td>{''.join(f'<td>{escape(cell)}</td>' for cell in cells)}</tr>"

    def _recommendation(self, resource: Resource, usage: Sequence[Usage]) -> Recommendation | None:
        """With the buffer and within the cap."""
        cap = self.policy.caps[resource]
        found = [one for _, histogram in usage if (one := recommend(histogram, resource, cap))]
        if not found:
            return None
        percent = self.policy.buffer_percent
        return Recommendation(*(min(buffered(amount, percent), cap) for amount in reduce(larger, found)))

    def _section(self, resource: Resource, usage: Sequence[Usage]) -> str:
        if found := self._recommendation(resource, usage):
            amounts = {"Recommended request": found.request, "Recommended limit": found.limit}
            rounded = {name: readable(resource, amount) for name, amount in amounts.items()}
            exact = " and ".join(spelled(resource, amount) for amount in found)
            summary = f"<div class=recommendation>{_facts(rounded)}</div><p class=faint>Exactly {exact}.</p>"
        elif usage:
            summary = f"<p>No recommendation: usage is under {spelled(resource, FLOOR[resource])}.</p>"
        else:
            summary = "<p>Nothing has been recorded.</p>"
        figures = "".join(_figure(resource, one, found) for one in usage)
        return f"<section><h2>{_TITLES[resource]}</h2>{summary}{figures}</section>"


def _figure(resource: Resource, usage: Usage, recommendation: Recommendation | None) -> str:
    histogram, scale = usage.histogram, AMOUNT_PER_SAMPLE[resource]
    marks = {"p80": histogram.quantile(0.8) * scale, "peak": histogram.peak * scale}
    facts = {name: readable(resource, amount) for name, amount in marks.items()}
    facts["samples"] = f"{histogram.samples:,}"
    if recommendation:
        marks["request"] = recommendation.request
    caption = "Measured runs, which had extra CPU" if usage.measured else "Ordinary runs"
    drawing = chart(histogram, resource, marks)
    return f"<figure><figcaption>{caption}</figcaption>{_facts(facts)}{drawing}</figure>"


def _name(key: Key) -> str:
    return " / ".join(filter(None, (key.pod or key.target, key.container))) or "unnamed"


def _facts(facts: Mapping[str, str]) -> str:
    entries = (f"<div><dt>{escape(name)}</dt><dd>{escape(value)}</dd></div>" for name, value in facts.items())
    return f"<dl>{''.join(entries)}</dl>"


def _page(title: str, body: str, search: str = "") -> str:
    return f"""<!doctype html>
<html lang=en>
<meta charset=utf-8>
<meta name=viewport content="width=device-width, initial-scale=1">
<title>{escape(title)} - pod-scaler</title>
<link rel=stylesheet href=style.css>
<header>
  <a href=".">pod-scaler</a>
  <form action="." role=search>
    <input type=search name=q value="{escape(search)}" aria-label="Find a workload"
      placeholder="Organisation, repository, branch, target, step, pod or container">
    <button>Find</button>
  </form>
</header>
<main>{body}</main>
"""
