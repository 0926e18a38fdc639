"""The lanes that hold figures: faults, load, budgets, quotas and a node's memory."""

import math
from collections.abc import Callable, Sequence
from itertools import groupby

from harness.markup import element, tooltip
from harness.report.timeline.canvas import Canvas, pack
from harness.report.timeline.scene import Reading, Second, Span
from harness.wording import counted, moment, size

_SPAN_HEIGHT = 18
_SAMPLE_SECONDS = 3  # how long a sample stands in for the next


def draw_spans(canvas: Canvas, spans: Sequence[Span], style: Callable[[Span], str], *, targets: bool) -> None:
    rows = pack((span.start, span.end or canvas.seconds) for span in spans)
    for span, row in zip(spans, rows, strict=True):
        y = canvas.y + row * (_SPAN_HEIGHT + 2)
        words = str(span) if targets else span.name
        until = "the end" if span.end is None else moment(span.end)
        hint = tooltip(words, f"{moment(span.start)} to {until}")
        canvas.plot += [
            canvas.bar(span.start, span.end, y, _SPAN_HEIGHT, f"span {style(span)}", hint),
            canvas.caption(
                span.start, span.end, y, _SPAN_HEIGHT, words, "on-dark" if targets else "on-light"
            ),
        ]
    canvas.y += (max(rows, default=-1) + 1) * (_SPAN_HEIGHT + 2)


def draw_faults(canvas: Canvas, faults: Sequence[Span]) -> None:
    canvas.open_lane()
    canvas.heading(canvas.y + 13, "Faults")
    draw_spans(canvas, faults, lambda _: "fault", targets=True)
    canvas.y += 5


def draw_load(canvas: Canvas, name: str, seconds: Sequence[Second]) -> None:
    canvas.open_lane()
    canvas.heading(canvas.y + 13, name)
    _draw_requests(canvas, seconds)
    _draw_latency(canvas, [second for second in seconds if second.requests])
    canvas.y += 8


def _draw_requests(canvas: Canvas, seconds: Sequence[Second]) -> None:
    height = 40
    top, floor = canvas.y, canvas.y + height + 6
    peak = max(second.requests for second in seconds) or 1
    requests, failures = sum(s.requests for s in seconds), sum(s.failures for s in seconds)
    canvas.label(top + 29, f"up to {peak:,} requests/s")
    canvas.label(top + 43, f"{failures:,} of {requests:,} failed", "bad" if failures else "")
    for second in seconds:
        start, end = second.start, second.start + 0.92 * (second.end - second.start)
        hint = tooltip(f"{moment(start)}: {counted(second.requests, 'request')}, {second.failures} failed")
        tall = height * second.requests / peak
        canvas.plot.append(canvas.bar(start, end, floor - tall, tall, "served", hint))
        if second.failures:
            tall = max(4, height * second.failures / peak)
            canvas.plot.append(canvas.bar(start, end, floor - tall, tall, "lost", hint))
        for error in second.errors:
            hint = tooltip(f"{moment(error.at)} {error.subject}", error.text)
            canvas.above.append(canvas.pin(error.at, top + 1, element("circle", hint, r=2.5, class_="lost")))
    canvas.y = floor + 6


def _draw_latency(canvas: Canvas, seconds: Sequence[Second]) -> None:
    height = 26
    floor = canvas.y + height
    peak = max((second.p95 for second in seconds), default=0)
    canvas.label(floor - 8, f"p95 up to {peak:,g} ms", "latency")
    for key in ("p50", "p95"):
        points = (((s.start + s.end) / 2, floor - height * getattr(s, key) / (peak or 1)) for s in seconds)
        canvas.plot.append(canvas.curve(points, key))
    canvas.y = floor


def draw_budget(canvas: Canvas, name: str, readings: Sequence[Reading]) -> None:
    canvas.open_lane()
    canvas.heading(canvas.y + 13, f"Budget {name}")
    canvas.label(canvas.y + 29, f"healthy; needs {readings[-1].limit:g}")
    first_met = next((reading.at for reading in readings if reading.value >= reading.limit), 0)
    _draw_gauge(canvas, readings, 32, lambda r: r.value < r.limit and r.at >= first_met, "{:g}".format)


def draw_quota(canvas: Canvas, name: str, resource: str, readings: Sequence[Reading]) -> None:
    canvas.open_lane()
    canvas.heading(canvas.y + 13, f"Quota {name}")
    amount: Callable[[float], str] = size if readings[-1].limit >= 2**20 else "{:g}".format
    canvas.label(canvas.y + 29, f"{resource}; cap {amount(readings[-1].limit)}")
    _draw_gauge(canvas, readings, 32, lambda reading: reading.value > reading.limit, amount)


def draw_memory(canvas: Canvas, readings: Sequence[Reading]) -> None:
    canvas.label(canvas.y + 16, f"memory free: least {size(min(reading.value for reading in readings))}")
    if threshold := readings[-1].limit:
        canvas.label(canvas.y + 30, f"evicts below {size(threshold)}", "bad")
    _draw_gauge(canvas, readings, 44, lambda reading: reading.value < reading.limit, size, _SAMPLE_SECONDS)


def _draw_gauge(
    canvas: Canvas,
    readings: Sequence[Reading],
    height: float,
    crossed: Callable[[Reading], bool],
    amount: Callable[[float], str],
    good_for: float = math.inf,
) -> None:
    """A stepped figure against its dashed limit, red wherever it is on the wrong side."""
    floor = canvas.y + height
    peak = max(max(reading.value, reading.limit) for reading in readings) or 1
    # Each reading with its end. A new stretch begins where none was taken.
    stretches: list[list[tuple[Reading, float]]] = [[]]
    for reading, following in zip(readings, [*(one.at for one in readings[1:]), canvas.seconds], strict=True):
        stale = following - reading.at > good_for
        stretches[-1].append((reading, reading.at + 1 if stale else following))
        if stale:
            stretches.append([])

    def trace(part: Sequence[tuple[Reading, float]], key: str) -> list[tuple[float, float]]:
        return [(at, floor - height * getattr(r, key) / peak) for r, until in part for at in (r.at, until)]

    for steps in filter(None, stretches):
        values = trace(steps, "value")
        canvas.plot.append(canvas.curve([(values[0][0], floor), *values, (values[-1][0], floor)], "area"))
        canvas.plot.append(canvas.curve(values, "figure"))
        if any(reading.limit for reading in readings):
            canvas.plot.append(canvas.curve(trace(steps, "limit"), "limit"))
        for part in [list(group) for wrong, group in groupby(steps, lambda step: crossed(step[0])) if wrong]:
            worst = max((reading for reading, _ in part), key=lambda r: abs(r.value - r.limit))
            hint = tooltip(f"{moment(worst.at)}: {amount(worst.value)} against {amount(worst.limit)}")
            canvas.plot.append(canvas.bar(part[0][0].at, part[-1][1], canvas.y, height, "crossed", hint))
            canvas.plot.append(canvas.curve(trace(part, "value"), "figure bad"))
    canvas.y = floor + 8
