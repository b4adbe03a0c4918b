"""The manifests of many files, with the facts that later stages ask of all of them as columns."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, chain
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_64_intdigest

from tbframe._events import Series
from tbframe._index.batches import FACTS, Batch
from tbframe._index.loading import PieceTable
from tbframe._index.manifest import Manifest, answers
from tbframe._index.segment import Segment, series_named, unpack_lines
from tbframe._scan import PIECE_COLUMNS, Checksum
from tbframe._storage import Files, Stamp
from tbframe._util.arrays import Array, empty, mixed, ranges, ranks_within

#: A selection this many times smaller than its pool gets a pool of its own.
_SPARSE = 4
#: To hash a line of a table, less where its piece is stored.
_STEP_WEIGHTS = np.array(
    [
        0 if name in ("position", "bytes", "checksum") else xxh3_64_intdigest(name.encode()) | 1
        for name in PIECE_COLUMNS
    ],
    np.uint64,
)


class Tables(NamedTuple):
    """The segments of a pool's files as columns, and the table of all their pieces."""

    table: PieceTable
    #: The lists of series, as stored.
    names: list[bytes]
    #: A place in ``names``.
    named: Array
    #: Its ``pieces`` are the lines of the table from this one on.
    first_line: Array
    pieces: Array
    #: How many of its file's START markers come before it.
    section: Array
    end: Array


class _Pool:
    """The rows of some batches, and then some manifests on their own. Each has a place."""

    def __init__(self, batches: list[Batch], singles: list[Manifest]) -> None:
        self.batches, self.singles = batches, singles
        #: The place of each batch's first row, and then that of the first single.
        self.starts = list(accumulate([len(batch.locations) for batch in batches], initial=0))
        self.batched = self.starts[-1]

    def __len__(self) -> int:
        return self.batched + len(self.singles)

    def __getitem__(self, place: int) -> Manifest:
        if place >= self.batched:
            return self.singles[place - self.batched]
        batch = bisect_right(self.starts, place) - 1
        return self.batches[batch].manifest(place - self.starts[batch])

    @cached_property
    def facts(self) -> Array:
        return np.concatenate(
            [np.empty((0, len(FACTS)), np.int64), *(b.facts for b in self.batches)]
        )

    def column(
        self, fact: str, of_singles: list[int] | list[float], dtype: type = np.int64
    ) -> Array:
        rest: Array = np.array(of_singles, dtype)
        if not self.batches:
            return rest
        return np.concatenate([self.facts[:, FACTS.index(fact)].view(dtype), rest])

    def by_batch(self, values: Sequence[int]) -> Array:
        """Give each batched file its batch's value."""
        return np.array(values, np.int64).repeat(np.diff(self.starts))

    @cached_property
    def segment_counts(self) -> Array:
        counts = np.ones(len(self), np.int64)
        counts[self.batched :] = [len(each.segments) for each in self.singles]
        return counts

    @cached_property
    def names(self) -> tuple[list[bytes], Array]:
        """The lists of series as they are stored, and which is that of each batched file."""
        numbers: dict[bytes, int] = {}
        lists = [numbers.setdefault(n, len(numbers)) for b in self.batches for n, _ in b.names]
        if not lists:
            return [], np.empty(0, np.int64)
        firsts = list(accumulate([len(batch.names) for batch in self.batches], initial=0))
        own = self.by_batch(firsts[:-1]) + self.facts[:, FACTS.index("names")]
        return list(numbers), np.array(lists, np.int64)[own]

    @cached_property
    def tables(self) -> Tables:
        segments = [segment for each in self.singles for segment in each.segments]
        pieces = self.column("pieces", [segment.pieces for segment in segments])
        first_line = pieces.cumsum() - pieces
        lines = empty(pieces.sum() * len(PIECE_COLUMNS), np.int64).reshape(-1, len(PIECE_COLUMNS))
        bodies: list[bytes | memoryview | Segment] = []
        at = 0
        for batch in self.batches:
            counts, sizes = (batch.facts[:, FACTS.index(name)] for name in ("pieces", "body"))
            own, (table, _, body) = lines[at : at + counts.sum()], batch.strings
            unpack_lines(table, own)
            own[:, PIECE_COLUMNS.index("position")] += (sizes.cumsum() - sizes).repeat(counts)
            bodies.append(body)
            at += len(own)
        unpack_lines(b"".join([segment.table for segment in segments]), lines[at:])
        bodies += [segment.body or segment for segment in segments]
        body_of = np.arange(len(bodies)).repeat([*np.diff(self.starts), *[1] * len(segments)] or 0)

        numbers = {names: number for number, names in enumerate(self.names[0])}
        named = [numbers.setdefault(segment.names, len(numbers)) for segment in segments]
        section = np.zeros(len(pieces), np.int64)
        section[self.batched :] = [
            before
            for each in self.singles
            for before in list(accumulate([s.start_markers for s in each.segments], initial=0))[:-1]
        ]
        return Tables(
            PieceTable(lines, bodies, body_of),
            list(numbers),
            np.append(self.names[1], np.array(named, np.int64)),
            first_line,
            pieces,
            section,
            self.column("size", [segment.end for segment in segments]),
        )


class Manifests(Sequence[Manifest]):
    """Never changed once made. A file is known by its place here.

    A ``Manifest`` is made only for a file that is asked for, and is then the same each time.
    """

    def __init__(self, pool: _Pool, places: Array) -> None:
        self._pool, self._places = pool, places

    @classmethod
    def of(cls, each: Iterable[Manifest] = (), batches: Iterable[Batch] = ()) -> Manifests:
        """The files of some batches, and then some others."""
        if isinstance(each, Manifests):
            return each
        pool = _Pool(list(batches), list(each))
        return cls(pool, np.arange(len(pool)))

    @classmethod
    def concat(cls, parts: Iterable[Manifests]) -> Manifests:
        """The files of each in turn. It holds on to nothing that they do not use."""
        batches: dict[Batch, int] = {}
        singles: list[Manifest] = []
        places, batched = [np.empty(0, np.int64)], 0
        for part in parts:
            pool, own = part._pool, part._places.copy()
            holder = np.searchsorted(pool.starts, own, "right") - 1
            shifts = np.zeros(len(pool.starts), np.int64)
            for at in np.flatnonzero(np.bincount(holder)[: len(pool.batches)]).tolist():
                if (batch := pool.batches[at]) not in batches:
                    batches[batch], batched = batched, batched + len(batch.locations)
                shifts[at] = batches[batch] - pool.starts[at]
            is_single = own >= pool.batched
            chosen = [pool[place] for place in own[is_single].tolist()]
            own += shifts[holder]
            # Until it is known how many rows the batches have, singles count down from -1.
            own[is_single] = ~np.arange(len(singles), len(singles) + len(chosen))
            singles += chosen
            places.append(own)
        joined = np.concatenate(places)
        return cls(_Pool(list(batches), singles), np.where(joined < 0, batched + ~joined, joined))

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, file: int) -> Manifest:  # type: ignore[override]
        return self._pool[int(self._places[file])]

    def __iter__(self) -> Iterator[Manifest]:
        return map(self._pool.__getitem__, self._places.tolist())

    def take(self, files: Array) -> Manifests:
        """Some files, in any order, and any of them more than once."""
        if len(files) == len(self) and (files == np.arange(len(self))).all():
            return self
        taken = Manifests(self._pool, self._places[files])
        return Manifests.concat([taken]) if _SPARSE * len(files) < len(self._pool) else taken

    def is_same(self, other: Manifests) -> bool:
        """Whether they describe the same files in the same state."""
        if self is other:
            return True
        if not np.array_equal(self.scan_id, other.scan_id):
            return False
        # A file that grows leaves its batch, so among those the scan id says it all.
        singles = np.flatnonzero(self._is_single | other._is_single).tolist()
        return all(self[file] is other[file] for file in singles)

    @cached_property
    def locations(self) -> list[str]:
        pool = self._pool
        each = list(chain.from_iterable([batch.locations for batch in pool.batches]))
        each += [manifest.file.location for manifest in pool.singles]
        return [each[place] for place in self._places.tolist()]

    @cached_property
    def rows(self) -> Array:
        return self._column("rows", "rows")

    @cached_property
    def size_bytes(self) -> Array:
        return self._column("size", "stamp.size")

    @cached_property
    def resume_offset(self) -> Array:
        return self._column("size", "resume_offset")

    @cached_property
    def scan_id(self) -> Array:
        return self._column("scan_id", "scan_id")

    @cached_property
    def start_markers(self) -> Array:
        return self._column("start_markers", "start_markers")

    @cached_property
    def first_time(self) -> Array:
        return self._column("first_time", "first_time", np.float64)

    @cached_property
    def last_time(self) -> Array:
        return self._column("last_time", "last_time", np.float64)

    @cached_property
    def is_damaged(self) -> Array:
        """Whether there is anything in a file's ``damage``."""
        pool, found = self._pool, np.zeros(len(self._pool), bool)
        for batch, start in zip(pool.batches, pool.starts, strict=False):
            found[[start + row for row in batch.damage]] = True
        found[pool.batched :] = [bool(each.damage) for each in pool.singles]
        return np.asarray(found[self._places])

    @cached_property
    def is_head(self) -> Array:
        """Whether only a file's beginning is described."""
        found = np.zeros(len(self._pool), bool)
        found[self._pool.batched :] = [each.is_head for each in self._pool.singles]
        return np.asarray(found[self._places])

    @cached_property
    def series(self) -> tuple[list[tuple[Series, ...]], Array]:
        """The lists of series that the files have, and which is each file's. Most log alike."""
        names, of_batched = self._pool.names
        numbers: dict[tuple[bytes, ...], int] = {(each,): at for at, each in enumerate(names)}
        own = [tuple(dict.fromkeys([s.names for s in m.segments])) for m in self._pool.singles]
        of_singles = np.array([numbers.setdefault(each, len(numbers)) for each in own], np.int64)
        which = np.append(of_batched, of_singles)[self._places]
        is_used, lists = np.bincount(which) > 0, list(numbers)
        found = [series_named(*lists[at]) for at in np.flatnonzero(is_used).tolist()]
        return found, (is_used.cumsum() - 1)[which]

    def by_steps(self) -> tuple[Manifests, Array]:
        """One of each set of files whose pieces have the same series, rows and steps, and which
        stands for each file. The runs of a sweep mostly do.
        """
        tables, (segment, file) = self.tables, self.segments
        lines = tables.table.lines.view(np.uint64) @ _STEP_WEIGHTS
        segments = _sums(mixed(lines, lines >> np.uint64(32)), tables.pieces)
        counts = np.bincount(file, minlength=len(self))
        segments = mixed(mixed(segments, tables.named)[segment], ranks_within(counts))
        _, firsts, which = np.unique(
            _sums(segments, counts), return_index=True, return_inverse=True
        )
        return Manifests(self._pool, self._places[firsts]), which

    # What follows is for the index itself.

    @property
    def tables(self) -> Tables:
        return self._pool.tables

    @cached_property
    def segments(self) -> tuple[Array, Array]:
        """The files' segments in order, as places in ``tables``, and the file of each."""
        every = self._pool.segment_counts
        firsts, counts = (every.cumsum() - every)[self._places], every[self._places]
        return ranges(firsts, counts), np.arange(len(self)).repeat(counts)

    def singles(self) -> dict[int, Manifest]:
        """Those that are in no batch, by file. Only they may have rows in blobs."""
        return {file: self[file] for file in np.flatnonzero(self._is_single).tolist()}

    def places_of(self, locations: list[str]) -> Array:
        """Which file has each location, or -1."""
        if locations == self.locations:
            return np.arange(len(self))
        find = dict(zip(self.locations, range(len(self)), strict=True)).get
        return np.array([find(location, -1) for location in locations], np.int64)

    def describe(self, places: Array, files: Files, checksum: Checksum) -> Array:
        """Whether each file is still as the manifest at its place says. That may be -1."""
        pool, found = self._pool, np.zeros(len(files), bool)
        known = np.flatnonzero(places >= 0)
        own = self._places[places[known]]
        is_single = own >= pool.batched
        for file, place in zip(known[is_single].tolist(), own[is_single].tolist(), strict=True):
            listed = files[file]
            found[file] = not listed.error and pool[place].describes(listed.stamp, checksum)
        known, own = known[~is_single], own[~is_single]
        if len(known):
            is_equal = pool.facts[own, : len(Stamp._fields)] == files.stamps[known]
            is_trusted = pool.by_batch([answers(each.checksum, checksum) for each in pool.batches])
            is_trusted &= pool.facts[:, FACTS.index("settled")]
            found[known] = is_equal.all(axis=1) & (is_trusted[own] == 1) & files.is_plain()[known]
        return found

    @property
    def _is_single(self) -> Array:
        return np.asarray(self._places >= self._pool.batched)

    def _column(self, fact: str, attribute: str, dtype: type = np.int64) -> Array:
        of_singles = list(map(attrgetter(attribute), self._pool.singles))
        return np.asarray(self._pool.column(fact, of_singles, dtype)[self._places])


def _sums(hashes: Array, counts: Array) -> Array:
    """Add up each of several groups of the given lengths."""
    totals = np.append(np.uint64(0), hashes.cumsum())[np.append(0, counts.cumsum())]
    return np.asarray(totals[1:] - totals[:-1])
