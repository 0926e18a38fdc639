"""A lane for each node, holding its pods as bars with the highest priority on top."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby

from harness.markup import Markup, element, tooltip
from harness.report.timeline.canvas import Canvas, pack
from harness.report.timeline.lanes import draw_memory, draw_spans
from harness.report.timeline.lives import Fate, Phase, PodHistory
from harness.report.timeline.scene import CORDONED, Scene
from harness.wording import counted, moment, shorten

_NO_NODE = "No node"
_SHADES = 5
_ROOMY, _NAMED, _THIN = 19, 13, 3  # a row's height: at most, the least that fits a name, at least
_HEIGHT_FOR_PODS = 760
_NODES_IN_NAME_ORDER = 4
_STEADY_PODS_DRAWN = 3

Row = list[PodHistory]


def shades(scene: Scene) -> dict[int, int]:
    """A shade for each priority, darker as it rises."""
    priorities = sorted({life.priority for life in scene.lives.values()})
    steps = max(len(priorities) - 1, 1)
    return {value: round(rank * (_SHADES - 1) / steps) for rank, value in enumerate(priorities)}


class PodLanes:
    def __init__(self, canvas: Canvas, scene: Scene) -> None:
        self._canvas, self._scene = canvas, scene
        self._shades = shades(scene)
        self._middles: dict[str, float] = {}
        self._notable = {life.uid for life in scene.lives.values() if life.fate or life.waiting}
        self._notable |= {life.preemptor for life in scene.lives.values() if life.preemptor}
        self._by_node: dict[str, list[PodHistory]] = defaultdict(list)
        for life in sorted(scene.lives.values(), key=lambda life: (-life.priority, life.born)):
            self._by_node[life.node or _NO_NODE].append(life)

    def draw(self) -> None:
        nodes = self._nodes()
        layout = {node: self._lay_out(self._by_node[node]) for node in nodes}
        rows = [row for groups in layout.values() for group_rows, _ in groups for row in group_rows]
        notable = sum(map(self._is_notable, rows))
        # With many pods the ordinary ones give up their height first.
        tall = _clamp(_HEIGHT_FOR_PODS / max(len(rows), 1), _NAMED + 2 if notable <= 30 else 6)
        short = min(tall, _clamp((_HEIGHT_FOR_PODS - tall * notable) / max(len(rows) - notable, 1), _THIN))
        for node in nodes:
            self._draw_node(node, layout[node], tall, short)
        self._draw_arrows()
        if quiet := [node for node, lives in self._by_node.items() if lives and node not in nodes]:
            pods = sum(len(self._by_node[node]) for node in quiet)
            self._canvas.open_lane()
            self._canvas.heading(self._canvas.y + 13, counted(len(quiet), "quiet node"))
            words = f"{counted(pods, 'pod')} that never changed"
            self._canvas.plot.append(self._canvas.caption(0, None, self._canvas.y, 18, words, "on-light"))
            self._canvas.y += 25

    def _nodes(self) -> list[str]:
        troubled = {span.target for span in self._scene.troubles}
        busy = {node for node, lives in self._by_node.items() if not all(life.steady for life in lives)}
        nodes = sorted(troubled | busy, key=lambda node: (node == _NO_NODE, len(node), node))
        if len(nodes) > _NODES_IN_NAME_ORDER:
            nodes.sort(key=lambda node: node not in troubled and not self._is_notable(self._by_node[node]))
        return nodes

    def _is_notable(self, lives: Sequence[PodHistory]) -> bool:
        return any(life.uid in self._notable for life in lives)

    def _lay_out(self, lives: Sequence[PodHistory]) -> list[tuple[list[Row], list[PodHistory]]]:
        """For each priority: its rows, and the pods that are folded into one because they never changed."""
        groups = []
        margin = self._canvas.seconds / 100
        for _, same in groupby(lives, key=lambda life: life.priority):
            pods = list(same)
            folded = [life for life in pods if life.steady and not life.waiting]
            if len(folded) > _STEADY_PODS_DRAWN:
                pods = [life for life in pods if not life.steady or life.waiting]
            else:
                folded = []
            rows: list[Row] = []
            for part in (
                [p for p in pods if p.uid in self._notable],
                [p for p in pods if p.uid not in self._notable],
            ):
                places = pack((life.born, (life.ended or self._canvas.seconds) + margin) for life in part)
                packed: dict[int, Row] = defaultdict(list)
                for life, place in zip(part, places, strict=True):
                    packed[place].append(life)
                rows += packed.values()
            groups.append((rows, folded))
        return groups

    def _draw_node(
        self, node: str, groups: list[tuple[list[Row], list[PodHistory]]], tall: float, short: float
    ) -> None:
        canvas = self._canvas
        canvas.open_lane()
        top = canvas.y
        canvas.heading(top + 13, node)
        troubles = [span for span in self._scene.troubles if span.target == node]
        draw_spans(
            canvas, troubles, lambda span: "calm" if span.name == CORDONED else "trouble", targets=False
        )
        canvas.y = max(canvas.y + 2, top + 18)
        if readings := self._scene.memory.get(node):
            draw_memory(canvas, readings)
        for rows, folded in groups:
            self._draw_priority(rows, folded, tall, short)
        canvas.y += 4
        for span in troubles:
            if span.name != CORDONED:
                canvas.behind.append(canvas.bar(span.start, span.end, top, canvas.y - top, "band trouble"))

    def _draw_priority(self, rows: list[Row], folded: list[PodHistory], tall: float, short: float) -> None:
        canvas = self._canvas
        top, first = canvas.y, (folded or rows[0])[0]
        shade = f"s{self._shades[first.priority]}"
        canvas.label(top + 12, f"priority {first.priority:,}", shade)
        for row in rows:
            height = tall if self._is_notable(row) else short
            canvas.plot += [self._pod(life, height - (3 if height >= _NAMED else 1), shade) for life in row]
            canvas.y += height
        if folded:
            bar = canvas.bar(0, None, canvas.y, 14, "unready")
            words = canvas.caption(
                0, None, canvas.y, 14, f"{len(folded)} pods that never changed", "on-light"
            )
            canvas.plot.append(element("g", bar, words, class_=shade))
            canvas.y += 17
        if short < _NAMED and canvas.y - top > 28:
            canvas.label(top + 26, counted(sum(map(len, rows)) + len(folded), "pod"))
        canvas.y = max(canvas.y, top + 14) + 3

    def _pod(self, life: PodHistory, height: float, shade: str) -> Markup:
        canvas, y = self._canvas, self._canvas.y
        self._middles[life.uid] = middle = y + height / 2
        ends = [*(at for at, _ in life.phases[1:]), life.ended]
        shapes = [_describe(life)]
        for (start, phase), end in zip(life.phases, ends, strict=True):
            thickness = min(height, 3) if phase is Phase.PENDING else height
            shapes.append(canvas.bar(start, end, middle - thickness / 2, thickness, phase.value))
        if named := height >= _NAMED - 3:
            (start, phase), end = max(zip(life.phases, ends, strict=True), key=self._room_for_a_name)
            style = {Phase.READY: "on-dark", Phase.PENDING: "on-light halo"}.get(phase, "on-light")
            shapes.append(canvas.caption(start, end, y, height, life.name, style))
        if life.fate:
            canvas.above.append(canvas.pin(life.fate_at, middle, _fate_mark(life, small=not named)))
        return element(
            "g",
            *shapes,
            class_=f"pod {shade}" if named or life.uid in self._notable else f"pod faint {shade}",
        )

    def _room_for_a_name(self, part: tuple[tuple[float, Phase], float | None]) -> float:
        (start, phase), end = part
        return ((end or self._canvas.seconds) - start) * (3 if phase is Phase.READY else 1)  # clearest there

    def _draw_arrows(self) -> None:
        for victim in self._scene.lives.values():
            if victim.uid in self._middles and victim.preemptor in self._middles:
                start = self._middles[victim.preemptor]
                drop = self._middles[victim.uid] - start
                bulge = -min(46, 14 + abs(drop) / 5)
                path = f"M0 0C{bulge:.0f} 0 {bulge - 8:.0f} {drop:.0f} -12 {drop:.0f}"
                head = f"M-6 {drop:.0f}l-8 -4v8z"
                shapes = [
                    element("path", d=path, class_="arrow-edge"),
                    element("path", d=path, class_="arrow"),
                    element("path", d=head, class_="arrow-end"),
                    element("circle", r=3, class_="arrow-end"),
                ]
                self._canvas.above.append(self._canvas.pin(victim.fate_at, start, *shapes))


def _clamp(height: float, least: float) -> float:
    return max(least, min(_ROOMY, int(height)))


def _describe(life: PodHistory) -> Markup:
    return tooltip(
        f"{life.namespace}/{life.name}",
        f"priority {life.priority:,} {life.priority_class}",
        ", ".join(f"{moment(at)} {phase}" for at, phase in life.phases),
        f"{moment(life.fate_at)} {life.fate}" if life.fate else "",
        shorten(life.why, 400) if life.fate or life.waiting else "",
    )


def _fate_mark(life: PodHistory, *, small: bool) -> Markup:
    reach = 3.5 if small else 6.5
    diamond = f"M0 -{reach}L{reach} 0L0 {reach}L-{reach} 0z"
    return element(
        "path", _describe(life), d=diamond, class_="fate asked" if life.fate is Fate.EVICTED else "fate"
    )
