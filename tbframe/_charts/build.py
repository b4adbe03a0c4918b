"""From a frame to a chart: choose the rows, average the groups, and sort lines into panels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from tbframe._analysis import across_runs, downsample, select, with_time
from tbframe._analysis.columns import SCALAR_COLUMNS, floats, need_columns, positions, seconds
from tbframe._analysis.series import Layout, attempts_of, lay_out, lay_out_points, series_columns
from tbframe._analysis.statistics import is_statistics, statistics_keys
from tbframe._charts.distributions import percentile_lines, pr_lines
from tbframe._charts.labels import group_rows
from tbframe._charts.model import Chart, Line, Panel
from tbframe._kinds.frames import kind_of
from tbframe._util.names import Selection

_PR_CURVES_OF_ONE_RUN = 6


def chart_of(
    frame: pd.DataFrame, *, runs: Selection = None, tags: Selection = None, x: str | None = None,
    hue: Sequence[str] = (), col: Sequence[str] = ("tag",), ci: float | None = 0.95,
    align: str = "interpolate",
) -> Chart:  # fmt: skip
    """Chart scalars, their statistics, histograms or PR curves, at full resolution.

    The columns in ``col`` choose a line's panel, and those in ``hue`` its colour. Runs that share
    both are averaged unless ``ci`` is None. Tags never are.
    """
    kind, keys, averaged = kind_of(frame), list(hue), is_statistics(frame)
    if kind not in ("scalars", "histograms", "pr_curves"):
        raise TypeError(
            f"plot() needs numbers in the column 'value', but it holds {kind}. "
            "For images, audio and text, use df.tb.show()."
        )
    if averaged:
        keys, own_x = statistics_keys(frame, "plot", hue)
        x = x or own_x
    else:
        need_columns(frame, SCALAR_COLUMNS if kind == "scalars" else SCALAR_COLUMNS[:3], "plot")
        keys = keys or ["run"]
    if kind == "pr_curves" and x not in (None, "recall"):
        raise ValueError(f"x={x!r} is not valid: PR curves are drawn against 'recall'.")
    x = x or ("recall" if kind == "pr_curves" else "step")
    # Time is measured before tags are chosen, so that a run starts at its first point of any tag.
    if x in ("elapsed", "active") and x not in frame.columns and "wall_time" in frame.columns:
        frame = with_time(frame)
    need_columns(frame, [x, *keys, *col], "plot")
    if runs is not None or tags is not None:
        frame = select(frame, runs, tags)
    if kind == "pr_curves" and (keys == ["step"] or (not hue and frame["run"].nunique() == 1)):
        frame, keys = downsample(frame, _PR_CURVES_OF_ONE_RUN), ["step"]
    elif kind == "pr_curves":
        frame = select(frame, steps="last")

    # Each way gives a row of labels for each line, the lines, and the names of their bands.
    by, bands = list(dict.fromkeys([*keys, *col, "tag"])), list[str]()
    if kind == "histograms":
        heads, lines, bands = percentile_lines(frame, x)
    elif kind == "pr_curves":
        heads, lines = pr_lines(frame)
    elif averaged:
        (heads, lines), bands = _statistics_lines(frame, frame[by], x), ["interval of the mean"]
    elif hue and ci is not None:
        heads, lines = _average_lines(frame, by, x, ci, align)
        bands = [f"{ci * 100:g}% interval of the mean"]
    else:
        heads, lines = _series_lines(frame, by, x)

    colours, titles = group_rows(heads, keys), group_rows(heads, col)
    panels = [Panel(title, []) for title in titles.labels]
    names = heads.filter(["run", "tag"]).to_dict("records")
    attempts = attempts_of(heads).tolist() if "attempt" in heads.columns else [None] * len(heads)
    for at, (line, name) in enumerate(zip(lines, names, strict=True)):
        if not (placed := np.isfinite(line.x)).all():
            line = line.take(np.flatnonzero(placed))
        if line.n is None and "run" in name:
            line = line._replace(run=str(name["run"]), attempt=attempts[at])
        if len(line.x):
            line = line._replace(colour=int(colours.numbers[at]), tag=str(name["tag"]))
            panels[titles.numbers[at]].lines.append(line)
    return Chart(kind, x, frame[x].dtype, panels, colours, bands)


def _series_lines(frame: pd.DataFrame, by: list[str], x: str) -> tuple[pd.DataFrame, list[Line]]:
    # Where steps repeat or go back, a line in step order would zigzag through time.
    order = x if x in ("wall_time", "elapsed", "active") else "step"
    keys = list(dict.fromkeys([*series_columns(frame), *by]))
    layout = lay_out_points(frame, keys, positions(frame, order))
    return layout.heads(frame), [Line(*a) for a in _split(frame, layout, [x, "value", "raw"])]


def _average_lines(
    frame: pd.DataFrame, by: list[str], x: str, ci: float, align: str
) -> tuple[pd.DataFrame, list[Line]]:
    # Under other names, so that a hyperparameter called "n" or "mean" clashes with nothing.
    labels = {f"_{at}": frame[name].array for at, name in enumerate(by)}
    points = frame.filter(list({*SCALAR_COLUMNS, "attempt", x})).assign(**labels)
    table = across_runs(points, list(labels), x=x, ci=ci, align=align)
    if "raw" in frame.columns:
        raw = points.assign(value=floats(frame, "raw"))
        table["raw"] = across_runs(raw, list(labels), x=x, align=align)["mean"]
    return _statistics_lines(table, table[list(labels)].set_axis(by, axis=1), x)


def _statistics_lines(
    table: pd.DataFrame, labels: pd.DataFrame, x: str
) -> tuple[pd.DataFrame, list[Line]]:
    layout = lay_out(labels, list(labels.columns), positions(table, x))
    parts = _split(table, layout, [x, "mean", "raw", "n", "nonfinite", "ci_low", "ci_high"])
    return layout.heads(labels), [Line(*a[:5])._replace(bands=(a[5:],)) for a in parts]


def _split(frame: pd.DataFrame, layout: Layout, names: list[str]) -> list[tuple[Any, ...]]:
    """These columns of each group, with None for one that the frame lacks."""
    columns = [layout.arrange(seconds(frame, n)) if n in frame.columns else None for n in names]
    return [tuple(None if c is None else c[part] for c in columns) for part in layout.slices()]
