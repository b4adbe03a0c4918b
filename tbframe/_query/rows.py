"""From pieces to the rows that a read asks for, in memory that follows the result."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tbframe._query.steps import StepFilter
from tbframe._query.thinning import candidates, choose, thin
from tbframe._runs.catalog import Catalog
from tbframe._runs.gather import gather
from tbframe._runs.restarts import Restarts, drop_superseded, runs_going_backward, with_attempts
from tbframe._util.arrays import Array, Columns, group_starts, ranks_within, take
from tbframe._util.threads import in_threads

_BATCH_ROWS = 1 << 17


class Rows(NamedTuple):
    """Series laid end to end, each in step order."""

    #: A row for each series: ``run``, ``tag``, maybe ``attempt``, and its ``count`` of rows.
    series: Columns
    columns: Columns


def surviving(
    catalog: Catalog, restarts: str, steps: StepFilter | None
) -> tuple[Catalog, Restarts]:
    """Apply the restart rule and the bounds of ``steps``, and put the pieces in series order."""

    def bounded(pieces: Catalog) -> Catalog:
        return pieces.between(steps.low, steps.high) if steps and not steps.last else pieces

    if restarts == "keep":
        return in_series_order(bounded(with_attempts(catalog))), Restarts({}, [])
    left = in_series_order(drop_superseded(catalog))
    # Judged before the bounds, which would make it depend on where segments happen to end.
    backward = runs_going_backward(left)
    wanted = bounded(left)
    dropped = {}
    if left.rows_per_run().sum() < catalog.rows_per_run().sum():
        lost = bounded(catalog).rows_per_run() - wanted.rows_per_run()
        dropped = {catalog.runs[at].name: int(lost[at]) for at in lost.nonzero()[0].tolist()}
    return wanted if wanted is left else in_series_order(wanted), Restarts(dropped, backward)


def in_series_order(catalog: Catalog) -> Catalog:
    """Sort the pieces by series, and number the series in a ``series`` column."""
    catalog = catalog[np.lexsort(_keys(catalog)[::-1])]
    number = np.zeros(len(catalog), np.int64)
    number[group_starts(*_keys(catalog))[1:]] = 1
    return catalog.with_columns(series=number.cumsum())


def read_rows(
    catalog: Catalog,
    names: Sequence[str],
    steps: StepFilter | None = None,
    max_points: int | None = None,
    workers: int = 1,
) -> Rows:
    """Load columns, ``step`` among them, from pieces in series order."""
    starts = group_starts(catalog.pieces["series"])
    series = {
        n: catalog.pieces[n][starts] for n in ("run", "tag", "attempt") if n in catalog.pieces
    }
    if steps and steps.last:
        catalog = _last_rows(catalog, starts)
    counts = np.bincount(catalog.pieces["series"], catalog.pieces["count"]).astype(np.int64)
    has_values = bool(catalog.tags) and catalog.tags[0][0] == "scalars"
    if steps and steps.has_gaps:
        columns = _masked(catalog, names, steps, workers)
        if max_points:
            lengths = np.bincount(columns["series"])
            columns = take(columns, thin(_values(columns, has_values), lengths, max_points))
    elif max_points and counts.max(initial=0) > max_points:
        columns = _thinned(catalog, names, counts, max_points, has_values, workers)
    else:
        return Rows(series | {"count": counts}, _in_step_order(catalog, names, workers))
    counts = np.bincount(columns["series"], minlength=len(starts))
    return Rows(series | {"count": counts}, {name: columns[name] for name in names})


def _keys(catalog: Catalog) -> list[Array]:
    return [catalog.pieces[name] for name in ("run", "tag", "attempt") if name in catalog.pieces]


def _values(columns: Columns, has_values: bool) -> Array | None:
    return columns["value"] if has_values else None


def _last_rows(catalog: Catalog, starts: Array) -> Catalog:
    order = np.lexsort((catalog.pieces["max_step"], catalog.pieces["series"]))
    last = catalog[order[np.append(starts[1:], len(order))[: len(starts)] - 1]]
    start, count = last.pieces["start"], last.pieces["count"]
    return last.with_columns(start=start + count - 1, count=np.ones_like(count))


def _interleaved(catalog: Catalog) -> Array:
    """The series whose pieces overlap in steps, as those of parallel writers do."""
    pieces = catalog.pieces
    series = pieces["series"]
    overlap = (pieces["min_step"][1:] < pieces["max_step"][:-1]) & (series[1:] == series[:-1])
    overlapping: Array = series[1:][overlap]
    return overlapping[group_starts(overlapping)]


def _in_step_order(catalog: Catalog, names: Sequence[str], workers: int = 1) -> Columns:
    columns = gather(catalog, names, workers)
    if len(interleaved := _interleaved(catalog)):
        bounds = np.append(0, catalog.pieces["count"].cumsum())
        firsts = bounds[catalog.pieces["series"].searchsorted(interleaved)]
        stops = bounds[catalog.pieces["series"].searchsorted(interleaved, "right")]
        for span in map(slice, firsts.tolist(), stops.tolist()):
            order = columns["step"][span].argsort(kind="stable")
            for column in columns.values():
                column[span] = column[span][order]
    return columns


def _batches(catalog: Catalog) -> list[Catalog]:
    """Divide the pieces into bounded lots. An interleaved series has to be sorted whole."""
    series, counts = catalog.pieces["series"], catalog.pieces["count"]
    may_open = ~np.isin(series, _interleaved(catalog))
    may_open[group_starts(series)] = True
    places = may_open.nonzero()[0]
    opens = places[group_starts((counts.cumsum() - counts)[places] // _BATCH_ROWS)]
    return [catalog[start:stop] for start, stop in pairwise([0, *opens[1:], len(catalog)])]


def _joined(parts: list[Columns]) -> Columns:
    return {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}


def _masked(catalog: Catalog, names: Sequence[str], steps: StepFilter, workers: int) -> Columns:
    def select(batch: Catalog) -> Columns:
        columns = _in_step_order(batch, [*names, "series"])
        return take(columns, steps.mask(columns["step"]))

    return _joined(in_threads(select, _batches(catalog), workers))


def _thinned(
    catalog: Catalog, names: Sequence[str], totals: Array, n: int, has_values: bool, workers: int
) -> Columns:
    counts = catalog.pieces["count"]
    rows_before = counts.cumsum() - counts - (totals.cumsum() - totals)[catalog.pieces["series"]]

    def arguments(columns: Columns) -> tuple[Array | None, Array, Array, Array, int]:
        series = columns["series"]
        return _values(columns, has_values), series, columns["rank"], totals[series], n

    def select(batch: Catalog) -> Columns:
        columns = _in_step_order(batch, [*names, "series"])
        sizes = batch.pieces["count"]
        columns["rank"] = batch.pieces["rows_before"].repeat(sizes) + ranks_within(sizes)
        return take(columns, candidates(*arguments(columns)))

    batches = _batches(catalog.with_columns(rows_before=rows_before))
    columns = _joined(in_threads(select, batches, workers))
    return take(columns, choose(*arguments(columns)))
