"""Decide from the index which records of an event file go into a copy, and which need changing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tbframe._copy.editor import Editor, plain
from tbframe._copy.selection import Selection
from tbframe._events import (
    HPARAMS,
    HPARAMS_TAG,
    MARKED_EVENTS,
    START,
    Address,
    Mark,
    RecordFetcher,
    Series,
    log_changed,
)
from tbframe._index import Manifest, Pieces, Store
from tbframe._kinds import KINDS
from tbframe._lineage import Run
from tbframe._query import GRAPH, META_GRAPH, graph_marks, read_rows
from tbframe._scan import Damage
from tbframe._util.arrays import HIGHEST, LOWEST, Array, Columns, group_starts, take

_BATCH_ROWS = 1 << 18
_VERSION, _RUN_METADATA = map(MARKED_EVENTS.index, ("file_version", "tagged_run_metadata"))
_NO_OFFSETS = np.empty(0, np.int64)
_TEXT_SUFFIX = "/text_summary"

#: Some rows of one file, as ``offset``, ``step`` and ``written``, and the list that is a place in.
_Rows = tuple[Columns, Sequence[Series]]


class Stretches(NamedTuple):
    """The byte ranges of an event file whose records all go into a copy as they are."""

    log: Manifest
    ranges: list[tuple[int, int]]


@dataclass(slots=True)
class Records:
    """The records of an event file that go into a copy."""

    log: Manifest
    editor: Editor
    #: In file order: ``offset``, ``size``, ``edited``, and ``step`` if the run has to be sorted.
    columns: Columns
    series: list[Series]
    #: For records that lose some of their values, the ``offset`` and ``series`` of those kept.
    mixed: Columns | None = None

    def edit(self, offset: int, record: memoryview) -> bytes:
        kept = None
        if self.mixed:
            offsets = self.mixed["offset"]
            span = slice(offsets.searchsorted(offset), offsets.searchsorted(offset, "right"))
            kept = [self.series[at] for at in self.mixed["series"][span].tolist()] or None
        return self.editor.edit(record, kept)


class Chooser:
    """Chooses the records of one run.

    ``pieces`` are those of the selection's series, and ``hparams`` of its hyperparameters.
    """

    def __init__(
        self, run: Run, pieces: Pieces, hparams: Pieces, selection: Selection, store: Store
    ) -> None:
        self._run, self._selection, self._store = run, selection, store
        self._pieces = pieces
        self._pieces_by_log, self._hparams_by_log = _by_log(pieces), _by_log(hparams)
        for at in [] if selection.keeps_all else _restated(run):
            self._hparams_by_log.pop(run.logs[at].file.location, None)
        self._thinned = self._thin()
        #: Whether a curve would double back if the files were joined as they are.
        self.needs_sorting = not selection.keeps_all and self._doubles_back()
        self._graphs = {
            (run.logs[at].file.location, mark.offset)
            for what in (GRAPH, META_GRAPH)
            for at, mark in graph_marks(run, what, selection.keeps_all)
        }
        self._new_tags = [self._renamed(at) for at in range(len(run.logs))]
        self._contested = self._contested_tags()

    def records(self, at: int) -> Records | Stretches:
        """What to take from the run's log at a place. Its version record is written apart."""
        log = self._run.logs[at]
        cuts = [damage[:2] for damage in log.damage if damage.offset < log.resume_offset]
        cuts += [mark[:2] for mark in log.marks() if not self._keeps(log, mark)]
        editor = Editor(log, self._new_tags[at], self._selection.new_metrics)
        is_changed = (
            self.needs_sorting
            or self._contested
            or any(map(editor.renames, map(plain, log.series())))
        )
        if self._is_whole(log) and not is_changed:
            cuts.sort()
            starts = [0, *(offset + size for offset, size in cuts)]
            ends = [*(offset for offset, _ in cuts), log.resume_offset]
            return Stretches(log, list(zip(starts, ends, strict=True)))

        return self._sift(log, editor, np.array([offset for offset, _ in cuts], np.int64))

    def is_empty(self) -> bool:
        """Whether no summary or graph of the run is selected. Hyperparameters do not count."""
        if len(self._pieces) and not self._selection.query.steps:
            return False
        for log in self._run.logs:
            graphs = (
                mark for mark in log.marks() if (log.file.location, mark.offset) in self._graphs
            )
            if any(self._selected_rows(log)) or any(self._keeps(log, mark) for mark in graphs):
                return False
        return True

    def _sift(self, log: Manifest, editor: Editor, cuts: Array) -> Records:
        """Go through the rows that are kept, and find their records."""
        series = list(dict.fromkeys(map(plain, log.series())))
        numbers = {each: at for at, each in enumerate(series)}
        is_contested = [editor.new_tags.get(each, each[1]) in self._contested for each in series]
        is_edited = np.array(list(map(editor.renames, series)), bool) | np.array(is_contested, bool)

        def kept_rows() -> Iterator[tuple[Array, Array, Array]]:
            for rows, written in self._kept_rows(log):
                lookup = np.array([numbers.get(plain(each), -1) for each in written], np.int32)
                yield rows["offset"], rows["step"], lookup[rows["written"]]

        kept, edited = [_NO_OFFSETS], [_NO_OFFSETS]
        # For each series, the step and offset of the record that will be its first in the copy.
        openers: dict[int, tuple[int, int]] = {}
        for offsets, steps, owners in kept_rows():
            kept.append(offsets)
            if is_edited.any():
                edited.append(offsets[is_edited[owners]])
            for number, opener in _earliest(owners, steps, offsets):
                openers[number] = min(opener, openers.get(number, opener))

        firsts = _first_offsets(log, {series[number] for number in openers}, self._store)
        moves = {
            series[number]: (firsts[series[number]], offset)
            for number, (_, offset) in openers.items()
            if offset != firsts[series[number]] or is_contested[number]
        }
        donors = np.unique([donor for donor, _ in moves.values()]).astype(np.int64)
        columns, donor_sizes = _locate(log, _sorted(kept), donors, cuts, self._store)
        records, starts = Records(log, editor, columns, series), columns["offset"]

        if (is_mixed := columns["edited"]).any():
            parts = [
                (o[m], s[m])
                for o, _, s in kept_rows()
                if (m := is_mixed[starts.searchsorted(o)]).any()
            ]
            offsets, owners = map(np.concatenate, zip(*parts, strict=True))
            records.mixed = take(
                {"offset": offsets, "series": owners}, offsets.argsort(kind="stable")
            )
        if self.needs_sorting:
            columns["step"] = np.full(len(starts), LOWEST)
            for offsets, steps, _ in kept_rows():
                columns["step"][starts.searchsorted(offsets)] = steps
        edited.append(_move_metadata(editor, moves, donor_sizes))
        columns["edited"][starts.searchsorted(_sorted(edited))] = True
        return records

    def _kept_rows(self, log: Manifest) -> Iterator[_Rows]:
        if hparams := self._hparams_by_log.get(log.file.location):
            yield from _rows_of(hparams)
        yield from self._selected_rows(log)

    def _selected_rows(self, log: Manifest) -> Iterator[_Rows]:
        pieces, steps = self._pieces_by_log.get(log.file.location), self._selection.query.steps
        if pieces is None:
            return
        if self._thinned is None:
            for rows, series in _rows_of(pieces):
                rows = take(rows, steps.mask(rows["step"])) if steps and steps.has_gaps else rows
                if len(rows["step"]):
                    yield rows, series
        elif (here := self._thinned["file"] == pieces["file"][0]).any():
            yield take(self._thinned, here), pieces.series

    def _is_whole(self, log: Manifest) -> bool:
        steps = self._selection.query.steps
        found = (
            each.get(log.file.location) for each in (self._pieces_by_log, self._hparams_by_log)
        )
        count = sum(int(pieces["count"].sum()) for pieces in found if pieces)
        return count == log.rows and self._thinned is None and not (steps and steps.has_gaps)

    def _thin(self) -> Columns | None:
        """The rows that ``steps="last"`` or ``max_points`` leave, which depend on all files."""
        query, pieces = self._selection.query, self._pieces
        if not len(pieces) or not (query.max_points or (query.steps and query.steps.last)):
            return None
        kinds = [kind for kind, _ in self._selection.series]
        is_number = np.array([kind == "scalars" for kind in kinds])[pieces["tag"]]
        names, parts = ("file", "offset", "written"), []
        for chosen, numbers in ((is_number, True), (~is_number, False)):
            if chosen.any():
                stored = (*names, "value") if numbers else names
                kind = replace(KINDS["scalars"], stored=stored, is_number=numbers)
                parts.append(read_rows(pieces.take(chosen), kind, query.steps, query.max_points, 1))
        return {
            name: np.concatenate([part[name] for _, part in parts]) for name in (*names, "step")
        }

    def _doubles_back(self) -> bool:
        pieces, selection = self._pieces, self._selection
        used, places = np.unique(pieces["tag"], return_inverse=True)
        numbers: dict[Series, int] = {}
        new = [
            numbers.setdefault((kind, selection.new_tags[tag]), len(numbers))
            for kind, tag in map(selection.series.__getitem__, used.tolist())
        ]
        series = np.array(new, np.int64)[places]
        order = np.lexsort((pieces["file"], series))
        series, lows, highs = series[order], pieces["min_step"][order], pieces["max_step"][order]
        overlap = (series[1:] == series[:-1]) & (lows[1:] < highs[:-1])
        return bool(overlap.any() or pieces.go_backward().any())

    def _keeps(self, log: Manifest, mark: Mark) -> bool:
        selection, steps = self._selection, self._selection.query.steps
        if mark.what in (START, _VERSION):
            return selection.keeps_all and (mark.what == START or mark.offset > 0)
        is_current = mark.what == _RUN_METADATA or (log.file.location, mark.offset) in self._graphs
        in_range = not steps or bool(steps.mask(np.array([mark.step]))[0])
        return selection.has_graph_events and is_current and in_range

    def _renamed(self, at: int) -> dict[Series, str]:
        """The series of a log that are written under another tag, whether joined or renamed."""
        tag_map, new_tags = self._run.owners[at].tag_map, {}
        for series in self._run.logs[at].series():
            (kind, written), shown = series, tag_map(series)[1]
            suffix = _TEXT_SUFFIX if kind == "text" and written.endswith(_TEXT_SUFFIX) else ""
            new = self._selection.new_tags.get(shown)
            if kind != HPARAMS and new is not None and new + suffix != written:
                new_tags[plain(series)] = new + suffix
        return new_tags

    def _contested_tags(self) -> set[str]:
        """The tags that several plugins come to share. Each of their values must name its own."""
        plugins: dict[str, set[str]] = {}
        for log, new_tags in zip(self._run.logs, self._new_tags, strict=True):
            renamed = {tag: new for (_, tag), new in new_tags.items()}
            for tag, plugin in log.plugins().items():
                plugins.setdefault(renamed.get(tag, tag), set()).add(plugin)
        return {tag for tag, names in plugins.items() if len(names) > 1}


def _earliest(series: Array, steps: Array, offsets: Array) -> Iterator[tuple[int, tuple[int, int]]]:
    """Each series' lowest step, with the first record that has it."""
    # Only the start of a stretch of rising steps can be, which leaves few rows to sort.
    heads = np.append(
        0, np.flatnonzero((series[1:] != series[:-1]) | (steps[1:] <= steps[:-1])) + 1
    )
    heads = heads[np.lexsort((offsets[heads], steps[heads], series[heads]))]
    for head in heads[group_starts(series[heads])].tolist():
        yield int(series[head]), (int(steps[head]), int(offsets[head]))


def _first_offsets(log: Manifest, wanted: set[Series], store: Store) -> dict[Series, int]:
    """Where some series begin in a file."""
    written = [each for each in log.series() if plain(each) in wanted]
    lowest = np.full(len(written), HIGHEST)
    for batch in _in_batches(Pieces.of([log], written, store)):
        offsets, counts = batch.load(["offset"])["offset"], batch["count"]
        np.minimum.at(
            lowest, batch["written"], np.minimum.reduceat(offsets, counts.cumsum() - counts)
        )
    firsts: dict[Series, int] = {}
    for offset, series in sorted(zip(lowest.tolist(), map(plain, written), strict=True)):
        firsts.setdefault(series, offset)
    return firsts


def _sorted(parts: list[Array]) -> Array:
    joined = np.concatenate(parts)
    parts.clear()  # They may be most of what a copy holds in memory.
    joined.sort()
    return joined


def _locate(
    log: Manifest, kept: Array, donors: Array, cuts: Array, store: Store
) -> tuple[Columns, dict[int, int]]:
    """The records that hold the kept values or no value at all, and the sizes of the donors.

    ``kept`` is sorted, and has an offset for each value. A record is ``edited`` if it has others.
    """
    parts = [{"offset": _NO_OFFSETS, "size": _NO_OFFSETS, "edited": np.zeros(0, bool)}]
    donor_sizes: dict[int, int] = {}
    for offsets, valueless, end in log.offsets(store):
        own, kept = np.split(kept, [kept.searchsorted(end)])
        giving, donors = np.split(donors, [donors.searchsorted(end)])
        bounds = np.append(offsets, end)
        if len(others := np.setdiff1d(valueless, cuts)):
            own = _sorted([own, others])
        firsts = group_starts(own)
        starts = own[firsts]
        stops = bounds.searchsorted(starts, "right")
        # The row before those that are kept is of the same record only if that loses some.
        before = stops - np.diff(firsts, append=len(own)) - 1
        parts.append(
            {"offset": starts, "size": bounds[stops] - starts, "edited": bounds[before] == starts}
        )
        sizes = bounds[bounds.searchsorted(giving, "right")] - giving
        donor_sizes.update(zip(giving.tolist(), sizes.tolist(), strict=True))
    return {
        name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])
    }, donor_sizes


def _move_metadata(
    editor: Editor, moves: dict[Series, tuple[int, int]], sizes: dict[int, int]
) -> Array:
    """For some series, give the metadata at one offset to another. Returns those that take any."""
    donors: dict[Address, list[Series]] = {}
    for series, (donor, _) in moves.items():
        donors.setdefault(Address(donor, sizes[donor], None), []).append(series)
    file, takers = editor.log.file, []
    for address, event in RecordFetcher(file, editor.log.packed).fetch(donors) if donors else ():
        if not isinstance(event, Damage):
            takers += [moves[s][1] for s in donors[address] if editor.adopt_metadata(s, event)]
        elif event.status == "unreadable":
            raise log_changed(file, event.offset, event.cause)
    return np.array(takers, np.int64)


def _restated(run: Run) -> list[int]:
    """The rows whose hyperparameters another states anew. In one file, the two would mix."""
    stating = [at for at, log in enumerate(run.logs) if (HPARAMS, HPARAMS_TAG) in log.series()]
    return sorted(stating, key=lambda at: run.rows[at].tag_map.is_main)[:-1]


def _by_log(pieces: Pieces) -> dict[str, Pieces]:
    """Each file's pieces, by its location."""
    order = pieces["file"].argsort(kind="stable")
    groups = np.split(order, group_starts(pieces["file"][order]))[1:]
    files = pieces.files
    return {files[pieces["file"][group[0]]].file.location: pieces.take(group) for group in groups}


def _in_batches(pieces: Pieces) -> Iterator[Pieces]:
    before = pieces["count"].cumsum() - pieces["count"]
    for start, stop in pairwise([*group_starts(before // _BATCH_ROWS).tolist(), len(pieces)]):
        yield pieces.take(slice(start, stop))


def _rows_of(pieces: Pieces) -> Iterator[_Rows]:
    for batch in _in_batches(pieces):
        yield batch.load(["offset", "step", "written"]), pieces.series
