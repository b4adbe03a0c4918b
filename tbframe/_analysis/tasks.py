"""Benchmarks of several tasks: which column names the task, and how scores get one scale."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from tbframe import _conventions as conventions
from tbframe._analysis.columns import Floats, Integers, floats, with_columns
from tbframe._analysis.series import lay_out, setting_names
from tbframe._util.messages import some

TaskColumn = str | Literal[False] | None
Normalize = Mapping[Any, tuple[float, float]] | Literal["minmax"] | None


@dataclass(frozen=True, slots=True)
class Tasks:
    """The arguments ``tasks`` and ``normalize``."""

    #: None looks for a column with a usual name, and False pools the tasks.
    column: TaskColumn = None
    normalize: Normalize = None

    def __post_init__(self) -> None:
        if not (self.column is None or self.column is False or isinstance(self.column, str)):
            raise TypeError(f"tasks={self.column!r} is not valid. Use a column's name, or False.")
        if self.normalize is None or (
            isinstance(self.normalize, str) and self.normalize == "minmax"
        ):
            return
        if not isinstance(self.normalize, Mapping) or not all(
            map(_is_range, self.normalize.values())
        ):
            raise ValueError(
                f"normalize={self.normalize!r} is not valid. Use 'minmax', or a dict from each "
                "task to (low, high), two different numbers."
            )

    @property
    def named(self) -> list[str]:
        """The column that was asked for, which a frame must have."""
        return [self.column] if self.column else []

    def column_in(self, runs: pd.DataFrame, keys: Sequence[str]) -> str | None:
        """The column that tells these runs' tasks apart, within their groups if one does."""
        found = self.column or None
        if self.column is None:
            usual = [
                n for n in setting_names(runs) if isinstance(n, str) and conventions.is_task(n)
            ]
            varying = [name for by in (keys, []) for name in usual if varies(runs, name, by)]
            found = next(iter(varying + usual if self.normalize else varying), None)
        if found is None and self.normalize is not None and len(runs):
            raise ValueError(
                "normalize= needs the column that names each run's task. Give it as tasks=."
            )
        return found

    def strata(self, runs: pd.DataFrame, keys: Sequence[str]) -> str | None:
        """The column of tasks, if a group is to be described over several."""
        column = self.column_in(runs, keys)
        if column is None or column in keys:
            return None
        return column if self.column or varies(runs, column, keys) else None

    def scale(self, tasks: pd.Series, sets: Integers, least: Floats, most: Floats) -> Floats:
        """For each item, the value that becomes 0 and the distance that becomes 1.

        With "minmax", they span the ``least`` and the ``most`` of the items in its set.
        """
        if not isinstance(self.normalize, Mapping):
            low = pd.Series(least).groupby(sets).transform("min").to_numpy()
            high = pd.Series(most).groupby(sets).transform("max").to_numpy()
            return np.array([low, np.where(high > low, high - low, 1)])
        if unknown := [task for task in tasks.unique().tolist() if task not in self.normalize]:
            raise ValueError(
                f"normalize= has no (low, high) for {some(unknown)} of {tasks.name!r}. Add them, "
                "or leave their runs out."
            )
        ends = [self.normalize[task] for task in tasks.tolist()]
        low, high = np.array(ends, float).reshape(-1, 2).T
        return np.array([low, high - low])

    def normalized(self, frame: pd.DataFrame, task: str) -> pd.DataFrame:
        """The frame with its values scaled. "minmax" spans all those of a task and a tag."""
        sets = lay_out(frame, [task, "tag"])
        values = sets.arrange(floats(frame, "value"))
        finite = np.where(np.isfinite(values), values, np.nan)
        ends = (extreme.reduceat(finite, sets.starts) for extreme in (np.fmin, np.fmax))
        low, span = self.scale(sets.heads(frame)[task], np.arange(len(sets)), *ends)
        numbers = sets.numbers()
        names = [name for name in ("value", "raw") if name in frame.columns]
        scaled = {name: (floats(frame, name) - low[numbers]) / span[numbers] for name in names}
        return with_columns(frame, scaled)


def varies(runs: pd.DataFrame, name: str, keys: Sequence[str]) -> bool:
    """Whether a column has several values within any group of runs."""
    return len(lay_out(runs, [*keys, name])) > len(lay_out(runs, keys))


def _is_range(ends: Any) -> bool:
    try:
        low, high = map(float, ends)
    except (TypeError, ValueError):
        return False
    return bool(np.isfinite(high - low)) and low != high
