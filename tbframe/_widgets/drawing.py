"""From the explorer's selection to a chart, and to the bounded part of it that a page gets."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from tbframe._analysis.columns import Floats
from tbframe._charts.build import chart_of
from tbframe._charts.colours import Group
from tbframe._charts.model import Chart, Line
from tbframe._util.messages import plural, printable
from tbframe._widgets.view import View

MOST_CHARTS = 24
MOST_LINES = 100
#: Shared by all the lines of all the charts.
MOST_POINTS = 200_000
_MOST_POINTS_OF_A_LINE = 1000
#: With more lines than this in a chart, the unsmoothed ones would only be a haze.
_MOST_FAINT = 20
_MOST_CROSSES = 5


def chart_of_view(rows: pd.DataFrame, view: View, groups: Mapping[str, Group]) -> Chart:
    frame = view.derive(rows)
    if view.hue is None or not view.band:
        return chart_of(frame, x=view.x)
    codes, runs = pd.factorize(frame["run"])
    labels = list(dict.fromkeys(group.label for group in groups.values()))
    hue = pd.Categorical([groups[str(run)].label for run in runs], labels).take(codes)
    frame = frame.drop(columns="raw", errors="ignore").assign(_hue=hue)
    return chart_of(frame, x=view.x, hue=["_hue"])


def drawing(
    chart: Chart, groups: Mapping[str, Group], x_range: tuple[float, float] | None
) -> dict[str, Any]:
    """What the page needs to draw the chart. Each array is the bytes of float64 numbers."""
    remarks = []
    if len(chart.panels) > MOST_CHARTS:
        remarks.append(f"The first {MOST_CHARTS} of {len(chart.panels):,} tags are drawn.")
    if (most := max((len(panel.lines) for panel in chart.panels), default=0)) > MOST_LINES:
        remarks.append(f"Each chart draws its first {MOST_LINES} lines, of up to {most:,}.")
    drawn = {title: lines[:MOST_LINES] for title, lines in chart.panels[:MOST_CHARTS]}
    every, faint = [line for lines in drawn.values() for line in lines], most <= _MOST_FAINT
    strokes = sum(1 + (faint and line.raw is not None) + 2 * len(line.bands) for line in every)
    points = min(MOST_POINTS // max(strokes, 1) - _MOST_CROSSES, _MOST_POINTS_OF_A_LINE)
    by_label = {group.label: group for group in groups.values()}

    def group_of(line: Line) -> Group:
        return by_label[chart.colours.labels[line.colour]] if line.run is None else groups[line.run]

    def packed(line: Line) -> dict[str, Any]:
        name = f"{line.run}" + ("" if line.attempt is None else f" (attempt {line.attempt})")
        if line.n is not None:
            name = f"{group_of(line).label} (mean of {plural(int(line.n.max()), 'run')})"
        sent: dict[str, Any] = {"name": printable(name), **group_of(line)._asdict()}
        line = line.within(*x_range) if x_range else line
        x, y = line.crosses(_MOST_CROSSES)
        sent |= {"crosses": _pair(x, np.nan_to_num(y))} if len(x) else {}
        line = (line if faint else line._replace(raw=None)).thinned(points)
        sent |= {} if line.raw is None else {"raw": _pair(line.x, line.raw)}
        for low, high in line.bands:
            sent |= {"low": _pair(line.x, low), "high": _pair(line.x, high)}
        return sent | _pair(line.x, line.y)

    return {
        "charts": [{"tag": tag, "lines": list(map(packed, lines))} for tag, lines in drawn.items()],
        "legend": [group._asdict() for group in dict.fromkeys(map(group_of, every))],
        "remarks": remarks,
    }


def _pair(x: Floats, y: Floats) -> dict[str, bytes]:
    return {"x": x.astype("<f8").tobytes(), "y": y.astype("<f8").tobytes()}
