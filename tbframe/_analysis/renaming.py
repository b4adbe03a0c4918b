"""Other names for runs and tags."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from tbframe._analysis.columns import equality_codes, need_columns, ordered_codes, positions
from tbframe._analysis.series import changes, lay_out, series_columns
from tbframe._util.messages import some, warn
from tbframe._util.names import natural_key, suggest
from tbframe.errors import SelectionWarning

Renaming = Mapping[str, str] | Callable[[str], str] | None


def rename(frame: pd.DataFrame, *, runs: Renaming = None, tags: Renaming = None) -> pd.DataFrame:
    """Return the frame with other names. Series that get the same name become one."""
    result, merges = frame.assign(), False
    for what, renaming in (("run", runs), ("tag", tags)):
        if renaming is None:
            continue
        need_columns(frame, [what], "rename")
        codes, old = equality_codes(frame[what])
        new = _new_names(what, old, renaming)
        names = pd.Index(sorted(set(new), key=natural_key), dtype=str)
        merges |= len(names) < len(old)
        codes = np.append(names.get_indexer(pd.Index(new)), -1)[codes]
        column = pd.Categorical.from_codes(codes, names)
        was_categorical = isinstance(frame[what].dtype, pd.CategoricalDtype)
        result[what] = column if was_categorical else np.asarray(column)
    if merges and {"run", "tag", "step"} <= set(frame.columns):
        _warn_of_overlap(frame, result)
    return result


def _warn_of_overlap(before: pd.DataFrame, after: pd.DataFrame) -> None:
    """Warn if series that became one share a step, where one value will now hide the other."""
    steps = positions(after, "step")
    layout = lay_out(after, series_columns(after), steps)
    repeats = ~changes(layout.arrange(steps))
    repeats[layout.starts] = False
    origins = (layout.arrange(ordered_codes(before[what])) for what in ("run", "tag"))
    if len(clashes := np.flatnonzero(repeats & changes(*origins))):
        first, second = (before.iloc[row] for row in layout.rows(clashes[0] - np.array([1, 0])))
        message = (
            f"rename() made one series of {first['tag']!r} in {first['run']!r} and "
            f"{second['tag']!r} in {second['run']!r}, which both have step {first['step']}. Scores "
            "and statistics will take them for one run's points. To group seeds, keep their names "
            "apart and add a column for by= or hue=."
        )
        warn(SelectionWarning(message))


def _new_names(what: str, old: list[Any], renaming: Renaming) -> list[str]:
    if isinstance(renaming, Mapping):
        known = set(old)
        if old and (unknown := [name for name in renaming if name not in known]):
            hint = suggest(str(unknown[0]), list(map(str, old)), what)
            warn(SelectionWarning(f"No {what} is named {some(unknown)}. {hint}"))
        new = [renaming.get(name, str(name)) for name in old]
    elif callable(renaming):
        new = [renaming(name) for name in old]
    else:
        raise TypeError(
            f"{what}s={renaming!r} is not valid. Use a dict from old names to new, or a function."
        )
    for before, after in zip(old, new, strict=True):
        if not isinstance(after, str):
            raise TypeError(f"{what}s= renames {before!r} to {after!r}. A name must be text.")
    return new
