"""The two pages. They hold no script, and all that comes from the cache or the address is escaped."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from urllib.parse import urlencode

from harness.markup import Markup, document, element
from harness.subjects.podscaler.admission.policy import Policy
from harness.subjects.podscaler.cache.recommendation import Recommendation, buffered, larger, recommend
from harness.subjects.podscaler.identity import Key
from harness.subjects.podscaler.resources import AMOUNT_PER_SAMPLE, FLOOR, RESOURCES, Resource, spelled
from harness.subjects.podscaler.ui.catalogue import Catalogue, RecordedUsage
from harness.subjects.podscaler.ui.chart import chart, readable
from harness.wording import counted

_MOST_ROWS = 200
_HEADINGS = ("Workload", "Repository", "Branch", "Variant", "Target", "Step", "CPU request", "Memory request")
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
            return _page("Workloads", element("p", advice), search=text)
        more = _faint(f"These are the first {_MOST_ROWS}: add a word to narrow the search.")
        head = element("thead", element("tr", *(element("th", heading) for heading in _HEADINGS)))
        table = element("table", head, element("tbody", *map(self._row, keys[:_MOST_ROWS])))
        content = [more if len(keys) > _MOST_ROWS else "", element("div", table, class_="wide")]
        return _page(counted(len(keys), "workload"), *content, search=text)

    def workload(self, key: Key) -> str | None:
        usage = {resource: list(self.catalogue.usage(key, resource)) for resource in RESOURCES}
        if not any(usage.values()):
            return None
        parts = _facts({name.capitalize(): value for name, value in key._asdict().items() if value})
        sections = (self._section(resource, found) for resource, found in usage.items())
        method = _faint(
            "The request is the p80 and the limit is the peak, each plus "
            f"{self.policy.buffer_percent}% and within the cap. With under 10 samples the peak stands in "
            "for the p80. What a pod is given also depends on what it asks for."
        )
        return _page(_name(key), parts, element("div", *sections, class_="resources"), method)

    def not_found(self) -> str:
        return _page("Not found", element("p", "The cache holds no such workload."))

    def _row(self, key: Key) -> str:
        cells = ["/".join(filter(None, (key.org, key.repo))), key.branch, key.variant, key.target, key.step]
        for resource in RESOURCES:
            found = self._recommendation(resource, list(self.catalogue.usage(key, resource)))
            cells.append(readable(resource, found.request) if found else "none")
        address = "workload?" + urlencode({name: value for name, value in key._asdict().items() if value})
        return element(
            "tr", *(element("td", cell) for cell in [element("a", _name(key), href=address), *cells])
        )

    def _recommendation(self, resource: Resource, usage: Sequence[RecordedUsage]) -> Recommendation | None:
        """With the buffer and within the cap."""
        cap = self.policy.caps[resource]
        found = [one for _, histogram in usage if (one := recommend(histogram, resource, cap))]
        if not found:
            return None
        percent = self.policy.buffer_percent
        return Recommendation(*(min(buffered(amount, percent), cap) for amount in reduce(larger, found)))

    def _section(self, resource: Resource, usage: Sequence[RecordedUsage]) -> str:
        if found := self._recommendation(resource, usage):
            amounts = {"Recommended request": found.request, "Recommended limit": found.limit}
            rounded = {name: readable(resource, amount) for name, amount in amounts.items()}
            exact = " and ".join(spelled(resource, amount) for amount in found)
            summary = [element("div", _facts(rounded), class_="recommendation"), _faint(f"Exactly {exact}.")]
        elif usage:
            summary = [
                element("p", f"No recommendation: usage is under {spelled(resource, FLOOR[resource])}.")
            ]
        else:
            summary = [element("p", "Nothing has been recorded.")]
        figures = (_figure(resource, one, found) for one in usage)
        return element("section", element("h2", _TITLES[resource]), *summary, *figures)


def _figure(resource: Resource, usage: RecordedUsage, recommendation: Recommendation | None) -> str:
    histogram, scale = usage.histogram, AMOUNT_PER_SAMPLE[resource]
    marks = {"p80": histogram.quantile(0.8) * scale, "peak": histogram.peak * scale}
    facts = {name: readable(resource, amount) for name, amount in marks.items()}
    facts["samples"] = f"{histogram.samples:,}"
    if recommendation:
        marks["request"] = recommendation.request
    caption = "Measured runs, which had extra CPU" if usage.measured else "Ordinary runs"
    return element("figure", element("figcaption", caption), _facts(facts), chart(histogram, resource, marks))


def _name(key: Key) -> str:
    return " / ".join(filter(None, (key.pod or key.target, key.container))) or "unnamed"


def _facts(facts: Mapping[str, str]) -> str:
    entries = (element("div", element("dt", name), element("dd", value)) for name, value in facts.items())
    return element("dl", *entries)


def _faint(text: str) -> Markup:
    return element("p", text, class_="faint")


def _page(title: str, *content: str, search: str = "") -> str:
    hint = "Organisation, repository, branch, target, step, pod or container"
    box = element(
        "input", type="search", name="q", value=search, aria_label="Find a workload", placeholder=hint
    )
    form = element("form", box, element("button", "Find"), action=".", role="search")
    return document(
        f"{title} - pod-scaler",
        [element("link", rel="stylesheet", href="style.css")],
        element("header", element("a", "pod-scaler", href="."), form),
        element("main", element("h1", title), *content),
    )
