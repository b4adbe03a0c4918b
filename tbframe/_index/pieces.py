"""Which rows the index holds, as a table that can be narrowed before any row is loaded.

A *piece* is some rows of one series in one file, sorted by step, with no START marker among them.
How a series divides into pieces depends on when it was indexed, so no answer may depend on that.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Self

import numpy as np

from tbframe._events import Series
from tbframe._index.loading import load_pieces, look_up
from tbframe._index.manifest import Manifest
from tbframe._index.manifests import Manifests
from tbframe._index.segment import piece_column, series_named
from tbframe._index.store import Store
from tbframe._scan import MICROSECONDS as MICROSECONDS
from tbframe._scan import PIECE_COLUMNS
from tbframe._util.arrays import Array, Columns, group_starts, ranges, take

_TRIMMED_ROWS = 1 << 18


@dataclass(frozen=True, slots=True)
class Pieces:
    """A row for each piece. ``pieces[name]`` is one of these columns, or one added since.

    ``file`` and ``written`` are places in ``files`` and ``series``. ``section`` counts the file's
    START markers before the piece. Its ``count`` rows have steps from ``min_step`` to ``max_step``.
    Until it is trimmed, ``distinct`` of them differ, and ``second_step`` is the second lowest.
    """

    files: Manifests
    series: Sequence[Series]
    _store: Store
    #: ``line`` is a place among the lines of the files' table. Rarely used columns are left there.
    _columns: Columns

    @classmethod
    def of(cls, files: Iterable[Manifest], series: Sequence[Series], store: Store) -> Self:
        """List the pieces of some series, by file and series, and then in written order."""
        files = Manifests.of(files)
        tables, (segment, file_of) = files.tables, files.segments
        numbers = {each: number for number, each in enumerate(series)}
        lookups = [[-1, *[numbers.get(each, -1) for each in series_named(n)]] for n in tables.names]
        counts = tables.pieces[segment]
        line = ranges(tables.first_line[segment], counts)
        lines, named = tables.table.lines, tables.named[segment].repeat(counts)
        written = look_up(lookups, named, lines[:, 0][line])

        wanted = (written >= 0).nonzero()[0]
        owner = np.arange(len(segment)).repeat(counts)[wanted]
        rank = file_of[owner] * len(series) + written[wanted]
        if (rank[1:] < rank[:-1]).any():
            order = rank.argsort(kind="stable")
            wanted, owner = wanted[order], owner[order]
        line, segment = line[wanted], segment[owner]
        column = partial(piece_column, lines, chosen=line)
        columns = {
            "file": file_of[owner],
            "segment": segment,
            "line": line,
            "written": written[wanted],
            "section": column("section") + tables.section[segment],
            "min_step": column("min_step"),
            "max_step": column("max_step"),
            "count": column("rows"),
            "start": np.zeros(len(line), np.int32),
        }
        return cls(files, series, store, columns)

    @property
    def _lines(self) -> Array:
        return self.files.tables.table.lines

    def __len__(self) -> int:
        return len(self["count"])

    def __getitem__(self, name: str) -> Array:
        if name in self._columns:
            return self._columns[name]
        return piece_column(self._lines, name, self["line"])

    def __contains__(self, name: str) -> bool:
        return name in self._columns or name in ("distinct", "second_step")

    def take(self, chosen: Array | slice) -> Self:
        return replace(self, _columns=take(self._columns, chosen))

    def assign(self, **columns: Array) -> Self:
        return replace(self, _columns=self._columns | columns)

    def shifted(self, by: Array) -> Self:
        """Add a number to each piece's steps, from here on."""
        return self.assign(shift=by, min_step=self["min_step"] + by, max_step=self["max_step"] + by)

    def go_backward(self) -> Array:
        """Which pieces hold a row that was written before one with a lower step."""
        found = np.asarray(self._lines[:, PIECE_COLUMNS.index("backward")][self["line"]] != 0)
        lowest = piece_column(self._lines, "backward", self["line"][found])
        if "shift" in self:
            lowest += self["shift"][found]
        found[found] = lowest <= self["max_step"][found]
        return found

    def may_pass(self, offsets: Array) -> Array:
        """Which pieces may hold rows from at or after an offset in their file."""
        return np.asarray(self.files.tables.end[self["segment"]] > offsets)

    def last_rows(self, chosen: Array | bool = True) -> Self:
        """Cut the chosen pieces down to their last row."""
        skipped = (self["count"] - 1) * chosen
        return self.assign(
            start=self["start"] + skipped,
            count=self["count"] - skipped,
            min_step=np.where(chosen, self["max_step"], self["min_step"]),
        )

    def between(self, low: int | Array, high: int | Array) -> Self:
        """Keep the rows with steps in an inclusive range, which may differ by piece.

        Only the steps of a piece that straddles a bound are read.
        """
        lows, highs = np.broadcast_to(low, len(self)), np.broadcast_to(high, len(self))
        overlaps = (self["max_step"] >= lows) & (self["min_step"] <= highs) & (lows <= highs)
        kept, lows, highs = self.take(overlaps), lows[overlaps], highs[overlaps]
        straddling = ((kept["min_step"] < lows) | (kept["max_step"] > highs)).nonzero()[0]
        lots = group_starts(kept["count"][straddling].cumsum() // _TRIMMED_ROWS)
        for low_place, high_place in pairwise([*lots.tolist(), len(straddling)]):
            lot = straddling[low_place:high_place]
            column = kept.take(lot).load(["step"])["step"]
            for at in lot.tolist():
                steps, column = column[: kept["count"][at]], column[kept["count"][at] :]
                first, stop = steps.searchsorted(lows[at]), steps.searchsorted(highs[at], "right")
                kept["start"][at] += first
                kept["count"][at] = stop - first
                if stop > first:
                    kept["min_step"][at], kept["max_step"][at] = steps[first], steps[stop - 1]
        return kept.take(kept["count"] > 0)

    def load(self, names: Sequence[str], workers: int = 1) -> Columns:
        """Return the pieces' rows end to end. A name may also be a column of this table."""
        stored = [name for name in names if name not in self]
        columns = load_pieces(self.files.tables.table, self._columns, stored, self._store, workers)
        if "step" in columns and "shift" in self:
            columns["step"] += self["shift"].repeat(self["count"])
        return {n: columns[n] if n in columns else self[n].repeat(self["count"]) for n in names}
