"""The difference between two frames of one query, and how to apply it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from tbframe._util.arrays import Array, group_starts, ranks_within
from tbframe._util.frames import categorical
from tbframe._util.names import natural_key


@dataclass(frozen=True, slots=True, eq=False)
class Update:
    """What changed in followed logs. Remove ``rewound`` first, then add ``added``.

    Attributes
    ----------
    added : DataFrame
        The new rows.
    rewound : DataFrame
        Earlier rows that a restart, or a replaced or deleted file, took back. It holds either all
        of the rows at a run, tag and step or none, so those columns are enough to find them.
    """

    added: pd.DataFrame
    rewound: pd.DataFrame
    #: The columns that come from the logs, and the function that adds the hyperparameters.
    _columns: list[str] = field(repr=False)
    _decorate: Callable[[pd.DataFrame], pd.DataFrame] = field(repr=False)
    #: Runs that ``added`` holds whole, since not all of their earlier rows are known.
    _renewed: list[str] = field(repr=False)

    def apply(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Return what a fresh read would now give, from what it gave before this update.

        Examples
        --------
        >>> logs = tbframe.Logs("logs/*")
        >>> df = logs.read(tags="val/loss")
        >>> for update in logs.follow(timeout=0, tags="val/loss"):
        ...     df = update.apply(df)
        """
        if missing := [name for name in self._columns if name not in frame]:
            raise ValueError(
                f"The frame has no column {missing[0]!r}. Pass one that was read with the "
                f"arguments given to follow()."
            )
        kept = frame[self._columns]
        if self._renewed:
            kept = kept[~kept["run"].isin(self._renewed)]
        if len(self.rewound):
            kept = kept[~np.isin(_point_hashes(kept), _point_hashes(self.rewound[self._columns]))]
        return self._decorate(combined([kept, self.added[self._columns]]))


def combined(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Join frames into one in the reader's order. Ties stay in the order given."""
    frames = [frame for frame in frames if len(frame)] or frames[:1]
    whole = pd.concat([frame.drop(columns=["run", "tag"]) for frame in frames], ignore_index=True)
    for name in ("tag", "run"):
        parts = [pd.Categorical(frame[name]) for frame in frames]
        names = pd.Index(sorted(set().union(*(p.categories for p in parts)), key=natural_key))
        codes = np.concatenate([names.get_indexer(part.categories)[part.codes] for part in parts])
        whole.insert(0, name, categorical(list(names), codes))
    return whole.take(_order(*_keys(whole))).reset_index(drop=True)


def difference(old: pd.DataFrame, new: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the rows added and rewound between two frames in the reader's order."""
    if not len(old):
        return new, old
    old_points, old_rows, new_rows = _point_hashes(old), _row_hashes(old), _row_hashes(new)
    changed = old_points[~np.isin(old_rows, new_rows)]
    added = ~np.isin(new_rows, old_rows) | np.isin(_point_hashes(new), changed)
    return combined([new[added]]), combined([old[np.isin(old_points, changed)]])


def _order(run: Array, tag: Array, *further: Array) -> Array:
    """Rows that were only appended need no sort by step, which is the costly one."""
    series = run.astype(np.int64) << 32 | tag
    order: Array = series.argsort(kind="stable")
    series = series[order]
    rising = np.logical_and.reduce([key[1:] >= key[:-1] for key in (k[order] for k in further)])
    if (rising | (series[1:] != series[:-1])).all():
        return order
    return np.lexsort((*further[::-1], tag, run))


def _key_names(frame: pd.DataFrame) -> list[str]:
    return [name for name in ("run", "tag", "attempt", "step") if name in frame]


def _keys(frame: pd.DataFrame) -> list[Array]:
    further = [frame[name].to_numpy() for name in _key_names(frame)[2:]]
    return [frame["run"].cat.codes.to_numpy(), frame["tag"].cat.codes.to_numpy(), *further]


def _hashes(frame: pd.DataFrame) -> Array:
    return pd.util.hash_pandas_object(frame, index=False).to_numpy()


def _point_hashes(frame: pd.DataFrame) -> Array:
    return _hashes(frame[["run", "tag", "step"]])


def _row_hashes(frame: pd.DataFrame) -> Array:
    """Hash each row with its place among those at its step, since their order counts."""
    starts = group_starts(*_keys(frame))
    hashable = frame.assign(place=ranks_within(np.diff(starts, append=len(frame))))
    if "value" in frame and frame["value"].dtype == object:
        hashable["value"] = np.array([_hash_object(each) for each in frame["value"]], np.int64)
    return _hashes(hashable)


def _hash_object(value: Any) -> int:
    if not isinstance(value, np.ndarray):
        return hash(value)
    contents = tuple(value.flat) if value.dtype == object else value.tobytes()
    return hash((value.dtype.str, value.shape, contents))
