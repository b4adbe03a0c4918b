"""Notice runs that look like parts of one training, before they are counted as seeds."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from tbframe._analysis.columns import positions, seconds
from tbframe._analysis.series import lay_out
from tbframe._lineage.continuation import MOST_INTERVALS, is_another_seed
from tbframe._lineage.subfolders import is_phase, is_same_sweep, scalars_key
from tbframe._util.messages import plural, some, warn
from tbframe._util.names import natural_key
from tbframe.errors import PoolingWarning

#: What ``add_hparams`` calls its folder by default.
_TIME_AS_NAME = re.compile(r"[0-9]{10}\.[0-9]+")


def warn_of_pooling(frame: pd.DataFrame, keys: Sequence[str]) -> None:
    """Warn once if grouping by these columns would count parts of trainings as seeds."""
    if "run" in keys or not _has_series(frame):
        return
    series, messages = _series(frame, keys), []
    if found := _parts(series):
        more = len(found) - 1
        others = f" So {'does' if more == 1 else 'do'} {plural(more, 'more set')} of runs."
        messages.append(
            f"{some(found[0])} look like parts of one training, but are counted as separate runs."
            f"{others * bool(more)} Read the logs with join=True to make a run of each training."
        )
    if lone := sorted(_evaluations(series).difference(*found), key=natural_key):
        messages.append(
            f"Counted as seeds, but with only step 0 where the trainings begin later: {some(lone)}."
            " A separate validation or test of a checkpoint logs like that. Leave such runs out of "
            "the selection."
        )
    if messages:
        warn(PoolingWarning(" ".join(messages)))


def parts_of_trainings(frame: pd.DataFrame, keys: Sequence[str] = ()) -> list[list[str]]:
    """Sets of runs that look like one training by their names, steps and times.

    Only those count that share a tag and their values of ``keys``, since only they are pooled.
    """
    return _parts(_series(frame, keys)) if _has_series(frame) else []


def _has_series(frame: pd.DataFrame) -> bool:
    return len(frame) > 0 and {"run", "tag", "step"} <= set(frame.columns)


def _evaluations(series: pd.DataFrame) -> set[str]:
    """Runs that have only step 0, of a tag whose curves in their group all begin later.

    A seed that has just started would log at the same steps as the others.
    """
    is_at_zero = (series["low"] == 0) & (series["high"] == 0)
    if not is_at_zero.any():
        return set()
    is_lone = is_at_zero.groupby(series["run"]).transform("all")
    # Lightning adds ``epoch`` to whatever it logs, so sharing that is not sharing a result.
    is_curve = (series["high"] > series["low"]) & (series["tag"] != "epoch")
    begins = series["low"].where(is_curve).groupby([series["group"], series["tag"]])
    return set(series["run"][is_lone & (begins.transform("min") > 0)].tolist())


def _parts(series: pd.DataFrame) -> list[list[str]]:
    names = set(series["run"].tolist())
    if len(names) < 2:
        return []
    below: dict[str, list[str]] = defaultdict(list)
    for name in names:
        below[name.rpartition("/")[0]].append(name)
    suspects = [*_phases(names, below), *_added(series, names, below), *_resumes(series)]
    if not suspects:
        return []
    own = series[series["run"].isin({name for runs in suspects for name in runs})]
    cells: dict[str, set[tuple[object, object]]] = defaultdict(set)
    for run, group, tag in zip(own["run"], own["group"], own["tag"], strict=True):
        cells[run].add((group, tag))
    pooled = {
        tuple(sorted(shared, key=natural_key))
        for runs in suspects
        if (
            shared := {
                r for pair in combinations(runs, 2) if cells[pair[0]] & cells[pair[1]] for r in pair
            }
        )
    }
    return sorted(map(list, pooled), key=lambda runs: natural_key(runs[0]))


def _series(frame: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    """A row for each run and tag: its group, and its ranges of steps and times."""
    keys = [key for key in keys if key in frame.columns and key != "tag"]
    layout = lay_out(frame, ["run", "tag"], positions(frame, "step"))
    heads = frame[list(dict.fromkeys(["run", "tag", *keys]))].take(layout.rows(layout.starts))
    table = pd.DataFrame({name: list(map(str, heads[name].tolist())) for name in ("run", "tag")})
    table["group"], table["points"] = lay_out(heads, keys).numbers(), layout.lengths
    steps = layout.arrange(positions(frame, "step"))
    table["low"] = steps[layout.starts].astype(float)
    has_nan = steps.dtype.kind == "f"
    high = np.fmax.reduceat(steps, layout.starts) if has_nan else steps[layout.lasts]
    table["high"] = high.astype(float)
    table["second"] = steps[np.minimum(layout.starts + 1, layout.lasts)].astype(float)
    table["began"] = table["ended"] = np.nan
    if "wall_time" in frame.columns and frame["wall_time"].dtype.kind in "Mfiu":
        # The reader's order has a series' first and last times at its ends.
        rows = [layout.starts, layout.lasts] if layout.order is None else [np.arange(len(frame))]
        times = seconds(frame[["wall_time"]].take(layout.rows(np.column_stack(rows).ravel())))
        starts = 2 * np.arange(len(layout)) if layout.order is None else layout.starts
        table["began"], table["ended"] = (e.reduceat(times, starts) for e in (np.fmin, np.fmax))
    return table


def _phases(names: set[str], below: dict[str, list[str]]) -> Iterator[list[str]]:
    for parent, runs in below.items():
        bare = [run.rpartition("/")[2] for run in runs]
        has_training = parent in names or "train" in bare
        phases = [
            r for r, n in zip(runs, bare, strict=True) if is_phase(n, has_training=has_training)
        ]
        if phases and parent in names:
            yield [parent, *phases]
        elif len(phases) > 1 and (len(phases) == len(runs) or "train" in bare):
            yield phases


def _added(
    series: pd.DataFrame, names: set[str], below: dict[str, list[str]]
) -> Iterator[list[str]]:
    """The folders of ``add_scalars`` and of ``add_hparams``."""
    lone = series.drop_duplicates("run", keep=False)
    keyed: dict[tuple[str, str], list[tuple[str, float, float]]] = defaultdict(list)
    for run, tag, began, ended in lone[["run", "tag", "began", "ended"]].itertuples(index=False):
        for at in [0, *(match.end() for match in re.finditer("/", run))]:
            if scalars_key(run[at:], tag):
                keyed[run[:at].rstrip("/"), tag].append((run, began, ended))
    for (parent, _), found in keyed.items():
        siblings, starts, ends = zip(*found, strict=True)
        if parent in names or max(starts) <= min(ends):
            yield [*siblings, *({parent} & names)]

    once = names.difference(series["run"][(series["points"] > 1) | (series["high"] != 0)].tolist())
    for parent, runs in below.items():
        added = [run for run in runs if run in once]
        if parent in names and len(added) == 1:
            yield [parent, *added]
        elif not parent and len(added) == 1 and _TIME_AS_NAME.fullmatch(added[0]):
            yield from ([run, *added] for run in runs if run not in once)


def _resumes(series: pd.DataFrame) -> Iterator[list[str]]:
    """Each run that begins late, with the last sibling to end before it and near that step."""
    low, second, high, points = (series[n].to_numpy() for n in ("low", "second", "high", "points"))
    is_stray = (low == 0) & (second * (points - 2) > 2 * (high - second))
    if ((points > 2) & (low <= second - low) & ~is_stray).all():
        return  # All plainly begin at the beginning, as is usual.
    series = series.assign(parent=[run.rpartition("/")[0] for run in series["run"].tolist()])
    keys = ["parent", "group", "tag"]
    spans = series.groupby("run").agg({"began": "min", "ended": "max"})
    curves = _curves(series, keys)
    earliest = curves.groupby(keys, sort=False)["low"].transform("min")
    reach = curves["low"] - curves["interval"]
    is_late = (reach > 0) & (reach >= earliest)
    late = curves[is_late & (is_late.groupby(curves["run"]).transform("mean") >= 0.5)]
    late = late.sort_values("points", ascending=False).drop_duplicates("run")
    siblings = curves.assign(ended=curves["run"].map(spans["ended"])).groupby(keys, sort=False)
    for new in late.to_dict("records"):
        old = siblings.get_group(tuple(new[key] for key in keys))
        gap = MOST_INTERVALS * np.minimum(old["interval"], new["interval"])
        has_ended = old["ended"].le(spans["began"][new["run"]])
        if old["ended"].hasnans:
            # Without times, only a run that stops just where the other begins is suspect, and
            # only if their names differ in nothing but numbers, as version_0 and version_1 do.
            alike = [is_same_sweep(run, new["run"]) for run in old["run"]]
            has_ended |= old["ended"].isna() & (old["high"] < new["low"]) & np.array(alike)
        if new["points"] == 1:
            has_ended &= (old["points"] > 2) & (old["high"] < new["low"])
        kept, lost = new["low"] - old["low"], old["high"] - new["low"]
        is_near = (kept > 0) & (-lost <= gap) & ~is_another_seed(kept, lost, new["interval"])
        old = old[has_ended & is_near]
        if len(old):
            yield [old.sort_values("ended")["run"].iloc[-1], new["run"]]


def _curves(series: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """The series with the ``interval`` at which they begin, less a stray point at step 0.

    A run that has only lone points, as one more epoch gives, is taken at its siblings' interval.
    """
    low, second, high, points = (series[name] for name in ("low", "second", "high", "points"))
    usual = ((high - low) / (points - 1)).where((points > 2) & (high > low))
    usual = usual.groupby([series[key] for key in keys], sort=False).transform("min")
    later = ((high - second) / (points - 2)).where(points > 2, usual)
    is_stray = (low == 0) & (second > 2 * later)
    low, points = low.mask(is_stray, second), points - is_stray
    interval = ((high - low) / (points - 1)).clip(lower=second - low).where(high > low)
    has_curve = interval.notna().groupby(series["run"]).transform("any")
    interval = interval.where(has_curve, usual.where(points == 1))
    return series.assign(low=low, points=points, interval=interval).dropna(subset="interval")
