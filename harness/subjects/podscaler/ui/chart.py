"""A histogram as SVG."""

from collections.abc import Iterator

from harness.markup import Markup, element, tooltip
from harness.subjects.podscaler.cache.histogram import Histogram
from harness.subjects.podscaler.resources import AMOUNT_PER_SAMPLE, Resource

_WIDTH, _LEFT, _RIGHT = 640, 10, 610
_TOP, _AXIS, _HEIGHT = 52, 190, 215
_LABEL_HEIGHT, _LABEL_WIDTH = 15, 60
_MOST_TICKS = 7
_TICK_STEPS: dict[Resource, list[int]] = {
    "cpu": [digit * 10**power for power in range(6) for digit in (1, 2, 5)],
    "memory": [2**power for power in range(20, 40)],
}


def readable(resource: Resource, amount: float) -> str:
    """An amount, rounded for the eye."""
    if resource == "cpu":
        return f"{amount:.0f}m" if 0 < amount < 1000 else f"{amount / 1000:.3g}"
    return f"{amount / 2**30:.3g}Gi" if amount >= 2**30 else f"{round(amount / 2**20, 1):g}Mi"


def chart(histogram: Histogram, resource: Resource, marks: dict[str, float]) -> Markup:
    """`marks` are amounts at which to draw a line, by a name that is also the line's class."""
    axis = _Axis(resource, max(marks.values()))
    shapes = [*_bars(histogram, axis), *axis.shapes(), *_lines(marks, axis)]
    label = f"Histogram of {histogram.samples:,} {resource} samples"
    return element("svg", *shapes, viewBox=f"0 0 {_WIDTH} {_HEIGHT}", role="img", aria_label=label)


class _Axis:
    def __init__(self, resource: Resource, largest: float) -> None:
        steps = _TICK_STEPS[resource]
        self.resource = resource
        self._step = next((step for step in steps if largest / step < _MOST_TICKS), steps[-1])
        self._end = self._step * (int(largest) // self._step + 1)

    def x(self, amount: float) -> float:
        return round(_LEFT + max(amount, 0) / self._end * (_RIGHT - _LEFT), 1)

    def shapes(self) -> Iterator[str]:
        yield element("path", class_="axis", d=f"M{_LEFT} {_AXIS}H{_RIGHT}")
        for tick in range(0, self._end + 1, self._step):
            label = readable(self.resource, tick) if tick else "0"
            yield element("path", class_="axis", d=f"M{self.x(tick)} {_AXIS}v5")
            yield element("text", label, x=self.x(tick), y=_AXIS + 19, text_anchor="middle")


def _bars(histogram: Histogram, axis: _Axis) -> Iterator[str]:
    """Bins grow tenfold in width at each power of ten, so it is a bar's area that shows its count."""
    scale = AMOUNT_PER_SAMPLE[axis.resource]
    widths = {bin_: max(1, axis.x(bin_.width * scale) - axis.x(0)) for bin_, _ in histogram.bins()}
    tallest = max(count / widths[bin_] for bin_, count in histogram.bins())
    for bin_, count in histogram.bins():
        low, high = bin_.start * scale, (bin_.start + bin_.width) * scale
        width, height = widths[bin_], max(1, count / widths[bin_] / tallest * (_AXIS - _TOP))
        span = f"{readable(axis.resource, low)} to {readable(axis.resource, high)}"
        title = tooltip(f"{span}: {count:,} samples")
        yield element("rect", title, x=axis.x(low), y=_AXIS - height, width=width, height=height)


def _lines(marks: dict[str, float], axis: _Axis) -> Iterator[str]:
    # Labels hang on the side where the lines are shorter, so that no line crosses one.
    leftwards = axis.x(min(marks.values())) > _LABEL_WIDTH
    anchor, offset = ("end", -4) if leftwards else ("start", 4)
    for row, name in enumerate(sorted(marks, key=marks.__getitem__, reverse=leftwards), start=1):
        x, y = axis.x(marks[name]), row * _LABEL_HEIGHT
        label = element("text", name, x=x + offset, y=y, text_anchor=anchor)
        yield element("g", element("path", d=f"M{x} {y - 10}V{_AXIS}"), label, class_=name)
