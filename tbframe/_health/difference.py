"""Where two runs part: in their settings, and along each curve."""

from collections.abc import Iterator
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from tbframe._query import Query, Snapshot, open_scan
from tbframe._util.arrays import Array, group_starts
from tbframe._util.frames import frame_of, objects, strings
from tbframe._util.messages import some
from tbframe._util.names import natural_key, suggest

#: Rising steps, and the value at each.
_Curve = tuple[Array, Array]
#: ``what``, ``name``, ``a``, ``b`` and ``step``.
_Row = tuple[str, str, Any, Any, int | None]


def difference_table(snapshot: Snapshot, a: str, b: str, tolerance: float) -> pd.DataFrame:
    """A row for each setting and each scalar tag in which two runs differ."""
    if isinstance(tolerance, bool) or not isinstance(tolerance, Real) or not tolerance >= 0:
        raise ValueError(f"tolerance={tolerance!r} is not valid. Use a number, 0 or more.")
    (settings_a, curves_a), (settings_b, curves_b) = _read(snapshot, a), _read(snapshot, b)
    tags = sorted(
        _partings(curves_a, curves_b, float(tolerance)),
        key=lambda row: (row[4] is None, row[4], natural_key(row[1])),
    )
    rows = [*_changes(settings_a, settings_b), *tags]
    what, name, value_a, value_b, step = ([row[at] for row in rows] for at in range(5))
    return frame_of(
        {
            "what": strings(what),
            "name": strings(name),
            "a": pd.Series(objects(value_a), dtype=object),
            "b": pd.Series(objects(value_b), dtype=object),
            "step": pd.array(step, "Int64"),
        }
    )


def _read(snapshot: Snapshot, run: str) -> tuple[dict[str, Any], dict[str, _Curve]]:
    if not isinstance(run, str):
        raise TypeError(f"{run!r} cannot name a run. Use a name, or a glob that matches one.")
    with open_scan(snapshot, Query.parse(runs=run), quiet=True) as scan:
        names = scan.lineage.names
        if not names:
            raise ValueError(f"No run matches {run!r}. {suggest(run, scan.whole.names, 'run')}")
        if len(names) > 1 and run not in names:
            raise ValueError(f"{run!r} matches several runs: {some(names)}. Name one.")
        frame, table = scan.frame(), scan.hparams()
    name = run if run in names else names[0]
    own = table[table["run"] == name].iloc[:, 1:].astype(object).iloc[0].dropna()
    settings = {str(key): value for key, value in own.items()}
    by_tag = frame[frame["run"] == name].groupby("tag", observed=True)
    return settings, {str(tag): _curve(rows) for tag, rows in by_tag}


def _curve(rows: pd.DataFrame) -> _Curve:
    """Several values at one step are samples, for which their mean stands."""
    steps, values = rows["step"].to_numpy(), rows["value"].to_numpy()
    starts = group_starts(steps)
    with np.errstate(invalid="ignore", over="ignore"):
        return steps[starts], np.add.reduceat(values, starts) / np.diff(starts, append=len(steps))


def _changes(a: dict[str, Any], b: dict[str, Any]) -> Iterator[_Row]:
    for name in sorted({*a, *b}, key=natural_key):
        if a.get(name) != b.get(name):
            yield "hparam", name, a.get(name, pd.NA), b.get(name, pd.NA), None


def _partings(a: dict[str, _Curve], b: dict[str, _Curve], tolerance: float) -> Iterator[_Row]:
    for tag in a.keys() - b.keys():
        yield "tag", tag, float(a[tag][1][0]), pd.NA, None
    for tag in b.keys() - a.keys():
        yield "tag", tag, pd.NA, float(b[tag][1][0]), None
    for tag in a.keys() & b.keys():
        steps = _shared_steps(a[tag][0], b[tag][0])
        # Without a step in common, as with two final scores, only their ends can be compared.
        ours, theirs = (np.interp(steps, *c[tag]) if len(steps) else c[tag][1][-1:] for c in (a, b))
        parted = np.flatnonzero(~np.isclose(ours, theirs, 0, tolerance, equal_nan=True))
        for at in parted[:1]:
            step = int(steps[at]) if len(steps) else None
            yield "tag", tag, float(ours[at]), float(theirs[at]), step


def _shared_steps(a: Array, b: Array) -> Array:
    """The steps that both logged. With hardly any, the sparser one's within the other's range."""
    shared = np.intersect1d(a, b, assume_unique=True)
    low, high = max(a[0], b[0]), min(a[-1], b[-1])
    if len(shared) > 1:
        return shared
    within = [steps[(low <= steps) & (steps <= high)] for steps in (a, b)]
    return np.union1d(shared, min(within, key=lambda steps: len(steps) or np.inf))
