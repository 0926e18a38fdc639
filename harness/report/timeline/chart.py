"""Stack the lanes under one time axis."""

from collections.abc import Iterator, Sequence
from itertools import count

from harness.markup import Markup, element, tooltip
from harness.report.timeline import lanes
from harness.report.timeline.canvas import GUTTER, Canvas
from harness.report.timeline.pod_lanes import PodLanes
from harness.report.timeline.scene import Reading, Scene
from harness.report.timeline.story import Highlight

_AXIS_HEIGHT = 52
_TICKS = 12
_BADGES_ACROSS = 24  # how many fit side by side in a narrow pane


def draw_chart(scene: Scene, moments: Sequence[Highlight]) -> Markup:
    canvas = Canvas(max(scene.end, 0.5) * 1.02)
    if scene.faults:
        lanes.draw_faults(canvas, scene.faults)
    for name, seconds in scene.loads.items():
        lanes.draw_load(canvas, name, seconds)
    for (_, name), readings in scene.budgets.items():
        if len(readings) > 1:
            lanes.draw_budget(canvas, name, readings)
    for (_, name), (resource, readings) in _tightest_quotas(scene).items():
        lanes.draw_quota(canvas, name, resource, readings)
    PodLanes(canvas, scene).draw()

    height = canvas.y
    backdrop = [
        *(canvas.bar(fault.start, fault.end, 0, height, "band fault") for fault in scene.faults),
        *(canvas.upright(at, 0, height, f"grid {zoom}") for at, zoom in _ticks(canvas.seconds)),
        *(canvas.upright(moment.at, 0, height, f"guide {moment.tone.name.lower()}") for moment in moments),
    ]
    gaps = [canvas.upright(at, 0, height, "gap") for at in {round(gap.at, 1) for gap in scene.gaps}]
    return element(
        "div",
        element("div", class_="corner"),
        element("svg", *_axis(canvas, moments), height=_AXIS_HEIGHT, class_="axis"),
        element("svg", *canvas.gutter, width=GUTTER, height=height, class_="gutter"),
        element(
            "svg", *backdrop, *canvas.behind, *canvas.plot, *gaps, *canvas.above, height=height, class_="plot"
        ),
        class_="chart",
    )


def _tightest_quotas(scene: Scene) -> dict[tuple[str, str], tuple[str, list[Reading]]]:
    """For each quota that moved, the resource that came nearest to its cap."""

    def fullness(readings: list[Reading]) -> float:
        return max(reading.value / (reading.limit or 1) for reading in readings)

    by_fullness = sorted(scene.quotas.items(), key=lambda item: fullness(item[1]))
    return {
        (namespace, name): (resource, readings)
        for (namespace, name, resource), readings in by_fullness
        if len(readings) > 1
    }


def _ticks(seconds: float) -> Iterator[tuple[float, str]]:
    """Round times, each with the zoom from which it shows."""
    steps = (digit * 10.0**power for power in count(-1) for digit in (1, 2, 5))
    step = next(step for step in steps if seconds / step <= _TICKS) / 5
    for index in range(int(seconds / step) + 1):
        yield index * step, "fine" if index % 5 else "coarse"


def _axis(canvas: Canvas, moments: Sequence[Highlight]) -> Iterator[Markup]:
    for at, zoom in _ticks(canvas.seconds):
        yield element("text", f"{round(at, 2):g}s", x=canvas.x(at), y=14, class_=f"tick {zoom}")
    for number, (moment, place) in enumerate(zip(moments, _spread(canvas, moments), strict=True), start=1):
        tone = moment.tone.name.lower()
        yield element(
            "line",
            x1=canvas.x(place),
            y1=36,
            x2=canvas.x(moment.at),
            y2=_AXIS_HEIGHT,
            class_=f"leader {tone}",
        )
        disc = element("circle", tooltip(moment.text), r=9.5, class_=f"badge {tone}")
        yield canvas.pin(place, 31, disc, element("text", str(number), y=4, class_="number"))


def _spread(canvas: Canvas, moments: Sequence[Highlight]) -> list[float]:
    """Where each badge goes: at its moment, unless a neighbour or an edge is in the way."""
    room = canvas.seconds / _BADGES_ACROSS
    places = [-room / 2]
    for moment in moments:
        places.append(max(moment.at, places[-1] + room))
    return [
        min(place, canvas.seconds - room * (len(moments) - index - 0.5))
        for index, place in enumerate(places[1:])
    ]
