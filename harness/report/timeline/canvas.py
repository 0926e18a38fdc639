"""A drawing surface whose x is time, in percent so that it fits any width, and whose y is in pixels."""

from collections.abc import Iterable

from harness.markup import Markup, element, join, tooltip
from harness.wording import shorten

GUTTER = 190
_HEADING_LENGTH = 25
_LABEL_LENGTH = 26


class Canvas:
    """Lanes are added from the top down; `y` is where the next one starts."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.y = 0.0
        self.gutter: list[Markup] = []
        self.behind: list[Markup] = []
        self.plot: list[Markup] = []
        self.above: list[Markup] = []

    def x(self, at: float) -> str:
        return f"{round(100 * min(max(at, 0), self.seconds) / self.seconds, 3):g}%"

    def stretch(self, start: float, end: float | None) -> dict[str, str]:
        """`x` and `width` of a span, never so thin that it vanishes."""
        seconds = (self.seconds if end is None else end) - max(start, 0)
        return {"x": self.x(start), "width": self.x(max(seconds, self.seconds / 1500))}

    def bar(
        self, start: float, end: float | None, y: float, height: float, style: str, *inside: str
    ) -> Markup:
        return element("rect", *inside, y=y, height=height, class_=style, **self.stretch(start, end))

    def caption(
        self, start: float, end: float | None, y: float, height: float, text: str, style: str
    ) -> Markup:
        """Text that is cut off where its span ends."""
        words = element("text", text, x=5, y=height / 2 + 3.6, class_=style)
        return element("svg", words, y=y, height=height, class_="caption", **self.stretch(start, end))

    def pin(self, at: float, y: float, *shapes: str) -> Markup:
        """Shapes measured in pixels from a point in time."""
        return element("svg", *shapes, x=self.x(at), y=y, class_="pin")

    def upright(self, at: float, top: float, bottom: float, style: str) -> Markup:
        return element("line", x1=self.x(at), x2=self.x(at), y1=top, y2=bottom, class_=style)

    def curve(self, points: Iterable[tuple[float, float]], style: str) -> Markup:
        """A line through (time, y)."""
        path = " ".join(f"{10_000 * at / self.seconds:.0f},{y:.1f}" for at, y in points)
        line = element("polyline", points=path, class_=style)
        return element("svg", line, height=1, viewBox="0 0 10000 1", preserveAspectRatio="none", class_="pin")

    def open_lane(self) -> None:
        rule = element("line", x1=0, x2="100%", y1=self.y, y2=self.y, class_="rule")
        self.gutter.append(rule)
        self.plot.append(rule)
        self.y += 7

    def heading(self, y: float, text: str) -> None:
        words = join([tooltip(text), shorten(text, _HEADING_LENGTH)])
        self.gutter.append(element("text", words, x=12, y=y, class_="heading"))

    def label(self, y: float, text: str, style: str = "") -> None:
        words = join([tooltip(text), shorten(text, _LABEL_LENGTH)]) if len(text) > _LABEL_LENGTH else text
        self.gutter.append(element("text", words, x=GUTTER - 10, y=y, class_=f"label {style}".strip()))


def pack(spans: Iterable[tuple[float, float]]) -> list[int]:
    """A row for each span, given in order of start, such that no two in a row overlap."""
    free_from: list[float] = []
    rows = []
    for start, end in spans:
        row = next((row for row, free in enumerate(free_from) if free <= start), len(free_from))
        free_from[row : row + 1] = [end]
        rows.append(row)
    return rows
