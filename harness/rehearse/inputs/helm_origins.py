"""Which line of a template, or of the values, gave a rendered object each of its fields.

helm says only which template made an object. The line is found by following the field's keys down the
template's text, and from there the `.Values` that it names.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from typing import Any

from harness.documents import Document, parse_documents
from harness.errors import HarnessError
from harness.findings import Location
from harness.kube.objects import dig
from harness.rehearse.inputs.tracing import Keys, Origin, Place, Traced, value_at, written_in

_Text = tuple[bytes, str, str]  # the content, and the file for locations and for messages

_SOURCE = "# Source: "
_KEY = re.compile(r"""([ -]*)["']?([\w./-]+)["']?:(\s|$)""")
_VALUES = re.compile(r"\.Values((?:\.\w+)+)")
_OPENING = re.compile(r"\s*\{\{-?\s*(with|range)\b")


@dataclass
class ChartFiles:
    metadata: Traced
    file: str
    source: str
    defaults: _Text | None = None
    templates: dict[str, _Text] = field(default_factory=dict)
    children: dict[str, "ChartFiles"] = field(default_factory=dict)  # unpacked dependencies, by name
    archives: list[str] = field(default_factory=list)
    dependencies: dict[str, Traced] = field(default_factory=dict)  # the entries of Chart.yaml, by alias

    @property
    def name(self) -> str:
        return str(self.metadata.value["name"])

    @cached_property
    def values(self) -> list[Traced]:
        with suppress(HarnessError):  # helm is the judge of its own files
            if self.defaults:
                content, file, source = self.defaults
                return [written_in(file, each) for each in parse_documents(content, source)]
        return []


class Templates:
    def __init__(self, rendered: str, chart: ChartFiles, overrides: Sequence[Traced]) -> None:
        lines = enumerate(rendered.split("\n"), 1)
        self._sources = [(number, line[len(_SOURCE) :]) for number, line in lines if line.startswith(_SOURCE)]
        self._chart = chart
        self._overrides = overrides

    def origin(self, document: Document) -> Origin:
        def places(keys: Keys) -> list[Place]:
            before = bisect_left(self._sources, (document.line, ""))
            parts = self._sources[before - 1][1].strip().split("/")[1:] if before else []
            # Each file of values, with the keys under which it holds this chart's.
            values: list[tuple[Traced, Keys]] = [(each, ()) for each in reversed(self._overrides)]
            chart = self._chart
            values += [(each, ()) for each in chart.values]
            while len(parts) > 2 and parts[0] == "charts":
                alias, parts = parts[1], parts[2:]
                values = [(each, (*prefix, alias)) for each, prefix in values]
                dependency = chart.dependencies.get(alias, chart.metadata)
                name = dig(dependency.value, "name") if alias in chart.dependencies else alias
                if str(name) not in chart.children:  # an archive, in which no line can be shown
                    return [*_by_value(values, document.value, keys), *dependency.origin(("version",))]
                chart = chart.children[name]
                values += [(each, ()) for each in chart.values]
            if template := chart.templates.get("/".join(parts)):
                return _in_template(template, values, document.value, keys)
            return chart.metadata.origin(())

        return places


def _in_template(template: _Text, values: list[tuple[Traced, Keys]], obj: Any, keys: Keys) -> list[Place]:
    content, file, source = template
    lines = content.decode(errors="replace").removeprefix("\ufeff").split("\n")
    at, left = _follow(lines, obj, keys)
    block = [lines[at]] if keys else []
    # The value may come on the next line, or from a `with` on the last.
    if keys and lines[at].rstrip().endswith(":"):
        block += takewhile(lambda line: not _KEY.match(line), lines[at + 1 : at + 3])
        block += [line for line in lines[max(at - 1, 0) : at] if _OPENING.match(line)]
    found = [
        place
        for reference in _VALUES.findall(" ".join(block))
        for document, prefix in values
        if value_at(document.value, path := (*prefix, *reference.split(".")[1:], *left)) is not None
        for place in document.origin(path)
    ]
    if not found and keys and (left or "{{" in lines[at]):
        found = list(_by_value(values, obj, keys))
    return [*found, Place(Location(file, at + 1), source, lines[at].strip())]


def _follow(lines: list[str], obj: Any, keys: Keys) -> tuple[int, Keys]:
    """The line of the deepest of these keys that the template spells out, and the keys that are left."""
    keyed = [(at, len(match[1]), match[2]) for at, line in enumerate(lines) if (match := _KEY.match(line))]
    kind = re.compile(rf"""kind:\s*["']?{re.escape(str(dig(obj, "kind")))}\b""")
    at = next((at for at, line in enumerate(lines) if kind.match(line)), keyed[0][0] if keyed else 0)
    breaks = [number for number, line in enumerate(lines) if line.startswith("---")]
    first = max((number for number in breaks if number < at), default=-1)
    last = min((number for number in breaks if number > at), default=len(lines))
    block = [each for each in keyed if first < each[0] < last]
    for depth, key in enumerate(keys):
        indent = min((each[1] for each in block), default=0)
        siblings = [index for index, each in enumerate(block) if each[1] == indent]
        if isinstance(key, int):
            starts = [index for index in siblings if lines[block[index][0]].lstrip().startswith("-")]
            name = value_at(obj, (*keys[: depth + 1], "name"))
            named = [index for index in starts if lines[block[index][0]].split()[-1] == name]
            chosen = named or starts[key : key + 1] or starts[-1:]
            ends, skip = starts, 0
        else:
            chosen, ends, skip = [index for index in siblings if block[index][2] == key], siblings, 1
        if not chosen:
            return at, keys[depth:]
        end = next((index for index in ends if index > chosen[0]), len(block))
        at, block = block[chosen[0]][0], block[chosen[0] + skip : end]
    return at, ()


def _by_value(values: list[tuple[Traced, Keys]], obj: Any, keys: Keys) -> Iterator[Place]:
    """Where a helper or an archive hides the reference: a value that is equal, and has a like key."""
    wanted, stem = value_at(obj, keys), str(keys[-1]).lower().removesuffix("s") if keys else ""

    def search(value: Any, path: Keys) -> Iterator[Keys]:
        if path and str(value) == str(wanted) and stem in str(path[-1]).lower():
            yield path
        elif isinstance(value, dict | list):
            for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
                yield from search(inner, (*path, key))

    def shared(path: Keys) -> int:
        return len(set(path) & set(keys))

    for document, prefix in values if keys and wanted is not None else ():
        if best := max(search(value_at(document.value, prefix), prefix), key=shared, default=None):
            yield from document.origin(best)
