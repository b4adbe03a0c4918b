"""Find the records of an event file that hold the values for a copy, and which need changing."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tbframe._copy.editor import Editor, Outlet, plain
from tbframe._events import Address, RecordFetcher, Series, log_changed
from tbframe._index import Manifest, Pieces, Store
from tbframe._scan import Damage, kernel_or_twin
from tbframe._util.arrays import HIGHEST, LOWEST, Array, Columns, group_starts, take

_BATCH_ROWS = 1 << 18
_NO_OFFSETS = np.empty(0, np.int64)


class Rows(NamedTuple):
    """Some values of one file, in groups that each have one outlet and are sorted by step."""

    offsets: Array
    #: As they will be in the copy.
    steps: Array
    #: For each group.
    outlets: Array
    counts: Array


class Stretches(NamedTuple):
    """The byte ranges of an event file whose records all go into a copy as they are."""

    log: Manifest
    ranges: list[tuple[int, int]]


@dataclass(slots=True)
class Records:
    """The records of an event file that go into a copy."""

    log: Manifest
    editor: Editor
    #: In file order: ``offset``, ``size``, ``edited``, ``shift``, ``renamed``, and ``step`` if the
    #: run has to be sorted. A record is listed once for each shift that its values have. If all it
    #: needs is a new tag for its one value, ``renamed`` is the outlet of that, and else -1.
    columns: Columns
    outlets: list[Outlet]
    #: For the records that are edited, the ``offset`` and ``outlet`` of each value that is kept.
    values: Columns

    def outlets_of(self, offsets: Array, shifts: Array) -> Iterator[list[Outlet]]:
        """What is to be left of each of some edited records."""
        bounds = (self.values["offset"].searchsorted(offsets, side) for side in ("left", "right"))
        for start, stop, shift in np.column_stack([*bounds, shifts]).tolist():
            outlets = map(self.outlets.__getitem__, self.values["outlet"][start:stop].tolist())
            yield [outlet for outlet in outlets if outlet.shift == shift]


class Sieve:
    """``rows`` goes through the values that are kept, anew for each call: they may be too many."""

    def __init__(
        self,
        editor: Editor,
        outlets: list[Outlet],
        rows: Callable[[], Iterator[Rows]],
        store: Store,
    ) -> None:
        self._log, self._editor, self._outlets = editor.log, editor, outlets
        self._rows, self._store = rows, store
        self._shifts = np.array([outlet.shift for outlet in outlets], np.int64)

    def records(self, cuts: set[int], with_steps: bool) -> Records:
        """``cuts`` has the offsets to leave out, of those that hold no value."""
        editor, outlets = self._editor, self._outlets
        is_edited = np.array(list(map(editor.changes, outlets)), bool)
        kept, edited = [_NO_OFFSETS], [_NO_OFFSETS]
        # For each outlet, the step and offset of the record that will be its first in the copy.
        openers: dict[Outlet, tuple[int, int]] = {}
        for offsets, steps, own, counts in self._rows():
            kept.append(offsets)
            if is_edited[own].any():
                edited.append(offsets[is_edited[own].repeat(counts)])
            heads = counts.cumsum() - counts
            for at, step, offset in np.column_stack([own, steps[heads], offsets[heads]]).tolist():
                openers[outlets[at]] = min((step, offset), openers.get(outlets[at], (step, offset)))

        firsts = self._first_offsets({outlet.series for outlet in openers})
        takers = [
            (outlet.series, offset)
            for outlet, (_, offset) in openers.items()
            if offset != firsts[outlet.series] or outlet.tag in editor.contested
        ]
        donors = {series: firsts[series] for series, _ in takers}
        columns, sizes = self._locate(_sorted(kept), set(donors.values()), cuts)
        self._adopt_metadata(donors, sizes)
        editor.takers.update(offset for series, offset in takers if series in editor.metadata)
        starts = columns["offset"]
        columns["edited"][starts.searchsorted(list(editor.takers))] = True
        is_intricate = columns["edited"].copy()
        columns["edited"][starts.searchsorted(_sorted(edited))] = True
        if with_steps:
            columns["step"] = self._written_steps(starts)
        values = self._values_in(starts[columns["edited"]])
        columns["renamed"] = self._renamed(columns["edited"], is_intricate, values)
        return Records(self._log, editor, self._by_shift(columns, values), outlets, values)

    def _renamed(self, is_edited: Array, is_intricate: Array, values: Columns) -> Array:
        if not len(values["offset"]):
            return np.broadcast_to(np.int32(-1), len(is_edited))
        is_simple = np.array(list(map(self._editor.only_renames, self._outlets)))
        firsts = group_starts(values["offset"])
        own, is_alone = values["outlet"][firsts], np.diff(firsts, append=len(values["offset"])) == 1
        renamed = np.full(len(is_edited), -1, np.int32)
        renamed[is_edited] = np.where(is_alone & is_simple[own], own, -1)
        renamed[is_intricate] = -1
        return renamed

    def _first_offsets(self, wanted: set[Series]) -> dict[Series, int]:
        """Where some series begin in the file."""
        written = [each for each in self._log.series() if plain(each) in wanted]
        pieces = Pieces.of([self._log], written, self._store)
        pieces = pieces.assign(count=np.where(pieces.go_backward(), pieces["count"], 1))
        lowest = np.full(len(written), HIGHEST)
        for batch in in_batches(pieces):
            offsets, counts = batch.load(["offset"])["offset"], batch["count"]
            own = np.minimum.reduceat(offsets, counts.cumsum() - counts)
            np.minimum.at(lowest, batch["written"], own)
        firsts: dict[Series, int] = {}
        for offset, series in sorted(zip(lowest.tolist(), map(plain, written), strict=True)):
            firsts.setdefault(series, offset)
        return firsts

    def _locate(
        self, kept: Array, donors: set[int], cuts: set[int]
    ) -> tuple[Columns, dict[int, int]]:
        """The records that hold the kept values or no value at all, and the sizes of the donors.

        ``kept`` is sorted, with an offset for each value. A record is ``edited`` if it has others.
        """
        parts, sizes = [], {}
        for offsets, valueless, end in self._log.offsets(self._store):
            own, kept = np.split(kept, [kept.searchsorted(end)])
            if others := set(valueless.tolist()) - cuts:
                own = _sorted([own, np.array(list(others), np.int64)])
            parts.append(_records_at(own, offsets, end))
            for donor in [each for each in donors if each < end and each not in sizes]:
                after = offsets.searchsorted(donor, "right")
                sizes[donor] = int(offsets[after] if after < len(offsets) else end) - donor
        parts = parts or [_records_at(_NO_OFFSETS, _NO_OFFSETS, 0)]
        return {name: _joined([part.pop(name) for part in parts]) for name in list(parts[0])}, sizes

    def _adopt_metadata(self, donors: dict[Series, int], sizes: dict[int, int]) -> None:
        """Show the editor the record at which each of some series begins."""
        log, wanted = self._log, dict[Address, list[Series]]()
        for series, donor in donors.items():
            wanted.setdefault(Address(donor, sizes[donor], None), []).append(series)
        for address, event in RecordFetcher(log.file, log.packed).fetch(wanted) if wanted else ():
            if not isinstance(event, Damage):
                for series in wanted[address]:
                    self._editor.adopt_metadata(series, event)
            elif event.status == "unreadable":
                raise log_changed(log.file, event.offset, event.cause)

    def _written_steps(self, starts: Array) -> Array:
        found = np.full(len(starts), LOWEST)
        for offsets, steps, own, counts in self._rows():
            found[starts.searchsorted(offsets)] = steps - self._shifts[own].repeat(counts)
        return found

    def _values_in(self, starts: Array) -> Columns:
        """The values that are kept of some records."""
        offsets, outlets = [_NO_OFFSETS], [np.empty(0, np.int32)]
        for rows in self._rows() if len(starts) else ():
            inside = starts.take(starts.searchsorted(rows.offsets), mode="clip") == rows.offsets
            offsets.append(rows.offsets[inside])
            outlets.append(rows.outlets.repeat(rows.counts)[inside])
        values = {"offset": _joined(offsets), "outlet": _joined(outlets)}
        return take(values, values["offset"].argsort(kind="stable"))

    def _by_shift(self, columns: Columns, values: Columns) -> Columns:
        """List a record once for each shift of its values, since an event has only one step."""
        count = len(columns["offset"])
        if not self._shifts.any():
            return columns | {"shift": np.broadcast_to(np.int8(0), count)}
        offsets, shifts = values["offset"], self._shifts[values["outlet"]]
        order = np.lexsort((shifts, offsets))
        distinct = order[group_starts(offsets[order], shifts[order])]
        times = np.bincount(columns["offset"].searchsorted(offsets[distinct]), minlength=count)
        columns = take(columns, np.arange(count).repeat(np.maximum(times, 1)))
        columns["shift"] = np.zeros(len(columns["offset"]), np.int64)
        columns["shift"][columns["edited"]] = shifts[distinct]
        if "step" in columns:
            columns["step"] += columns["shift"]
        return columns


def in_batches(pieces: Pieces) -> Iterator[Pieces]:
    before = pieces["count"].cumsum() - pieces["count"]
    for start, stop in pairwise([*group_starts(before // _BATCH_ROWS).tolist(), len(pieces)]):
        yield pieces.take(slice(start, stop))


def _records_at(kept: Array, offsets: Array, end: int) -> Columns:
    found = {name: np.empty(len(kept), np.int64) for name in ("offset", "size")}
    columns = found | {"edited": np.empty(len(kept), bool)}
    count = kernel_or_twin().locate_records(offsets, end, kept, *columns.values())
    return take(columns, slice(count))


def _joined(parts: list[Array]) -> Array:
    joined = np.concatenate(parts) if len(parts) > 1 else parts[0]
    parts.clear()  # They may be most of what a copy holds in memory.
    return joined


def _sorted(parts: list[Array]) -> Array:
    joined = _joined(parts)
    joined.sort(kind="stable")  # The fastest for a few sorted stretches.
    return joined
