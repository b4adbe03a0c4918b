"""The Charts panel: the lines of the selected scalars, within a budget of points."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tbframe._analysis import ESTIMATORS
from tbframe._charts import Chart, Line
from tbframe._explorer.page.wire import narrowest
from tbframe._explorer.panels.lines import even_sample, points_to_keep, sent, stretch_means
from tbframe._explorer.panels.panel import Panel
from tbframe._explorer.panels.turns import Turns
from tbframe._explorer.view import Scene, View

MOST_LINES = 100
#: A notebook's page is sent this many charts, from those in view on. All their lines share points.
_CHARTS_AT_ONCE = 16
_MOST_POINTS, _MOST_POINTS_OF_A_LINE = 200_000, 1000
#: With more lines than this in a chart, the page does not draw the unsmoothed ones.
_MOST_FAINT = 20

MOST_CHARTS_IN_REPORT = 60
_REPORT_BYTES = 4_400_000
#: What a point of a thinned line takes in a report, with what the page needs to smooth it.
_THINNED_POINT_BYTES = 32

#: By tag.
_Lines = dict[str, list[Line]]


def content(scene: Scene) -> dict[str, Any]:
    if scene.view.kind != "scalars" or not scene.view.tags:
        return {"charts": [], "remarks": []}
    if scene.is_report:
        return _for_report(scene)
    chart = scene.chart()
    drawn, remarks = _drawn(chart, scene.view, _near_view(scene.view))
    strokes = sum(1 + 2 * len(line.bands) for lines in drawn.values() for line in lines)
    most = min(_MOST_POINTS // max(strokes, 1), _MOST_POINTS_OF_A_LINE)
    return _packed(scene, chart, drawn, most) | {"remarks": remarks}


def whole_lines(scene: Scene, tags: Sequence[str]) -> dict[str, Any]:
    """The content for some tags with every line and every point, for the page to save."""
    chart = scene.chart()
    lines = _by_tag(chart)
    return _packed(scene, chart, {tag: lines.get(tag, []) for tag in tags}, sys.maxsize)


def _for_report(scene: Scene) -> dict[str, Any]:
    """Every run's own line, for the page to select and smooth, and the averages if any."""
    view = replace(scene.view, x_range=None)
    singly = replace(scene, view=replace(view, band=False, smoothing=0.0))
    chart = singly.chart()
    drawn, remarks = _drawn(chart, view, view.tags)
    every = [line for lines in drawn.values() for line in lines]
    most = sys.maxsize
    if _whole_bytes(every) > _REPORT_BYTES:
        singly = replace(scene, view=replace(view, band=False))
        chart = singly.chart()
        drawn = _drawn(chart, view, view.tags)[0]
        most = _fair_share([len(line.x) for line in every], _REPORT_BYTES // _THINNED_POINT_BYTES)
        remarks.append(
            f"Lines of up to {max(len(line.x) for line in every):,} points are thinned to "
            f"{most:,}, with their spikes. Smoothing other than {view.smoothing:g} is an estimate."
        )
    result = _packed(singly, chart, drawn, most)
    if view.is_averaged:
        chart = scene.chart()
        drawn, most = _drawn(chart, view, view.tags)[0], min(most, _MOST_POINTS_OF_A_LINE)
        averages = _packed(replace(scene, view=view), chart, drawn, most)
        result["averaged"] = averages["averaged"]
        for own, averaged in zip(result["charts"], averages["charts"], strict=True):
            own |= averaged
        if any(len(line.x) > most for lines in drawn.values() for line in lines):
            remarks.append(f"Averages are thinned to {most:,} points.")
    return result | {"remarks": remarks}


def _whole_bytes(lines: list[Line]) -> int:
    """What the lines take with all their points. Equal steps are stored once."""
    xs = sum(map(len, {narrowest(line.x).tobytes() for line in lines}))
    return xs + sum(
        narrowest(y).nbytes for line in lines for y in (line.y, line.raw) if y is not None
    )


def _fair_share(lengths: list[int], points: int) -> int:
    """The most points that a line may keep. What short lines do not need goes to long ones."""
    for done, length in enumerate(sorted(lengths)):
        if length * (len(lengths) - done) > points:
            return points // (len(lengths) - done)
        points -= length
    return max(lengths)


def _near_view(view: View) -> list[str]:
    """The tags in view, and those around them."""
    in_view = [tag for tag in view.in_view if tag in view.tags]
    first = view.tags.index(in_view[0]) if in_view else 0
    around = [*view.tags[first:], *reversed(view.tags[:first])]
    return list(dict.fromkeys([*in_view, *around]))[: max(len(in_view), _CHARTS_AT_ONCE)]


def _by_tag(chart: Chart) -> _Lines:
    return {panel.lines[0].tag: panel.lines for panel in chart.panels if panel.lines}


def _drawn(chart: Chart, view: View, tags: Sequence[str]) -> tuple[_Lines, list[str]]:
    """The first lines of each tag, those that pass the filters before others; and remarks."""
    by_tag, hidden = _by_tag(chart), set(view.runs).difference(view.shown)
    ordered = {
        tag: sorted(by_tag.get(tag, []), key=lambda line: line.run in hidden) for tag in tags
    }
    most = max(sum(line.run not in hidden for line in lines) for lines in ordered.values())
    remarks = []
    if most > MOST_LINES:
        remarks.append(f"Each chart draws its first {MOST_LINES} lines, of up to {most:,}.")
    return {tag: lines[:MOST_LINES] for tag, lines in ordered.items()}, remarks


def _packed(scene: Scene, chart: Chart, drawn: _Lines, most: int) -> dict[str, Any]:
    view = scene.view
    members: dict[str, list[str]] = {}
    for run in view.shown:
        members.setdefault(scene.groups[run].label, []).append(run)
    turns = Turns(scene)

    def pack(line: Line, is_faint_drawn: bool) -> dict[str, Any]:
        visible = Line(line.x, line.y, line.raw if is_faint_drawn else None, bands=line.bands)
        kept = points_to_keep(visible, most, view.x_range, view.logx)
        packed = sent(line, kept) | {"smoothing": view.smoothing}
        if marked := turns.on(line):
            packed["turns"] = marked
        if line.run is None:
            group = chart.colours.values.iloc[line.colour, 0]
            packed |= {"group": group, "runs": members[str(group)]}
        elif kept is not None and scene.is_report:
            packed |= stretch_means(line, kept)
        if kept is not None and (view.ylim or scene.is_report):
            packed["sample"] = even_sample(line, view.x_range)
        return packed

    key = "averages" if view.is_averaged else "lines"
    averaged = {
        "runs": view.shown,
        "smoothing": view.smoothing,
        "bands": chart.bands,
        "estimator": ESTIMATORS[view.estimator],
    }
    return {
        "x": view.x,
        "averaged": averaged if view.is_averaged else None,
        "charts": [
            {"tag": tag, key: [pack(line, len(lines) <= _MOST_FAINT) for line in lines]}
            for tag, lines in drawn.items()
        ],
    }


PANEL = Panel(place=10, kind="scalars", content=content)
