"""From pieces to the points that a read asks for, in memory that follows the result."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from tbframe._index import MICROSECONDS, Pieces
from tbframe._kinds import KindInfo
from tbframe._query.steps import StepFilter
from tbframe._query.thinning import candidates, choose, thin
from tbframe._util.arrays import Array, Columns, group_starts, ranks_within, take
from tbframe._util.threads import in_threads

_BATCH_ROWS = 1 << 17


def with_series(pieces: Pieces) -> Pieces:
    """Number the pieces' runs, tags and attempts together, in a ``series`` column."""
    number = np.zeros(len(pieces), np.int64)
    number[group_starts(*_keys(pieces).values())[1:]] = 1
    return pieces.assign(series=number.cumsum())


def read_rows(
    pieces: Pieces, kind: KindInfo, steps: StepFilter | None, max_points: int | None, workers: int
) -> tuple[Columns, Columns]:
    """Return a row for each series with its ``count``, and their points end to end in step order.

    If the pieces have a ``since`` column, points from before that offset are left out.
    """
    pieces, names = with_series(pieces), ["step", MICROSECONDS, *kind.stored]
    starts = group_starts(pieces["series"])
    series = take(_keys(pieces), starts)
    if steps and steps.last:
        order = np.lexsort((pieces["max_step"], pieces["series"]))
        pieces = pieces.take(
            order[np.append(starts[1:], len(order))[: len(starts)] - 1]
        ).last_rows()
    counts = np.bincount(pieces["series"], pieces["count"]).astype(np.int64)
    if (steps and steps.has_gaps) or "since" in pieces:
        columns = _masked(pieces, names, steps or StepFilter(), workers)
        if max_points:
            lengths = np.bincount(columns["series"])
            columns = take(columns, thin(_values(columns, kind), lengths, max_points))
    elif max_points and counts.max(initial=0) > max_points:
        columns = _thinned(pieces, names, counts, max_points, kind, workers)
    else:
        return series | {"count": counts}, _in_step_order(pieces, names, workers)
    return series | {"count": np.bincount(columns["series"], minlength=len(starts))}, columns


def _keys(pieces: Pieces) -> Columns:
    return {name: pieces[name] for name in ("run", "tag", "attempt") if name in pieces}


def _values(columns: Columns, kind: KindInfo) -> Array | None:
    return columns["value"] if kind.is_number else None


def interleaved(pieces: Pieces) -> Array:
    """The series whose pieces overlap in steps, as those of parallel writers do."""
    series = pieces["series"]
    overlap = (pieces["min_step"][1:] < pieces["max_step"][:-1]) & (series[1:] == series[:-1])
    overlapping: Array = series[1:][overlap]
    return overlapping[group_starts(overlapping)]


def _in_step_order(pieces: Pieces, names: Sequence[str], workers: int = 1) -> Columns:
    columns = pieces.load(names, workers)
    if len(mixed := interleaved(pieces)):
        bounds = np.append(0, pieces["count"].cumsum())
        firsts = bounds[pieces["series"].searchsorted(mixed)]
        stops = bounds[pieces["series"].searchsorted(mixed, "right")]
        for span in map(slice, firsts.tolist(), stops.tolist()):
            order = columns["step"][span].argsort(kind="stable")
            for column in columns.values():
                column[span] = column[span][order]
    return columns


def _batches(pieces: Pieces) -> list[Pieces]:
    """Divide the pieces into bounded lots. An interleaved series has to be sorted whole."""
    series, counts = pieces["series"], pieces["count"]
    may_open = ~np.isin(series, interleaved(pieces))
    may_open[group_starts(series)] = True
    places = may_open.nonzero()[0]
    opens = places[group_starts((counts.cumsum() - counts)[places] // _BATCH_ROWS)]
    return [pieces.take(slice(*ends)) for ends in pairwise([0, *opens[1:], len(pieces)])]


def _joined(parts: list[Columns]) -> Columns:
    return {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}


def _masked(pieces: Pieces, names: Sequence[str], steps: StepFilter, workers: int) -> Columns:
    further = ["offset", "since"] if "since" in pieces else []

    def select(batch: Pieces) -> Columns:
        columns = _in_step_order(batch, list(dict.fromkeys([*names, "series", *further])))
        is_new = columns["offset"] >= columns["since"] if further else True
        return take(columns, steps.mask(columns["step"]) & is_new)

    return _joined(in_threads(select, _batches(pieces), workers))


def _thinned(
    pieces: Pieces, names: Sequence[str], totals: Array, n: int, kind: KindInfo, workers: int
) -> Columns:
    counts = pieces["count"]
    rows_before = counts.cumsum() - counts - (totals.cumsum() - totals)[pieces["series"]]

    def arguments(columns: Columns) -> tuple[Array | None, Array, Array, Array, int]:
        series = columns["series"]
        return _values(columns, kind), series, columns["place"], totals[series], n

    def select(batch: Pieces) -> Columns:
        columns = _in_step_order(batch, [*names, "series"])
        sizes = batch["count"]
        columns["place"] = batch["rows_before"].repeat(sizes) + ranks_within(sizes)
        return take(columns, candidates(*arguments(columns)))

    columns = _joined(in_threads(select, _batches(pieces.assign(rows_before=rows_before)), workers))
    return take(columns, choose(*arguments(columns)))
