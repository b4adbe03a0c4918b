"""Whether groups of runs differ, and which hyperparameters make them differ."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from tbframe._analysis.columns import Floats, Integers, column_list, ordered_codes, without_clashes
from tbframe._analysis.pooling import warn_of_pooling
from tbframe._analysis.scores import Measure, score_runs
from tbframe._analysis.series import run_constants
from tbframe._analysis.statistics import Estimate
from tbframe._util.frames import holds_numbers
from tbframe._util.messages import some

_TEST_COLUMNS = ["difference", "ci_low", "ci_high", "p_value", "p_higher"]
_COUNTS = ["nonfinite", "missed"]

#: With fewer runs than this, the noise would be measured by a single pair.
_FEWEST_TO_JUDGE = 4
#: With fewer runs than this, an id cannot be told from a hyperparameter that was tried once each.
_FEWEST_TO_BIN = 6
#: With more values than this for each run, too few repeat to measure the noise.
_MOST_VALUES_PER_RUN = 0.75


def compare(
    frame: pd.DataFrame, measure: Measure, by: str | Sequence[str], baseline: Any, ci: float
) -> pd.DataFrame:
    """Return a row for each group, with Welch's test of its scores against the baseline's."""
    keys, estimate = column_list("by", by), Estimate(ci=ci)
    if not keys:
        raise ValueError(f"by={by!r} is not valid. Name the column that tells the groups apart.")
    scores = score_runs(frame, measure, keys, "compare")
    warn_of_pooling(scores.points, keys)
    groups, numbers = scores.by(keys, estimate)
    counted = scores.counted
    samples = [counted[(numbers == at) & ~np.isnan(counted)] for at in range(len(groups))]
    labels = groups.iloc[:, : len(keys)].set_axis(keys, axis=1)
    base = 0 if baseline is None or groups.empty else _find_group(labels, baseline)

    rows = [_welch(sample, samples[base], ci) for sample in samples]
    tests = pd.DataFrame(rows, columns=_TEST_COLUMNS, dtype=float)
    tests.iloc[base : base + 1, 1:] = np.nan
    table = pd.concat([groups[["n", "mean"]], tests, groups.filter(_COUNTS)], axis=1)
    return pd.concat([without_clashes(labels, table.columns), table], axis=1)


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


def _welch(sample: Floats, base: Floats, ci: float) -> list[float]:
    """The values of ``_TEST_COLUMNS``."""
    from scipy.special import stdtr, stdtrit

    if not len(sample) or not len(base):
        return [math.nan] * len(_TEST_COLUMNS)
    difference, margin, p_value = sample.mean() - base.mean(), math.nan, math.nan
    sizes = np.array([len(sample), len(base)])
    # Without any spread, the test's degrees of freedom are 0 / 0.
    if sizes.min() > 1 and (np.ptp(sample) or np.ptp(base)):
        variances = np.array([sample.var(ddof=1), base.var(ddof=1)]) / sizes
        error = math.sqrt(variances.sum())
        freedom = 1 / ((variances / variances.sum()) ** 2 / (sizes - 1)).sum()
        margin = stdtrit(freedom, (1 + ci) / 2) * error
        p_value = 2 * stdtr(freedom, -abs(difference) / error)
    ordered = np.sort(base)
    beaten = (ordered.searchsorted(sample) + ordered.searchsorted(sample, "right")) / 2
    return [difference, difference - margin, difference + margin, p_value, beaten.mean() / sizes[1]]


def importance(frame: pd.DataFrame, measure: Measure) -> pd.DataFrame:
    """Return the hyperparameters that differ, by the share of the score's variance they explain."""
    scores = score_runs(frame, measure, [], "importance")
    constants = run_constants(frame)
    if len(frame) and not constants:
        raise ValueError(
            "importance() needs hyperparameters, but the frame has none. Read it with "
            "hparams=True, or add a column that is constant within each run."
        )
    warn_of_pooling(scores.points, [])
    names = [name for name in constants if len(set(ordered_codes(scores.runs[name]))) > 1]
    scored = ~np.isnan(scores.counted)
    shares = _shares(scores.runs[names][scored], scores.counted[scored])
    counts = scores.by([], Estimate())[0].filter(["n", *_COUNTS]).sum().to_dict()
    table = pd.DataFrame({"hparam": names, "share": np.array(shares, float), **counts})
    return table.sort_values("share", ascending=False, kind="stable", ignore_index=True)


def _shares(hparams: pd.DataFrame, scores: Floats) -> list[float]:
    """Each column's epsilon squared: a one-way analysis of variance, less what chance explains."""
    shares = dict.fromkeys(hparams.columns, math.nan)
    if len(scores) < _FEWEST_TO_JUDGE or not np.ptp(scores):
        return list(shares.values())
    total, unexplained = scores.var(ddof=1), scores
    many_valued = []
    for name in hparams.columns:
        codes = np.unique(ordered_codes(hparams[name]), return_inverse=True)[1]
        if codes.max() + 1 > _MOST_VALUES_PER_RUN * len(scores):
            many_valued.append(name)
        elif codes.any():
            shares[name] = _explained(scores, codes) / total
            unexplained = _residuals(unexplained, codes)

    # Numbers from a random search are put in bins. They get credit only for what the rest leave,
    # or a job number that counts through a grid would explain as much as the grid's outer loop.
    for name in many_valued if len(scores) >= _FEWEST_TO_BIN else ():
        shares[name] = 0.0
        if holds_numbers(hparams[name]):
            ranks = hparams[name].astype(float).rank(method="min").to_numpy() - 1
            bins = ranks * max(3, math.isqrt(len(scores))) // len(scores)
            codes = pd.factorize(bins, use_na_sentinel=False)[0]
            shares[name] = _explained(unexplained, codes) / total
    return list(shares.values())


def _residuals(scores: Floats, codes: Integers) -> Floats:
    return scores - (np.bincount(codes, scores) / np.bincount(codes))[codes]


def _explained(scores: Floats, codes: Integers) -> float:
    """How much less the scores vary within the groups than overall."""
    within = (_residuals(scores, codes) ** 2).sum() / (len(scores) - codes.max() - 1)
    return max(float(scores.var(ddof=1) - within), 0.0)
