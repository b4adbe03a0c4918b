"""Decide from the index which records of an event file go into a copy, and which need changing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tbframe._copy.editor import Editor, plain
from tbframe._copy.selection import Selection
from tbframe._events.classify import HPARAMS, HPARAMS_TAG
from tbframe._events.collector import MARKED_EVENTS, START, Mark, Series
from tbframe._events.records import Address, RecordFetcher, log_changed
from tbframe._index.manifest import Manifest
from tbframe._index.pieces import Pieces
from tbframe._index.store import Store
from tbframe._kinds import KINDS
from tbframe._query.listed.graphs import GRAPH, META_GRAPH, graph_marks
from tbframe._query.rows import read_rows
from tbframe._runs.run import Run
from tbframe._scan.recovery import Damage
from tbframe._util.arrays import LOWEST, Array, Columns, group_starts, take

_BATCH_ROWS = 1 << 18
_VERSION, _RUN_METADATA = map(MARKED_EVENTS.index, ("file_version", "tagged_run_metadata"))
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
        for log in [] if selection.keeps_all else _restated(run):
            self._hparams_by_log.pop(id(log), None)
        self._thinned = self._thin()
        #: Whether a curve would double back if the files were joined as they are.
        self.needs_sorting = not selection.keeps_all and self._doubles_back()
        self._graphs = {
            (id(log), mark.offset)
            for what in (GRAPH, META_GRAPH)
            for log, mark in graph_marks(run, what, store, selection.keeps_all)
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

        bounds = np.append(0, log.record_sizes(self._store))
        np.cumsum(bounds, out=bounds)
        columns = {"offset": bounds[:-1], "edited": np.zeros(len(bounds) - 1, bool)}
        if self.needs_sorting:
            columns["step"] = np.full(len(bounds) - 1, LOWEST)
        series = list(dict.fromkeys(map(plain, log.series())))
        records = Records(log, editor, columns, series)
        keep = self._sift(records, bounds)
        keep[bounds.searchsorted([offset for offset, _ in cuts])] = False
        records.columns = take(columns, keep)
        records.columns["size"] = bounds[1:][keep] - records.columns["offset"]
        return records

    def is_empty(self) -> bool:
        """Whether no summary or graph of the run is selected. Hyperparameters do not count."""
        if len(self._pieces) and not self._selection.query.steps:
            return False
        for log in self._run.logs:
            graphs = (mark for mark in log.marks() if (id(log), mark.offset) in self._graphs)
            if any(self._selected_rows(log)) or any(self._keeps(log, mark) for mark in graphs):
                return False
        return True

    def _sift(self, records: Records, bounds: Array) -> Array:
        """Go through a file's rows: fill in ``records``, and return which of them to keep."""
        log, columns, editor = records.log, records.columns, records.editor
        starts, numbers = columns["offset"], {each: at for at, each in enumerate(records.series)}

        def numbered(batches: Iterator[_Rows]) -> Iterator[tuple[Columns, Array, Array]]:
            for rows, series in batches:
                lookup = np.array([numbers.get(plain(each), -1) for each in series], np.int64)
                yield rows, starts.searchsorted(rows["offset"]), lookup[rows["written"]]

        # How many values each record loses, and where each series begins.
        losses, firsts = np.zeros(len(starts), np.int32), np.full(len(numbers), len(starts))
        everything = Pieces.of([log], log.series(), self._store)
        for _, places, series in numbered(_in_batches(everything)):
            np.add.at(losses, places, np.int32(1))
            np.minimum.at(firsts, series, places)

        keep = losses == 0
        is_renamed = np.array([editor.renames(each) for each in numbers], bool)
        tags = [editor.new_tags.get(each, each[1]) for each in numbers]
        is_contested = np.array([tag in self._contested for tag in tags], bool)
        # For each series, the step and place of the record that will be its first in the copy.
        openers: dict[int, tuple[int, int]] = {}
        for rows, places, series in numbered(self._kept_rows(log)):
            np.subtract.at(losses, places, np.int32(1))
            keep[places] = True
            columns["edited"][places[(is_renamed | is_contested)[series]]] = True
            if "step" in columns:
                columns["step"][places] = rows["step"]
            for number, opener in _earliest(series, rows["step"], places):
                openers[number] = min(opener, openers.get(number, opener))

        if (mixed := keep & (losses > 0)).any():
            columns["edited"] |= mixed
            parts = [(p[mixed[p]], s[mixed[p]]) for _, p, s in numbered(self._kept_rows(log))]
            places, series = map(np.concatenate, zip(*parts, strict=True))
            order = places.argsort(kind="stable")
            records.mixed = {"offset": starts[places[order]], "series": series[order]}

        moved = {
            number: (int(firsts[number]), place)
            for number, (_, place) in openers.items()
            if place != firsts[number] or is_contested[number]
        }
        _move_metadata(records, bounds, moved)
        return np.asarray(keep)

    def _kept_rows(self, log: Manifest) -> Iterator[_Rows]:
        if hparams := self._hparams_by_log.get(id(log)):
            yield from _in_batches(hparams)
        yield from self._selected_rows(log)

    def _selected_rows(self, log: Manifest) -> Iterator[_Rows]:
        pieces, steps = self._pieces_by_log.get(id(log)), self._selection.query.steps
        if pieces is None:
            return
        if self._thinned is None:
            for rows, series in _in_batches(pieces):
                rows = take(rows, steps.mask(rows["step"])) if steps else rows
                if len(rows["step"]):
                    yield rows, series
        elif (here := self._thinned["file"] == pieces["file"][0]).any():
            yield take(self._thinned, here), pieces.series

    def _is_whole(self, log: Manifest) -> bool:
        steps = self._selection.query.steps
        found = (each.get(id(log)) for each in (self._pieces_by_log, self._hparams_by_log))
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
        is_current = mark.what == _RUN_METADATA or (id(log), mark.offset) in self._graphs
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


def _earliest(series: Array, steps: Array, places: Array) -> Iterator[tuple[int, tuple[int, int]]]:
    """Each series' lowest step, with the first record that has it."""
    # Only the start of a stretch of rising steps can be, which leaves few rows to sort.
    heads = group_starts(series, np.append(0, np.diff(steps) <= 0).cumsum())
    heads = heads[np.lexsort((places[heads], steps[heads], series[heads]))]
    for head in heads[group_starts(series[heads])].tolist():
        yield int(series[head]), (int(steps[head]), int(places[head]))


def _move_metadata(records: Records, bounds: Array, moves: dict[int, tuple[int, int]]) -> None:
    """For some series, give the metadata of one record to another. Both are given as places."""
    donors: dict[Address, list[int]] = {}
    for number, (donor, _) in moves.items():
        start, end = bounds[donor : donor + 2].tolist()
        donors.setdefault(Address(start, end - start, None), []).append(number)
    fetcher = RecordFetcher(records.log.file, records.log.packed)
    for address, event in fetcher.fetch(donors) if donors else ():
        if isinstance(event, Damage) and event.status == "unreadable":
            raise log_changed(records.log.file, event.offset, event.cause)
        for number in [] if isinstance(event, Damage) else donors[address]:
            if records.editor.adopt_metadata(records.series[number], event):
                records.columns["edited"][moves[number][1]] = True


def _restated(run: Run) -> list[Manifest]:
    """The logs whose hyperparameters another states anew. In one file, the two would mix."""
    owned = sorted(zip(run.logs, run.owners, strict=True), key=lambda pair: pair[1].tag_map.is_main)
    return [log for log, _ in owned if (HPARAMS, HPARAMS_TAG) in log.series()][:-1]


def _by_log(pieces: Pieces) -> dict[int, Pieces]:
    """Each file's pieces, by the id of its manifest."""
    order = pieces["file"].argsort(kind="stable")
    groups = np.split(order, group_starts(pieces["file"][order]))[1:]
    return {id(pieces.files[pieces["file"][group[0]]]): pieces.take(group) for group in groups}


def _in_batches(pieces: Pieces) -> Iterator[_Rows]:
    before = pieces["count"].cumsum() - pieces["count"]
    for start, stop in pairwise([*group_starts(before // _BATCH_ROWS).tolist(), len(pieces)]):
        batch = pieces.take(slice(start, stop))
        yield batch.load(["offset", "step", "written"]), pieces.series
