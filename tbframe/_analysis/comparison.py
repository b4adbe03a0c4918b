"""Whether groups of runs differ."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from tbframe._analysis import intervals
from tbframe._analysis.columns import Floats
from tbframe._analysis.measures import Measure
from tbframe._analysis.scores import (
    COUNTS,
    Grouping,
    labelled,
    report,
    score_runs,
    warn_of_missing_tasks,
)
from tbframe._analysis.statistics import ESTIMATES, Estimate, describe
from tbframe._util.messages import some

_TEST_COLUMNS = ["difference", "ci_low", "ci_high", "p_value", "p_higher"]
_PERMUTATIONS = 9999

#: A group's scores on one task, and the baseline's. Both are sorted, and neither is empty.
_Pair = tuple[Floats, Floats]


def compare(
    frame: pd.DataFrame, measure: Measure, grouping: Grouping, baseline: Any, estimate: Estimate
) -> pd.DataFrame:
    """Return a row for each group, with a test of its scores against the baseline's."""
    if not grouping.keys:
        raise ValueError("by=None is not valid. Name the column that tells the groups apart.")
    scores = score_runs(frame, measure, grouping, "compare")
    labels, groups = scores.groups(grouping.keys)
    base = 0 if baseline is None or labels.empty else _find_group(labels, baseline)
    report([scores])
    warn_of_missing_tasks(scores, grouping.keys)

    tasks = np.zeros(len(groups), int) if scores.task is None else scores.task_numbers
    points = pd.DataFrame({"group": groups, "task": tasks, "value": scores.counted}).dropna()
    samples: list[dict[Any, Floats]] = [{} for _ in range(len(labels))]
    for _, cell in points.groupby(["group", "task"]):
        samples[cell["group"].iloc[0]][cell["task"].iloc[0]] = np.sort(cell["value"].to_numpy())
    rows = [
        _test([(own[task], samples[base][task]) for task in own if task in samples[base]], estimate)
        for own in samples
    ]
    tests = pd.DataFrame(rows, columns=_TEST_COLUMNS, dtype=float)
    tests.iloc[base : base + 1, 1:] = np.nan
    if len(labels) > 2:
        tests["p_adjusted"] = _holm(tests["p_value"])
    table = scores.described(groups, len(labels), estimate)
    parts = [table.filter(["n", "mean", "center"]), tests, table.filter(COUNTS)]
    return labelled(labels, pd.concat(parts, axis=1))


def _find_group(labels: pd.DataFrame, baseline: Any) -> int:
    def same(ours: Any, theirs: Any) -> bool:
        if pd.isna(ours) is True or pd.isna(theirs) is True:
            return pd.isna(ours) is pd.isna(theirs)
        # NumPy would compare a number with each item of a list.
        return is_list_like(ours) == is_list_like(theirs) and bool(np.all(ours == theirs))

    keys, groups = list(labels.columns), labels.astype(object).to_numpy().tolist()
    readings = [[baseline]]  # A list or a dict may itself be a hyperparameter's value.
    if isinstance(baseline, Mapping) and set(baseline) == set(keys):
        readings.append([baseline[key] for key in keys])
    elif isinstance(baseline, tuple | list):
        readings.append(list(baseline))
    for wanted in readings:
        for at, group in enumerate(groups):
            if len(wanted) == len(keys) and all(map(same, group, wanted)):
                return at
    known = [group[0] if len(keys) == 1 else tuple(group) for group in groups]
    raise ValueError(
        f"baseline={baseline!r} is not a group of {some(keys)}. Use one of {some(known, 12)}."
    )


def _test(pairs: list[_Pair], estimate: Estimate) -> list[float]:
    """The values of ``_TEST_COLUMNS``, from the tasks that both groups have."""
    if not pairs:
        return [math.nan] * len(_TEST_COLUMNS)
    estimator = estimate.estimator or "mean"
    is_trimmed_mean = estimator == "mean" or (estimator == "iqm" and len(pairs) == 1)
    if is_trimmed_mean:
        *interval, p_value = _welch(pairs, estimator, estimate.ci)
    else:
        interval = _from_own_intervals(pairs, estimate)
    if len(pairs) > 1 or not is_trimmed_mean:
        p_value = _rank_test(pairs)
    p_higher = np.mean([_wins(*pair)[: len(pair[0])].sum() for pair in pairs]) + 0.5
    return [*interval, p_value, float(p_higher)]


def _welch(pairs: list[_Pair], estimator: str, ci: float) -> list[float]:
    """The mean difference over the tasks, its interval and p. On trimmed means, it is Yuen's."""
    from scipy.special import stdtr

    centers, terms = [], []
    for sample in (sample for pair in pairs for sample in pair):
        cut = intervals.cut_of(estimator, len(sample))
        kept = sample[cut : len(sample) - cut]
        centers.append(kept.mean())
        if len(kept) > 1:
            # Rounding would give equal scores a trace of spread.
            variance, freedom = intervals.trimmed_variance(sample, cut)
            terms.append((float(variance) if np.ptp(kept) else 0.0, freedom))
    difference = float(np.mean(centers[::2]) - np.mean(centers[1::2]))
    variances, freedoms = np.array(terms).reshape(-1, 2).T
    # Without any spread, the degrees of freedom are 0 / 0.
    if 2 * len(terms) <= len(centers) or not variances.any():
        return [difference, math.nan, math.nan, math.nan]
    error = math.sqrt(variances.mean() * len(centers)) / len(pairs)
    freedom = 1 / ((variances / variances.sum()) ** 2 / freedoms).sum()
    margin = float(intervals.students_t(freedom, ci)) * error
    p_value = 2 * stdtr(freedom, -abs(difference) / error)
    return [difference, difference - margin, difference + margin, p_value]


def _from_own_intervals(pairs: list[_Pair], estimate: Estimate) -> list[float]:
    """The difference of two estimates, and its interval from theirs, after Zou and Donner."""
    samples = [sample for pair in pairs for sample in pair]
    numbers = np.arange(len(samples)).repeat([len(sample) for sample in samples])
    table = describe(np.concatenate(samples), numbers % 2, 2, estimate, numbers // 2)
    center, low, high = table[list(ESTIMATES)].to_numpy().T
    below, above, difference = center - low, high - center, center[0] - center[1]
    return [
        difference,
        difference - math.hypot(below[0], above[1]),
        difference + math.hypot(above[0], below[1]),
    ]


def _wins(sample: Floats, base: Floats) -> Floats:
    """What each score of the two adds to ``p_higher``, beyond a half, if it is the group's."""
    ranks = pd.Series(np.concatenate([sample, base])).rank().to_numpy()
    return np.asarray((ranks - ranks.mean()) / (len(sample) * len(base)))


def _rank_test(pairs: list[_Pair]) -> float:
    """How often shuffling the runs within each task takes ``p_higher`` as far from a half."""
    rng, observed, shuffled = np.random.default_rng(0), 0.0, np.zeros(_PERMUTATIONS)
    for sample, base in pairs:
        wins = _wins(sample, base)
        observed += wins[: len(sample)].sum()
        draws = rng.permuted(np.broadcast_to(wins, (_PERMUTATIONS, len(wins))), axis=1)
        shuffled += draws[:, : len(sample)].sum(axis=1)
    return float((np.abs(shuffled) >= abs(observed) - 1e-9).sum() + 1) / (_PERMUTATIONS + 1)


def _holm(p_values: pd.Series) -> pd.Series:
    ordered = p_values.dropna().sort_values()
    return (ordered * np.arange(len(ordered), 0, -1)).cummax().clip(upper=1)
