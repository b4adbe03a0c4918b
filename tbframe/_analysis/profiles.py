"""Performance profiles: the share of each group's runs above each score."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tbframe._analysis import intervals
from tbframe._analysis.columns import Floats, take_rows
from tbframe._analysis.measures import Measure
from tbframe._analysis.scores import Grouping, labelled, report, score_runs, warn_of_missing_tasks
from tbframe._analysis.statistics import Estimate, describe

_MOST_THRESHOLDS = 200
_COLUMNS = ("threshold", "share", "low", "high")


def profile(
    frame: pd.DataFrame,
    measure: Measure,
    grouping: Grouping,
    thresholds: Sequence[float] | None,
    ci: float,
) -> pd.DataFrame:
    """Return a row for each group and threshold."""
    keys, estimate = grouping.keys or [], Estimate(band="bootstrap", ci=ci)
    scores = score_runs(frame, measure, grouping, "profile")
    report([scores])
    warn_of_missing_tasks(scores, keys)
    labels, groups = scores.groups(keys)
    counts = ~np.isnan(scores.counted)
    values, tasks = scores.counted[counts], scores.task_numbers
    levels = _levels(values) if thresholds is None else np.unique(np.asarray(thresholds, float))

    # A share is the mean of noughts and ones.
    is_above = (values[:, None] > levels).ravel().astype(float)
    cells = (groups[counts, None] * len(levels) + np.arange(len(levels))).ravel()
    size = len(labels) * len(levels)
    if tasks is None:
        shares = describe(is_above, cells, size, Estimate(ci=ci))
        low, high = _wilson(shares["mean"].to_numpy(), shares["n"].to_numpy(), ci)
    else:
        shares = describe(is_above, cells, size, estimate, tasks[counts].repeat(len(levels)))
        low, high = shares[["low", "high"]].to_numpy().T
    columns = [np.tile(levels, len(labels)), shares["mean"], low, high]
    table = pd.DataFrame(dict(zip(_COLUMNS, columns, strict=True))).assign(n=shares["n"])
    return labelled(take_rows(labels, np.arange(len(labels)).repeat(len(levels))), table)


def is_profile(frame: pd.DataFrame) -> bool:
    return "value" not in frame.columns and set(_COLUMNS) <= set(frame.columns)


def profile_as_statistics(frame: pd.DataFrame) -> pd.DataFrame:
    """A profile in the layout of ``across_runs``, so that it is drawn alike."""
    table = frame.rename(columns={"share": "mean", "low": "ci_low", "high": "ci_high"})
    return table.assign(tag="share of runs above the threshold")


def _levels(values: Floats) -> Floats:
    """Where any share changes, after a level just below all the scores."""
    levels = np.unique(values)
    if len(levels) > _MOST_THRESHOLDS:
        levels = levels[np.linspace(0, len(levels) - 1, _MOST_THRESHOLDS).round().astype(int)]
    return np.append(np.nextafter(levels[:1], -np.inf), levels)


def _wilson(share: Floats, n: Floats, ci: float) -> tuple[Floats, Floats]:
    z = intervals.students_t(np.inf, ci)
    middle = (share * n + z**2 / 2) / (n + z**2)
    margin = z * np.sqrt(n * share * (1 - share) + z**2 / 4) / (n + z**2)
    return np.clip(middle - margin, 0, share), np.clip(middle + margin, share, 1)
