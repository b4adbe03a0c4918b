"""Decide from the index which values of a run go into a copy, and under which tags and steps."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from tbframe._copy.editor import Editor, Outlet, plain
from tbframe._copy.records import Records, Rows, Sieve, Stretches, in_batches
from tbframe._copy.selection import Selection
from tbframe._events import HPARAMS, HPARAMS_TAG, MARKED_EVENTS, START, Mark, Series
from tbframe._index import Pieces, Store
from tbframe._kinds import KINDS
from tbframe._lineage import Run
from tbframe._query import GRAPH, META_GRAPH, graph_marks, read_rows
from tbframe._util.arrays import Array, Columns, group_starts, take

_VERSION, _RUN_METADATA = map(MARKED_EVENTS.index, ("file_version", "tagged_run_metadata"))
_TEXT_SUFFIX = "/text_summary"


class Chooser:
    """Chooses the records of one run.

    ``pieces`` are those of the selection's series, and ``hparams`` of its hyperparameters. Their
    ``file`` is a row of the lineage, of which the run's first is ``first_row``.
    """

    def __init__(
        self,
        run: Run,
        first_row: int,
        pieces: Pieces,
        hparams: Pieces,
        selection: Selection,
        store: Store,
    ) -> None:
        self._run, self._first_row, self._selection, self._store = run, first_row, selection, store
        self._outlets: dict[Outlet, int] = {}
        self._pieces = self._with_outlets(pieces, selection.series)
        self._pieces_by_log = self._by_log(self._pieces)
        self._hparams_by_log = self._by_log(self._with_outlets(hparams, selection.hparams))
        for at in [] if selection.keeps_all else _restated(run):
            self._hparams_by_log.pop(at, None)
        self._thinned = self._thin()
        #: Whether a curve would double back if the files were joined as they are.
        self.needs_sorting = not selection.keeps_all and self._doubles_back()
        self._graphs = {
            (at, mark.offset)
            for what in (GRAPH, META_GRAPH)
            for at, mark in graph_marks(run, what, selection.keeps_all)
        }
        self._listed = list(self._outlets)
        self._contested = self._contested_tags()

    def records(self, at: int) -> Records | Stretches:
        """What to take from the run's log at a place. Its version record is written apart."""
        log = self._run.logs[at]
        cuts = [damage[:2] for damage in log.damage if damage.offset < log.resume_offset]
        cuts += [mark[:2] for mark in log.marks() if not self._keeps(at, mark)]
        editor = Editor(log, self._selection.new_metrics, self._contested)
        is_changed = any(map(editor.changes, self._outlets_of(at)))
        if self._is_whole(at) and not is_changed and not self.needs_sorting:
            cuts.sort()
            starts = [0, *(offset + size for offset, size in cuts)]
            ends = [*(offset for offset, _ in cuts), log.resume_offset]
            return Stretches(log, list(zip(starts, ends, strict=True)))
        sieve = Sieve(editor, self._listed, partial(self._kept_rows, at), self._store)
        return sieve.records({offset for offset, _ in cuts}, self.needs_sorting)

    def is_empty(self) -> bool:
        """Whether no summary or graph of the run is selected. Hyperparameters do not count."""
        steps = self._selection.query.steps
        if len(self._pieces) and not (steps and steps.has_gaps):
            return False
        for at, log in enumerate(self._run.logs):
            graphs = (mark for mark in log.marks() if (at, mark.offset) in self._graphs)
            if any(self._selected_rows(at)) or any(self._keeps(at, mark) for mark in graphs):
                return False
        return True

    def _with_outlets(self, pieces: Pieces, shown: Sequence[Series]) -> Pieces:
        """Give each piece the number of its ``outlet``."""
        shifts = pieces["shift"].tolist() if "shift" in pieces else [0] * len(pieces)
        keys = list(zip(pieces["written"].tolist(), pieces["tag"].tolist(), shifts, strict=True))
        numbers = dict.fromkeys(keys, 0)
        for written, tag, shift in numbers:
            series = plain(pieces.series[written])
            outlet = Outlet(series, self._new_tag(series, shown[tag][1]), shift)
            numbers[written, tag, shift] = self._outlets.setdefault(outlet, len(self._outlets))
        return pieces.assign(outlet=np.array([numbers[key] for key in keys], np.int32))

    def _new_tag(self, written: Series, shown: str) -> str:
        kind, tag = written
        if kind == HPARAMS:
            return tag
        suffix = _TEXT_SUFFIX if kind == "text" and tag.endswith(_TEXT_SUFFIX) else ""
        return self._selection.new_tags[shown] + suffix

    def _by_log(self, pieces: Pieces) -> dict[int, Pieces]:
        """Each log's pieces, by its place in the run."""
        order = pieces["file"].argsort(kind="stable")
        groups = np.split(order, group_starts(pieces["file"][order]))[1:]
        return {int(pieces["file"][own[0]]) - self._first_row: pieces.take(own) for own in groups}

    def _pieces_of(self, at: int) -> list[Pieces]:
        return [each[at] for each in (self._hparams_by_log, self._pieces_by_log) if at in each]

    def _outlets_of(self, at: int) -> list[Outlet]:
        numbers = {n for pieces in self._pieces_of(at) for n in pieces["outlet"].tolist()}
        return [self._listed[number] for number in numbers]

    def _kept_rows(self, at: int) -> Iterator[Rows]:
        if at in self._hparams_by_log:
            yield from map(_rows_of, in_batches(self._hparams_by_log[at]))
        yield from self._selected_rows(at)

    def _selected_rows(self, at: int) -> Iterator[Rows]:
        if at not in self._pieces_by_log:
            return
        steps = self._selection.query.steps
        if self._thinned is not None:
            yield from _grouped(self._thinned, self._thinned["file"] == self._first_row + at)
        elif steps and steps.has_gaps:
            for batch in in_batches(self._pieces_by_log[at]):
                rows = batch.load(["offset", "step", "outlet"])
                yield from _grouped(rows, steps.mask(rows["step"]))
        else:
            yield from map(_rows_of, in_batches(self._pieces_by_log[at]))

    def _is_whole(self, at: int) -> bool:
        steps = self._selection.query.steps
        is_thinned = self._thinned is not None or bool(steps and steps.has_gaps)
        count = sum(int(pieces["count"].sum()) for pieces in self._pieces_of(at))
        return count == self._run.logs[at].rows and not is_thinned

    def _thin(self) -> Columns | None:
        """The rows that ``steps="last"`` or ``max_points`` leave, which depend on all files."""
        query, pieces = self._selection.query, self._pieces
        if not len(pieces) or not (query.max_points or (query.steps and query.steps.last)):
            return None
        kinds = [kind for kind, _ in self._selection.series]
        is_number = np.array([kind == "scalars" for kind in kinds])[pieces["tag"]]
        pieces = pieces.assign(piece=np.arange(len(pieces), dtype=np.int32))
        names, parts = ("piece", "offset"), []
        for chosen, numbers in ((is_number, True), (~is_number, False)):
            if chosen.any():
                stored = (*names, "value") if numbers else names
                kind = replace(KINDS["scalars"], stored=stored, is_number=numbers)
                parts.append(read_rows(pieces.take(chosen), kind, query.steps, query.max_points, 1))
        rows = {n: np.concatenate([part[n] for _, part in parts]) for n in (*names, "step")}
        piece = rows.pop("piece")
        return rows | {name: pieces[name][piece] for name in ("file", "outlet")}

    def _doubles_back(self) -> bool:
        pieces, numbers = self._pieces, dict[Series, int]()
        new = [
            numbers.setdefault((kind, tag.removesuffix(_TEXT_SUFFIX)), len(numbers))
            for (kind, _), tag, _ in self._outlets
        ]
        series = np.array(new, np.int64)[pieces["outlet"]]
        order = np.lexsort((pieces["file"], series))
        series, lows, highs = series[order], pieces["min_step"][order], pieces["max_step"][order]
        overlap = (series[1:] == series[:-1]) & (lows[1:] < highs[:-1])
        return bool(overlap.any() or pieces.go_backward().any())

    def _keeps(self, at: int, mark: Mark) -> bool:
        selection, steps = self._selection, self._selection.query.steps
        if mark.what in (START, _VERSION):
            return selection.keeps_all and (mark.what == START or mark.offset > 0)
        is_current = mark.what == _RUN_METADATA or (at, mark.offset) in self._graphs
        in_range = not steps or bool(steps.mask(np.array([mark.step]))[0])
        return selection.has_graph_events and is_current and in_range

    def _contested_tags(self) -> set[str]:
        plugins: dict[str, set[str]] = {}
        for at, log in enumerate(self._run.logs):
            named = log.plugins()
            for (_, written), tag, _ in self._outlets_of(at):
                if written in named:
                    plugins.setdefault(tag, set()).add(named[written])
        return {tag for tag, names in plugins.items() if len(names) > 1}


def _restated(run: Run) -> list[int]:
    """The rows whose hyperparameters make way for another's. In one file, the two would mix."""
    stating = [at for at, log in enumerate(run.logs) if (HPARAMS, HPARAMS_TAG) in log.series()]
    rows = run.rows
    stating.sort(key=lambda at: (rows[at].role != "evaluation", rows[at].tag_map.is_main))
    return stating[:-1]


def _rows_of(pieces: Pieces) -> Rows:
    columns = pieces.load(["offset", "step"])
    return Rows(columns["offset"], columns["step"], pieces["outlet"], pieces["count"])


def _grouped(columns: Columns, chosen: Array) -> Iterator[Rows]:
    """Some rows, if there are any."""
    rows = take(columns, chosen)
    if len(steps := rows["step"]):
        starts = group_starts(rows["outlet"], np.append(0, np.cumsum(steps[1:] < steps[:-1])))
        counts = np.diff(starts, append=len(steps))
        yield Rows(rows["offset"], steps, rows["outlet"][starts], counts)
