"""Histograms and precision-recall curves as lines, each with a row of the frame to label it."""

import numpy as np
import pandas as pd

from tbframe._analysis import Floats, floats, lay_out_series, seconds, split_into_points
from tbframe._charts.model import Line

#: TensorBoard's: the extremes, and a normal distribution's mean and 0.5, 1 and 1.5 deviations.
_PERCENTILES = np.array([0, 6.68, 15.87, 30.85, 50, 69.15, 84.13, 93.32, 100])
_MEDIAN = 4


def percentile_lines(frame: pd.DataFrame, x: str) -> tuple[pd.DataFrame, list[Line], list[str]]:
    """Each series' median inside nested bands, and their names. With many runs, one band each."""
    left, right, count = (floats(frame, name) for name in ("left", "right", "count"))
    series = lay_out_series(frame)
    points, lengths = split_into_points(frame, series)
    levels = np.array([_percentiles(left[at], right[at], count[at]) for at in points.groups()])
    xs = seconds(points.heads(frame), x)
    drawn = range(_MEDIAN) if series.heads(frame)["tag"].value_counts().max() <= 2 else [2]
    lines = []
    for end, length in zip(np.cumsum(lengths), lengths, strict=True):
        level = levels[end - length : end].T
        bands = tuple((level[band], level[-1 - band]) for band in drawn)
        lines.append(Line(xs[end - length : end], level[_MEDIAN], bands=bands))
    names = [f"percentiles {_PERCENTILES[at]:.0f} to {_PERCENTILES[-1 - at]:.0f}" for at in drawn]
    return series.heads(frame), lines, names


def _percentiles(left: Floats, right: Floats, count: Floats) -> Floats:
    """Percentiles of one histogram, taking values to be spread evenly within a bucket."""
    filled = np.flatnonzero(count > 0)
    if not len(filled):
        return np.full(len(_PERCENTILES), np.nan)
    filled = filled[np.argsort(left[filled], kind="stable")]
    below = np.cumsum(count[filled])
    shares = np.column_stack([below - count[filled], below]).ravel() / below[-1]
    edges = np.column_stack([left[filled], right[filled]]).ravel()
    return np.asarray(np.interp(_PERCENTILES / 100, shares, edges))


def pr_lines(frame: pd.DataFrame) -> tuple[pd.DataFrame, list[Line]]:
    """Precision against recall, a line for each curve in the frame."""
    threshold, recall, precision = (floats(frame, n) for n in ("threshold", "recall", "precision"))
    if {"tp", "fp"} <= set(frame.columns):
        # Where nothing is predicted positive, writers store a precision of 0 for "undefined".
        recall = np.where(floats(frame, "tp") + floats(frame, "fp") > 0, recall, np.nan)
    curves = split_into_points(frame, lay_out_series(frame))[0]
    ordered = (rows[np.argsort(threshold[rows], kind="stable")] for rows in curves.groups())
    return curves.heads(frame), [Line(recall[rows], precision[rows]) for rows in ordered]
