"""The pieces of many runs as one table, with the lineage's edits carried out."""

from collections.abc import Sequence

import numpy as np

from tbframe._events import PLACEHOLDER, Series
from tbframe._index import Pieces, Store
from tbframe._lineage.table import Edit, Fate, Lineage
from tbframe._util.arrays import Array, group_starts, ranges


def pieces_of(lineage: Lineage, tags: Sequence[Series], store: Store) -> Pieces:
    """List the pieces of some series, by run and tag, and then in the order of their ``rank``.

    ``run`` and ``tag`` are places in the lineage and in ``tags``, and ``file`` is a row of the
    lineage. ``fate`` says whether a piece is kept. Where every row is, there is an ``attempt``.
    """
    numbers = dict(zip(tags, range(len(tags)), strict=True))
    written, by_map = _as_written(lineage, numbers)
    pieces = Pieces.of(lineage.logs, written, store)
    rows = pieces["file"]
    pieces = pieces.assign(
        run=lineage.run[rows],
        tag=by_map[lineage.tag_map[rows], pieces["written"]],
        rank=rows * len(written) + pieces["written"],
        # A column that nothing changes needs no memory.
        fate=np.broadcast_to(np.int8(Fate.KEPT), len(pieces)),
    )
    if len(lineage.edited):
        pieces = _edited(pieces, lineage, numbers)
    if pieces["tag"].min(initial=0) < 0:
        pieces = pieces.take(pieces["tag"] >= 0)
    series = pieces["run"] * len(tags) + pieces["tag"]
    if (series[1:] < series[:-1]).any():
        pieces = pieces.take(series.argsort(kind="stable"))
    if lineage.keeps_all:
        pieces = pieces.assign(attempt=_attempts(pieces, lineage))
        pieces = pieces.take(np.lexsort([pieces["attempt"], pieces["tag"], pieces["run"]]))
    return pieces


def kept(pieces: Pieces) -> Pieces:
    return pieces.take(pieces["fate"] == Fate.KEPT) if pieces["fate"].any() else pieces


def runs_going_backward(pieces: Pieces) -> list[int]:
    """The runs in which the kept steps of a series go backward within a file."""
    left = kept(pieces)
    backward = left.go_backward()
    same = (left["rank"][1:] == left["rank"][:-1]) & (left["tag"][1:] == left["tag"][:-1])
    backward[1:] |= same & (left["min_step"][1:] < left["max_step"][:-1])
    return sorted(set(left["run"][backward].tolist()))


def _as_written(lineage: Lineage, numbers: dict[Series, int]) -> tuple[list[Series], Array]:
    """The series to ask the index for, and for each tag map their numbers as shown, or < 0."""
    changes = {at: lineage.tag_maps[at].changes(each) for at, each in lineage.written.items()}
    others = {old for each in changes.values() for old, new in each.items() if new in numbers}
    if not lineage.keeps_all:
        others = {each for each in others if each[0] != PLACEHOLDER}
    others.update(old for new, each in lineage.numbered.items() if new in numbers for old in each)
    # First, so that a placeholder comes before the values that its file logs at its step.
    written = [*sorted(others.difference(numbers)), *numbers]
    first = len(written) - len(numbers)
    places = numbers | {each: at - first for at, each in enumerate(written[:first])}
    by_map = np.tile(np.arange(-first, len(numbers)), (len(lineage.tag_maps), 1))
    for tag_map, changed in changes.items():
        for old in changed.keys() & places.keys():
            by_map[tag_map, first + places[old]] = numbers.get(changed[old], -1)
    return written, by_map


def _edited(pieces: Pieces, lineage: Lineage, numbers: dict[Series, int]) -> Pieces:
    """Give each piece that has edits a line for each of them, cut to its steps."""
    places = dict(zip(pieces.series, range(len(pieces.series)), strict=True))
    # The first edit changes nothing.
    edits, tags = [Edit(("", ""), 0)], [0]
    spans: dict[tuple[int, int], list[int]] = {}
    for row in lineage.edited.tolist():
        tag_map = lineage.tag_maps[lineage.tag_map[row]]
        for edit in lineage.edits[row]:
            if edit.series in places:
                rank = row * len(places) + places[edit.series]
                own = spans.setdefault((rank, edit.section), [])
                if edit.fate != Fate.ABSENT:
                    own.append(len(edits))
                    edits.append(edit)
                    tags.append(numbers.get(tag_map(edit.series, edit.number), -1))
    touched = np.flatnonzero(np.isin(pieces["rank"], [rank for rank, _ in spans]))
    if not len(touched):
        return pieces
    keys = zip(pieces["rank"][touched].tolist(), pieces["section"][touched].tolist(), strict=True)
    found = [spans.get(key, [0]) for key in keys]
    counts = np.ones(len(pieces), np.int64)
    counts[touched] = list(map(len, found))
    which = np.zeros(counts.sum(), np.int64)
    firsts = (counts.cumsum() - counts)[touched]
    lines = ranges(firsts, counts[touched])
    which[lines] = [edit for own in found for edit in own]

    def column(name: str) -> Array:
        return np.asarray(np.array([getattr(edit, name) for edit in edits])[pieces["edit"]])

    pieces = pieces.take(np.arange(len(pieces)).repeat(counts))
    pieces = pieces.assign(edit=which, tag=np.where(which, np.array(tags)[which], pieces["tag"]))
    pieces = pieces.take(pieces["tag"] >= 0)
    pieces = pieces.between(column("low"), column("high"))
    if any(edit.rows != "all" for edit in edits):
        pieces = _parted_at_last_row(pieces, column("rows"))
    pieces = pieces.assign(fate=column("fate").astype(np.int8))
    return pieces.shifted(column("shift")) if any(edit.shift for edit in edits) else pieces


def _parted_at_last_row(pieces: Pieces, rows: Array) -> Pieces:
    """Carry out the edits that take the last row of a series, or leave it."""
    order = np.lexsort((pieces["max_step"], pieces["edit"]))
    is_last = np.zeros(len(pieces), bool)
    is_last[order[group_starts(pieces["edit"][order]) - 1]] = True
    pieces = pieces.last_rows(is_last & (rows == "the last"))
    pieces = pieces.assign(count=pieces["count"] - (is_last & (rows == "all but the last")))
    return pieces.take((is_last | (rows != "the last")) & (pieces["count"] > 0))


def _attempts(pieces: Pieces, lineage: Lineage) -> Array:
    attempt = np.zeros(len(pieces), np.int64)
    later = np.flatnonzero(lineage.attempts.astype(bool)[pieces["file"]])
    found = zip(lineage.attempts[pieces["file"][later]], pieces["section"][later], strict=True)
    attempt[later] = [attempts[section] for attempts, section in found]
    return attempt
