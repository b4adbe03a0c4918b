"""Hyperparameters as a table of runs, and as columns of a long frame."""

import marshal
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from tbframe._hparams.configs import number
from tbframe._hparams.finder import Found
from tbframe._util.arrays import Array, group_starts
from tbframe._util.frames import categorical, frame_of, objects, strings
from tbframe._util.messages import plural, printable, warn
from tbframe._util.names import match_names, match_quietly, natural_key
from tbframe.errors import HparamsWarning

#: Columns that the reader or the accessor may put in a frame of any kind.
_RESERVED = ("run", "tag", "step", "wall_time", "value", "attempt", "raw", "elapsed", "active")
_MOST_LISTED = 5


def table_of(values: Found, *, quiet: bool = False) -> pd.DataFrame:
    """Return ``run`` and a column for each hyperparameter. Unless ``quiet``, warn of faults."""
    names, found, faults = list(values.by_run), list(values.by_run.values()), values.faults
    if faults and not quiet:
        warn(_warning(faults))
    keys = list({key: None for values in found for key in values})
    columns = {
        label: _column([values.get(key) for values in found])
        for key, label in zip(keys, _labels(keys, _RESERVED), strict=True)
    }
    return frame_of({"run": categorical(names, np.arange(len(names))), **columns}).copy()


def with_hparams(
    frame: pd.DataFrame, table: pd.DataFrame, wanted: bool | list[str], *, quiet: bool = False
) -> pd.DataFrame:
    """Add a table's columns to a frame of its runs. Unless ``quiet``, warn of unknown names."""
    keys = list(table.columns[1:])
    labels = dict(zip(keys, _labels(keys, frame.columns), strict=True))
    if wanted is not True:
        keys = _chosen(labels, wanted or [], quiet)
    if not keys:
        return frame
    runs = frame["run"].array
    assert isinstance(runs, pd.Categorical)
    starts = group_starts(runs.codes)
    counts = np.diff(starts, append=len(frame))
    rows = pd.Index(table["run"].astype(str)).get_indexer(runs.categories)[runs.codes[starts]]
    added = {labels[key]: _compact(table[key], rows) for key in keys}
    # Given as a Series, an object column is not searched for a better dtype.
    by_run = frame_of({name: pd.Series(c, dtype=c.dtype) for name, c in added.items()})
    # Copying joins columns of one dtype; with over 100 apart, pandas warns at each new column.
    by_row = by_run.copy().take(np.arange(len(rows)).repeat(counts))
    by_row.index = frame.index
    return pd.concat([frame, by_row], axis=1)


def hparam_columns(
    empty: pd.DataFrame, table: pd.DataFrame, wanted: bool | list[str]
) -> pd.DataFrame:
    """The columns that a whole frame like ``empty`` would gain, indexed by run name."""
    row_per_run = empty.reindex(table.index).assign(run=table["run"])
    columns = with_hparams(row_per_run, table, wanted).drop(columns=list(empty.columns))
    return columns.set_axis(table["run"].astype(str))


def with_run_columns(part: pd.DataFrame, columns: pd.DataFrame | None) -> pd.DataFrame:
    """Give each row of a part its run's row of ``columns``."""
    if columns is None:
        return part
    runs = part["run"].cat
    rows = columns.index.get_indexer(runs.categories)[runs.codes.to_numpy()]
    return pd.concat([part, columns.reset_index(drop=True).take(rows).set_axis(part.index)], axis=1)


def _chosen(labels: dict[str, str], wanted: list[str], quiet: bool) -> list[str]:
    keys = list(labels)
    renamed = {label: key for key, label in labels.items()} | {n: f"hparam_{n}" for n in _RESERVED}
    wanted = [renamed[n] if n not in labels and renamed.get(n) in labels else n for n in wanted]
    if not quiet:
        match_names(keys, wanted, "hyperparameter")
    return list({key: None for name in wanted for key in match_quietly(keys, name, "")[0]})


def _labels(keys: list[str], ours: Collection[str]) -> list[str]:
    taken, labels = {*keys, *ours}, []
    for label in keys:
        if label in ours:
            while label in taken:
                label = f"hparam_{label}"
            taken.add(label)
        labels.append(label)
    return labels


def _column(values: list[Any]) -> Any:
    """Choose the dtype that a person would expect, and that changes no value."""
    types = set(map(type, values)) - {type(None)}
    if str in types and types & {int, float}:
        # A program that loads YAML 1.1 takes 1e-3 for text, and logs it as text.
        numbers = [number(value) if isinstance(value, str) else value for value in values]
        if str not in map(type, numbers):
            return _column(numbers)
    gaps = None in values
    largest = max((abs(value) for value in values if type(value) is int), default=0)
    if types == {bool}:
        return pd.array(values, "boolean") if gaps else np.array(values, bool)
    if types == {int} and largest < 2**63:
        return pd.array(values, "Int64") if gaps else np.array(values, np.int64)
    if types <= {int, float} and largest <= 2**53:
        return np.array(values, np.float64)
    if types == {str}:
        return pd.Series(strings([value or "" for value in values])).mask(pd.isna(objects(values)))
    # Lists are the caller's to modify. This copies plain data far faster than deepcopy.
    return pd.Series(objects(marshal.loads(marshal.dumps(values))), dtype=object)


def _compact(column: pd.Series, rows: Array) -> Any:
    """The values to repeat. Text becomes categorical, at a byte a row."""
    chosen = column.iloc[rows]
    if pd.api.types.infer_dtype(column) == "string":
        names = pd.Index(sorted(chosen.dropna().unique(), key=natural_key), dtype=str)
        return pd.Categorical(chosen, names)
    return chosen.to_numpy() if isinstance(column.dtype, np.dtype) else chosen.array


def _warning(faults: list[str]) -> HparamsWarning:
    lines = [f"  {printable(fault)}" for fault in faults[:_MOST_LISTED]]
    if len(faults) > len(lines):
        lines.append(f"  ...and {len(faults) - len(lines):,} more.")
    found = f"Skipped {plural(len(faults), 'source')} of hyperparameters:"
    remedy = "The other sources were read. Mend or rename a config file to be rid of its warning."
    return HparamsWarning("\n".join([found, *lines, remedy]))
