"""Lay a frame's series end to end, so that array operations can stand in for ``groupby``."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tbframe._analysis.columns import (
    OWN_COLUMNS,
    Integers,
    Mask,
    equality_codes,
    floats,
    ordered_codes,
    positions,
)
from tbframe._conventions import PLACEHOLDER_TAG, PLACEHOLDER_VALUE
from tbframe._kinds import KINDS, kind_of
from tbframe._util.arrays import ranks_within
from tbframe._util.messages import some

_BLOCK = 1 << 17

_Item = TypeVar("_Item", bound=np.generic)


@dataclass(frozen=True, slots=True)
class Layout:
    """An order of a frame's rows that puts each group's together. No group is empty."""

    #: The row at each place, or None where the frame is in this order already.
    order: Integers | None

    #: The place where each group starts, followed by the number of rows.
    bounds: Integers

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @property
    def starts(self) -> Integers:
        return self.bounds[:-1]

    @property
    def lasts(self) -> Integers:
        return self.bounds[1:] - 1

    @property
    def lengths(self) -> Integers:
        return np.diff(self.bounds)

    def slices(self) -> Iterator[slice]:
        return (slice(*ends) for ends in pairwise(self.bounds.tolist()))

    def rows(self, places: Integers) -> Integers:
        return places if self.order is None else self.order[places]

    def heads(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The first row of each group."""
        return frame.take(self.rows(self.starts))

    def groups(self) -> Iterator[Integers]:
        """The rows of each group."""
        return (self.rows(np.arange(part.start, part.stop)) for part in self.slices())

    def only(self, groups: Integers) -> "Layout":
        """Some of the groups. With rows left out, ``restore`` and ``numbers`` do not apply."""
        lengths = self.lengths[groups]
        bounds = np.append(0, lengths.cumsum())
        places = (self.starts[groups] - bounds[:-1]).repeat(lengths)
        places += np.arange(len(places))
        return Layout(self.rows(places), bounds)

    def arrange(self, column: NDArray[_Item]) -> NDArray[_Item]:
        """From the frame's order to this one."""
        return column if self.order is None else column[self.order]

    def restore(self, arranged: NDArray[_Item]) -> NDArray[_Item]:
        """From this order to the frame's."""
        if self.order is None:
            return arranged
        column = np.empty_like(arranged)
        column[self.order] = arranged
        return column

    def numbers(self) -> Integers:
        """The number of each row's group, in the frame's order."""
        return self.restore(np.repeat(np.arange(len(self)), self.lengths))


def series_columns(frame: pd.DataFrame) -> list[str]:
    return ["run", "tag", "attempt"] if "attempt" in frame.columns else ["run", "tag"]


def attempts_of(frame: pd.DataFrame) -> Integers:
    """Each row's attempt, which is 0 in a frame without that column."""
    if "attempt" not in frame.columns:
        return np.zeros(len(frame), np.int8)
    # A concat with a frame that had no attempts leaves gaps.
    return np.asarray(np.nan_to_num(positions(frame, "attempt")), np.int64)


def lay_out_series(frame: pd.DataFrame) -> Layout:
    """A group per series, in step order."""
    return lay_out_points(frame, series_columns(frame), positions(frame, "step"))


def lay_out_points(frame: pd.DataFrame, keys: Sequence[str], *within: NDArray[Any]) -> Layout:
    """Like ``lay_out``, but once rows have left the reader's order, ties go by time."""
    layout = lay_out(frame, keys, *within)
    if layout.order is None and frame.index.is_monotonic_increasing:
        return layout
    if "wall_time" not in frame.columns or frame["wall_time"].dtype.kind not in "Mfiu":
        return layout
    opens = changes(*map(layout.arrange, within))
    opens[layout.starts] = True
    if opens.all():
        return layout
    by_time = np.lexsort((layout.arrange(positions(frame, "wall_time")), opens.cumsum()))
    return Layout(layout.rows(by_time), layout.bounds)


def lay_out(frame: pd.DataFrame, keys: Sequence[str], *within: NDArray[Any]) -> Layout:
    """A group per combination of ``keys``, sorted by ``within``. Ties stay in row order."""
    if len(frame) == 0:
        return Layout(None, np.zeros(1, np.intp))
    codes = [ordered_codes(frame[key]) for key in keys] or [np.zeros(len(frame), np.int8)]
    starts = np.flatnonzero(changes(*codes))
    # The reader's frames are in order, which is far quicker to confirm than to bring about.
    heads, bounds = [code[starts] for code in codes], np.append(starts, len(frame))
    if _ascends(within, starts):
        if _ascends(heads, starts[:1]):
            return Layout(None, bounds)
        # After a concat or a rename the groups are whole, and only they need sorting.
        blocks = np.lexsort(heads[::-1])
        if changes(*(head[blocks] for head in heads)).all():
            lengths = np.diff(bounds)[blocks]
            order = starts[blocks].repeat(lengths) + ranks_within(lengths)
            return Layout(order, np.append(0, lengths.cumsum()))
    order = np.lexsort([*reversed(within), *reversed(codes)])
    starts = np.flatnonzero(changes(*(code[order] for code in codes)))
    return Layout(order, np.append(starts, len(frame)))


def changes(*arrays: NDArray[Any]) -> Mask:
    """Where any array differs from its item before. The first item always does."""
    changed = np.empty(len(arrays[0]), bool)
    changed[:1] = True
    # A block at a time, which stays in the processor's cache.
    for start in range(1, len(changed), _BLOCK):
        block = changed[start : start + _BLOCK]
        own, before = slice(start, start + len(block)), slice(start - 1, start - 1 + len(block))
        np.not_equal(arrays[0][own], arrays[0][before], out=block)
        for array in arrays[1:]:
            block |= array[own] != array[before]
    return changed


def _ascends(arrays: Sequence[NDArray[Any]], starts: Integers) -> bool:
    """Whether the arrays, compared as tuples, never fall except at ``starts``."""
    if not arrays:
        return True
    fine = arrays[-1][1:] >= arrays[-1][:-1]
    for array in reversed(arrays[:-1]):
        fine = (array[1:] > array[:-1]) | ((array[1:] == array[:-1]) & fine)
    fine[starts[1:] - 1] = True
    return bool(fine.all())


def split_into_points(frame: pd.DataFrame, series: Layout) -> tuple[Layout, Integers]:
    """A group per point (a scalar, or all of a histogram), and how many each series has."""
    parts = [name for name in KINDS[kind_of(frame)].parts if name in frame.columns]
    if not parts:
        return Layout(series.order, np.arange(len(frame) + 1)), series.lengths
    stamps = [positions(frame, name) for name in ("step", "wall_time") if name in frame.columns]
    starts = changes(*(series.arrange(np.nan_to_num(stamp)) for stamp in stamps))
    starts[series.starts] = True

    # Two points can share a step and a time. Then the first bucket, sample or node recurs.
    first = np.flatnonzero(starts)[np.cumsum(starts) - 1]
    values = [equality_codes(frame[n])[0] if n == "name" else positions(frame, n) for n in parts]
    columns = list(map(series.arrange, values))
    recurs = np.logical_and.reduce([column == column[first] for column in columns])
    if "left" in parts:  # The buckets of a constant tensor's histogram are all alike.
        recurs &= changes(*columns)
    bounds = np.flatnonzero(np.append(starts | recurs, True))
    return Layout(series.order, bounds), np.diff(np.searchsorted(bounds, series.bounds))


def setting_names(frame: pd.DataFrame) -> list[str]:
    """The columns other than ours, less any that the frame has twice."""
    counts = Counter(frame.columns.tolist())
    return [name for name, count in counts.items() if count == 1 and name not in OWN_COLUMNS]


def run_constants(frame: pd.DataFrame) -> list[str]:
    """The columns, other than ours, that hold one value in each run."""
    candidates = setting_names(frame)
    if not candidates:
        return candidates
    runs = lay_out(frame, ["run"])
    return [name for name in candidates if _is_constant(frame[name], runs)]


def _is_constant(column: pd.Series, layout: Layout) -> bool:
    plain = isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf"
    arranged = layout.arrange(column.to_numpy() if plain else ordered_codes(column))
    changed = changes(arranged)
    changed[layout.starts] = False
    if arranged.dtype.kind == "f" and changed.any():
        missing = np.isnan(arranged)
        changed[1:] &= ~(missing[1:] & missing[:-1])
    return not changed.any()


def need_constants(frame: pd.DataFrame, keys: Sequence[str], runs: Layout) -> None:
    """Raise unless these columns put each run in one group."""
    others = [key for key in keys if key != "run"]
    if varying := [k for k in others if k in OWN_COLUMNS or not _is_constant(frame[k], runs)]:
        raise ValueError(
            f"by={keys[0] if len(keys) == 1 else keys!r} is not valid: {some(varying)} is not a "
            "constant of each run. Group by hyperparameters."
        )


def without_placeholders(frame: pd.DataFrame, among: Mask | bool = True) -> pd.DataFrame:
    """Drop the ``hp_metric`` of -1 that Lightning logs at step 0, where a run has a real one."""
    is_tagged = (frame["tag"] == PLACEHOLDER_TAG).to_numpy(dtype=bool, na_value=False)
    tagged = np.flatnonzero(is_tagged & among)
    if not len(tagged):
        return frame
    points = frame.take(tagged)
    is_placeholder = (floats(points, "value") == PLACEHOLDER_VALUE) & (
        positions(points, "step") == 0
    )
    runs = ordered_codes(points["run"])
    dropped = tagged[is_placeholder & np.isin(runs, runs[~is_placeholder])]
    return frame.take(np.delete(np.arange(len(frame)), dropped)) if len(dropped) else frame
