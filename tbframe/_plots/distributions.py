"""Histograms and precision-recall curves on one panel."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from tbframe._analysis.columns import Floats, Integers, floats
from tbframe._analysis.series import lay_out_series, split_into_events
from tbframe._plots.curves import Drawing, draw_line, shade, x_values
from tbframe._query.thinning import thin

#: TensorBoard's: the extremes, and a normal distribution's mean and 0.5, 1 and 1.5 deviations.
_PERCENTILES = np.array([0, 6.68, 15.87, 30.85, 50, 69.15, 84.13, 93.32, 100])
_MEDIAN = 4


def draw_histograms(axes: Axes, frame: pd.DataFrame, groups: Integers, drawing: Drawing) -> None:
    """Nested percentile bands around the median; with many runs, one band each."""
    xs = x_values(frame, drawing.x)
    left, right, count = (floats(frame, name) for name in ("left", "right", "count"))
    events, lengths = split_into_events(frame, lay_out_series(frame))
    buckets = list(events.groups())
    bands = range(_MEDIAN) if len(lengths) <= 2 else [2]
    # Faint enough that the bands of all the runs, laid over each other, stay light.
    alpha = max(min(0.17, 0.25 / len(lengths)), 0.01)
    for end, length in zip(np.cumsum(lengths), lengths, strict=True):
        series = buckets[end - length : end]
        levels = np.array([_percentiles(left[rows], right[rows], count[rows]) for rows in series])
        kept = thin(levels[:, -1] - levels[:, 0], np.array([length]), drawing.max_points)
        x, levels = xs[[series[i][0] for i in kept]], levels[kept]
        group = groups[series[0][0]]
        colour = drawing.palette.colours[group]
        for depth, band in enumerate(bands, 1):
            shade(axes, x, levels[:, band], levels[:, -1 - band], colour, alpha)
            label = f"percentiles {_PERCENTILES[band]:.0f} to {_PERCENTILES[-1 - band]:.0f}"
            drawing.notes[label] = Patch(color="0.3", alpha=0.15 * depth, linewidth=0)
        draw_line(axes, x, levels[:, _MEDIAN], group, drawing)


def _percentiles(left: Floats, right: Floats, count: Floats) -> Floats:
    """Percentiles of one histogram, taking values to be spread evenly within a bucket."""
    filled = np.flatnonzero(count > 0)
    if not len(filled):
        return np.full(len(_PERCENTILES), np.nan)
    filled = filled[np.argsort(left[filled], kind="stable")]
    left, right, count = left[filled], right[filled], count[filled]
    below = np.cumsum(count)
    wanted = _PERCENTILES / 100 * below[-1]
    at = np.minimum(np.searchsorted(below, wanted), len(below) - 1)
    share = 1 - (below[at] - wanted) / count[at]
    with np.errstate(invalid="ignore", over="ignore"):
        levels: Floats = left[at] * (1 - share) + right[at] * share
    return levels


def draw_pr_curves(axes: Axes, frame: pd.DataFrame, groups: Integers, drawing: Drawing) -> None:
    """Precision against recall, a curve for each event in the frame."""
    threshold, recall, precision = (floats(frame, n) for n in ("threshold", "recall", "precision"))
    predicts = np.ones(len(frame), bool)
    if {"tp", "fp"} <= set(frame.columns):
        # Where nothing is predicted positive, writers store a precision of 0 for "undefined".
        predicts = floats(frame, "tp") + floats(frame, "fp") > 0
    for rows in split_into_events(frame, lay_out_series(frame))[0].groups():
        rows = rows[predicts[rows]]
        if len(rows):
            rows = rows[np.argsort(threshold[rows], kind="stable")]
            draw_line(axes, recall[rows], precision[rows], groups[rows[0]], drawing)
    axes.update_datalim([(0, 0), (1, 1)])
    axes.set_ylabel("precision")
