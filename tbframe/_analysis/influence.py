"""Which hyperparameters make runs differ: an analysis of variance on the ranks of their scores."""

import math
from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from tbframe import _conventions as conventions
from tbframe._analysis.columns import Floats, Integers, Mask, need_columns, ordered_codes
from tbframe._analysis.measures import THRESHOLD_HOWS, Measure
from tbframe._analysis.pooling import real_settings
from tbframe._analysis.scores import COUNTS, Grouping, Scores, report, score_runs
from tbframe._analysis.series import lay_out, run_constants
from tbframe._analysis.statistics import Estimate
from tbframe._analysis.tasks import Tasks
from tbframe._util.frames import holds_numbers

#: With fewer runs than this, the noise would be measured by a single pair.
_FEWEST_TO_JUDGE = 4
#: With fewer runs than this, an id cannot be told from a hyperparameter that was tried once each.
_FEWEST_TO_BIN = 6
#: With more values than this for each run, too few repeat to measure the noise.
_MOST_VALUES_PER_RUN = 0.75
#: Pairs are looked for among this many hyperparameters.
_MOST_PAIRED = 12
#: How often chance may pass for the effect of a pair, or of a number that was put in bins.
_FALSE_FINDS = 0.05
_SWEEPS = 10


def importance(frame: pd.DataFrame, measure: Measure, unfinished: str = "drop") -> pd.DataFrame:
    """Return the hyperparameters that differ, by the share of the ranking that they explain."""
    need_columns(frame, ["run"], "importance")
    constants = run_constants(frame)
    runs = lay_out(frame, ["run"]).heads(frame)
    # Trainings of one folder with other settings are different points of the sweep.
    grouping = Grouping([], Tasks(False), unfinished, real_settings(runs[constants]))
    scores = score_runs(frame, measure, grouping, "importance")
    if len(frame) and not constants:
        raise ValueError(
            "importance() needs hyperparameters, but the frame has none. Read it with "
            "hparams=True, or add a column that is constant within each run."
        )
    report([scores])
    names = [name for name in constants if len(set(ordered_codes(scores.runs[name]))) > 1]
    ranks = _ranks(scores)
    shares = _shares(scores.runs[names][~np.isnan(ranks)], ranks[~np.isnan(ranks)])
    counts = scores.by([], Estimate()).filter(["n", *COUNTS]).sum().to_dict()
    table = pd.DataFrame({"hparam": names, "share": np.array(shares, float), **counts})
    return table.sort_values("share", ascending=False, kind="stable", ignore_index=True)


def _ranks(scores: Scores) -> Floats:
    """Runs that diverged, or missed a threshold, share the last rank. NaN for those left out."""
    values = -scores.counted if scores.measure.better_end == "max" else scores.counted
    has_failed = scores.is_in & (scores.diverged | (scores.measure.how in THRESHOLD_HOWS))
    ranks = pd.Series(np.where(has_failed & np.isnan(values), np.inf, values)).rank()
    return np.asarray(ranks, float)


def _shares(hparams: pd.DataFrame, ranks: Floats) -> list[float]:
    """Each column's epsilon squared, which is what it explains less what chance would."""
    shares = dict.fromkeys(hparams.columns, math.nan)
    if len(ranks) < _FEWEST_TO_JUDGE or not np.ptp(ranks):
        return list(shares.values())
    codes: dict[str, Integers] = {
        name: pd.factorize(ordered_codes(hparams[name]))[0] for name in shares
    }
    most = _MOST_VALUES_PER_RUN * len(ranks)
    factors = {name: own for name, own in codes.items() if 1 < own.max() + 1 <= most}
    alone = {name: _explained(ranks, own) for name, own in factors.items()}
    shares |= alone

    # What a setting of one algorithm does is the algorithm's doing too, like the effect of a pair.
    ranked = sorted(factors, key=lambda name: -alone[name])
    sweep = [name for name in ranked if not conventions.is_seed(str(name))]
    parents = {name: _parent(name, hparams, factors, sweep) for name in sweep}
    for name, parent in parents.items():
        if parent is not None:
            together = _explained(ranks, _pair(factors[name], factors[parent]))
            shares[name] = 0.0
            for each in (name, parent):
                shares[each] += max(together - alone[parent], 0) / 2
    free = {name: factors[name] for name in sweep if parents[name] is None}
    effects = list(factors.values())
    for pair, gain in _interactions(ranks, free):
        effects.append(_pair(*(free[name] for name in pair)))
        for name in pair:
            shares[name] += gain / 2

    # Numbers from a random search are put in bins. They get credit only for what the rest leave,
    # or a job number that counts through a grid would explain as much as the grid's outer loop.
    unexplained, fitted = _unexplained(ranks, effects)
    many_valued = [name for name, own in codes.items() if own.max() + 1 > most]
    for name in many_valued if len(ranks) >= _FEWEST_TO_BIN else ():
        shares[name] = 0.0
        if holds_numbers(hparams[name]):
            places = hparams[name].astype(float).rank(method="min").to_numpy() - 1
            count = max(3, math.isqrt(len(ranks)))
            bins = pd.factorize(places * count // len(ranks), use_na_sentinel=False)[0]
            freedom = len(ranks) - fitted - bins.max()
            shares[name] = _gain(unexplained, bins, bins.max(), freedom)
    return list(np.minimum(np.array(list(shares.values())) / ranks.var(ddof=1), 1))


def _parent(
    name: str, hparams: pd.DataFrame, factors: dict[str, Integers], candidates: list[str]
) -> str | None:
    """The first setting that decides whether this one exists, or whether it varies."""
    own, is_missing = factors[name], hparams[name].isna().to_numpy()
    for candidate in candidates:
        other = factors[candidate]
        count = other.max() + 1
        if is_missing.any():
            is_fuller = hparams[candidate].isna().sum() < is_missing.sum()
            if is_fuller and _pair(other, is_missing).max() + 1 == count:
                return candidate
        elif count < own.max() + 1 == _pair(own, other).max() + 1:
            values_within = np.bincount(other[np.unique(own, return_index=True)[1]])
            if (values_within > 1).sum() == 1:
                return candidate
    return None


def _interactions(
    ranks: Floats, factors: dict[str, Integers]
) -> Iterator[tuple[tuple[str, str], float]]:
    """The pairs that explain more together than apart, beyond chance, and that variance."""
    distinct = {own.tobytes(): name for name, own in reversed(factors.items())}
    names = [name for name in factors if name in distinct.values()][:_MOST_PAIRED]
    if len(names) < 2:
        return
    left, fitted = _unexplained(ranks, [factors[name] for name in names])
    pairs = list(combinations(names, 2))
    for first, second in pairs:
        cells = _pair(factors[first], factors[second])
        added = cells.max() - factors[first].max() - factors[second].max()
        freedom = len(ranks) - fitted - added
        if gain := _gain(left, cells, added, freedom, len(pairs)):
            yield (first, second), gain


def _unexplained(ranks: Floats, effects: list[Integers]) -> tuple[Floats, int]:
    """What is left once each set of cells has had its effect, and how many parameters that took."""
    left, fitted = ranks - ranks.mean(), 1
    # Fitting each in turn, over and over, needs no matrix with a column for every value.
    for sweep in range(_SWEEPS):
        for cells in effects:
            before, left = left, _residuals(left, cells)
            if sweep == 0 and not np.allclose(before, left):
                fitted += int(cells.max())
    return left, fitted


def _gain(left: Floats, cells: Integers, added: int, freedom: int, tries: int = 1) -> float:
    """The variance of residuals that lies between cells, or 0 if Fisher's test doubts it.

    The cells add ``added`` parameters, and leave ``freedom`` degrees of it.
    """
    from scipy.special import fdtrc

    if added < 1 or freedom < 2:
        return 0.0
    within = float((_residuals(left, cells) ** 2).sum())
    between, noise = max(float((left**2).sum()) - within, 0), max(within / freedom, 1e-9)
    if fdtrc(added, freedom, between / added / noise) >= _FALSE_FINDS / tries:
        return 0.0
    return (between - added * noise) / (len(left) - 1)


def _pair(first: Integers, second: Integers | Mask) -> Integers:
    """A number for each combination of two columns' codes."""
    return pd.factorize(first * (int(second.max()) + 1) + second)[0]


def _residuals(scores: Floats, codes: Integers) -> Floats:
    return scores - (np.bincount(codes, scores) / np.bincount(codes))[codes]


def _explained(scores: Floats, codes: Integers) -> float:
    """How much less the scores vary within the groups than overall."""
    if (freedom := len(scores) - codes.max() - 1) < 1:
        return 0.0
    return max(float(scores.var(ddof=1) - (_residuals(scores, codes) ** 2).sum() / freedom), 0.0)
