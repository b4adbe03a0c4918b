"""Hyperparameters as a table of runs, and as columns of a long frame."""

import marshal
from collections.abc import Collection, Sequence
from itertools import chain
from typing import Any, Literal

import numpy as np
import pandas as pd

from tbframe._conventions import HIDDEN, holds_secret, is_secret, sounds_secret
from tbframe._hparams.finder import Found
from tbframe._hparams.values import number
from tbframe._util.frames import categorical, frame_of, objects, strings
from tbframe._util.garbage import collection_paused
from tbframe._util.messages import listing, plural, some, warn
from tbframe._util.names import match_names, match_quietly, natural_order
from tbframe.errors import HparamsWarning

#: Columns that the reader or the accessor may put in a frame of any kind.
_RESERVED = ("run", "tag", "step", "wall_time", "value", "attempt", "raw", "elapsed", "active")

#: True for all, "varying" for those that differ between runs, else names and globs.
Wanted = bool | Literal["varying"] | list[str]


@collection_paused()
def table_of(values: Found, wanted: Wanted = True, *, quiet: bool = False) -> pd.DataFrame:
    """Return ``run`` and a column for each hyperparameter. Unless ``quiet``, warn of faults.

    This is where credentials are hidden, but for those whose exact names are ``wanted``.
    """
    names, found, faults = list(values.by_run), list(values.by_run.values()), values.faults
    if faults and not quiet:
        warn(_warning(faults))
    if values.mixed and not quiet:
        warn(_mixed_warning(values.mixed))
    layouts = list(map(tuple, found))
    keys = tuple(dict.fromkeys(chain(*dict.fromkeys(layouts))))
    rows = (
        each.values() if layout == keys else map(each.get, keys)
        for each, layout in zip(found, layouts, strict=True)
    )
    named = wanted if isinstance(wanted, list) else []
    columns = {"run": categorical(names, np.arange(len(names)))}
    for key, label, cells in zip(
        keys, _labels(keys, _RESERVED), zip(*rows, strict=True), strict=True
    ):
        columns[label] = _column(cells if label in named else _without_secrets(key, cells))
    return frame_of(columns).copy()


def chosen_columns(table: pd.DataFrame, wanted: Wanted) -> pd.DataFrame:
    """A table with ``run`` and only the wanted hyperparameters."""
    labels = {key: key for key in table.columns[1:]}
    return table[["run", *_wanted_keys(table, labels, wanted, quiet=False)]].copy()


def with_hparams(
    frame: pd.DataFrame, table: pd.DataFrame, wanted: Wanted, *, quiet: bool = False
) -> pd.DataFrame:
    """Add a table's columns to a frame of its runs. Unless ``quiet``, warn of unknown names."""
    present = frame["run"].cat.categories
    return with_run_columns(frame, hparam_columns(frame, table, wanted, quiet, present))


def hparam_columns(
    like: pd.DataFrame,
    table: pd.DataFrame,
    wanted: Wanted,
    quiet: bool = False,
    runs: pd.Index | None = None,
) -> pd.DataFrame:
    """The columns that a frame like this one would gain, indexed by run: these runs, or all."""
    keys = list(table.columns[1:])
    labels = dict(zip(keys, _labels(keys, like.columns), strict=True))
    keys = _wanted_keys(table, labels, wanted, quiet)
    names = pd.Index(table["run"].astype(str))
    rows = np.arange(len(names)) if runs is None else names.get_indexer(runs)
    plain, texts = [], {}
    for key, dtype in zip(keys, table.dtypes[keys], strict=True):
        if dtype.kind == "O" and pd.api.types.infer_dtype(table[key]) == "string":
            texts[key] = _categorical(table[key].take(rows))
        else:
            plain.append(key)
    # Columns of one dtype stay joined; with over 100 apart, pandas warns at each new column.
    columns = table[plain].take(rows)
    if texts:
        columns = pd.concat([columns, frame_of(texts).set_axis(rows)], axis=1)
    return columns[keys].set_axis([labels[key] for key in keys], axis=1).set_axis(names[rows])


def _categorical(texts: pd.Series) -> Any:
    """Text takes a byte a row this way."""
    codes, found = pd.factorize(texts)
    order = np.array(natural_order(found.tolist()), np.intp)
    places = np.append(order.argsort(), -1)
    return pd.Categorical.from_codes(
        places[codes], pd.Index(found[order], dtype=str), validate=False
    )


def with_run_columns(frame: pd.DataFrame, columns: pd.DataFrame | None) -> pd.DataFrame:
    """Give each row of a frame its run's row of ``columns``."""
    if columns is None or not len(columns.columns):
        return frame
    runs = frame["run"].cat
    rows = columns.index.get_indexer(runs.categories)[runs.codes.to_numpy()]
    return pd.concat(
        [frame, columns.reset_index(drop=True).take(rows).set_axis(frame.index)], axis=1
    )


def _varies(column: pd.Series) -> bool:
    """A value that only some runs have does."""
    return (column.map(repr) if column.dtype == object else column).nunique(dropna=False) > 1


def _wanted_keys(
    table: pd.DataFrame, labels: dict[str, str], wanted: Wanted, quiet: bool
) -> list[str]:
    """``labels`` has, for each column of the table, the name that the user sees."""
    keys = list(labels)
    if isinstance(wanted, bool):
        return keys if wanted else []
    if wanted == "varying":
        return [key for key in keys if _varies(table[key])]
    renamed = {label: key for key, label in labels.items()} | {n: f"hparam_{n}" for n in _RESERVED}
    wanted = [renamed[n] if n not in labels and renamed.get(n) in labels else n for n in wanted]
    if not quiet:
        match_names(keys, wanted, "hyperparameter")
    return list({key: None for name in wanted for key in match_quietly(keys, name, "")[0]})


def _labels(keys: Sequence[str], ours: Collection[str]) -> list[str]:
    taken, labels = {*keys, *ours}, []
    for label in keys:
        if label in ours:
            while label in taken:
                label = f"hparam_{label}"
            taken.add(label)
        labels.append(label)
    return labels


def _without_secrets(key: str, values: Sequence[Any]) -> Sequence[Any]:
    """Each value is judged alone, so that a run reads the same whichever others are read."""
    types = set(map(type, values))
    if not sounds_secret(key) and types.isdisjoint([list, dict]):
        texts = {value for value in values if isinstance(value, str)} if str in types else ()
        if not holds_secret("\n".join(texts)):
            return values
    spelled = list(map(repr, values))  # Lists cannot be keys, and a sweep has few distinct ones.
    distinct = dict(zip(spelled, values, strict=True))
    secrets = {text for text, value in distinct.items() if is_secret(key, value)}
    return [HIDDEN if text in secrets else v for text, v in zip(spelled, values, strict=True)]


def _column(values: Sequence[Any]) -> Any:
    """Choose the dtype that a person would expect, and that changes no value."""
    types = set(map(type, values))
    gaps = type(None) in types
    types.discard(type(None))
    if str in types and types & {int, float}:
        # A program that loads YAML 1.1 takes 1e-3 for text, and logs it as text.
        numbers = [number(value) if isinstance(value, str) else value for value in values]
        if str not in map(type, numbers):
            return _column(numbers)
    whole = values if int in types else ()
    if whole and (gaps or len(types) > 1):
        whole = [value for value in values if type(value) is int]
    largest = max(max(whole), -min(whole)) if whole else 0
    if types == {bool}:
        return pd.array(list(values), "boolean") if gaps else np.array(values, bool)
    if types == {int} and largest < 2**63:
        return pd.array(list(values), "Int64") if gaps else np.array(values, np.int64)
    if types <= {int, float} and largest <= 2**53:
        return np.array(values, np.float64)
    if types == {str} and not gaps:
        return strings(values)
    if types == {str}:
        return pd.Series(strings([value or "" for value in values])).mask(pd.isna(objects(values)))
    # Lists are the caller's to modify. This copies plain data far faster than deepcopy.
    copies: list[Any] = marshal.loads(marshal.dumps(list(values)))
    return pd.Series(objects(copies), dtype="object")


def _warning(faults: list[str]) -> HparamsWarning:
    found = f"Could not read all of {plural(len(faults), 'source')} of hyperparameters:"
    remedy = "The rest was read. Mend or rename a config file to be rid of its warning."
    return HparamsWarning("\n".join([found, listing(faults, len(faults)), remedy]))


def _mixed_warning(mixed: dict[str, list[str]]) -> HparamsWarning:
    keys = some(sorted({key for keys in mixed.values() for key in keys}))
    return HparamsWarning(
        f"The rows of {some(list(mixed))} come from files that differ in {keys}, but all are "
        f'labelled with the latest values. Pass restarts="split" to make each training a run of '
        f"its own."
    )
