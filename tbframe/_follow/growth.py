"""What a query gains and loses when a run's files only grow, at a cost in proportion to that.

The index keeps every row, so the newer state of a run also tells the older one: its rows are
those before each file's old end, under the restart rule as it applied then.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from tbframe._events.collector import Series
from tbframe._query.problems import Problem
from tbframe._query.query import Query, to_frame
from tbframe._query.rows import Rows, in_series_order
from tbframe._runs.catalog import Catalog
from tbframe._runs.gather import gather
from tbframe._runs.restarts import Restarts, attempts, ceilings, runs_going_backward, with_attempts
from tbframe._runs.snapshot import Run, Snapshot
from tbframe._util.arrays import HIGHEST, LOWEST, Array, Columns, group_starts, take


class Growth(NamedTuple):
    added: pd.DataFrame
    rewound: pd.DataFrame
    problems: list[Problem]
    restarts: Restarts


def only_grew(old: Run, new: Run, query: Query) -> bool:
    """Whether ``growth`` applies: the old rows are all there, in their order and their attempts."""
    if query.max_points or (query.steps and query.steps.last):
        return False
    places = {log.lineage: at for at, log in enumerate(new.logs)}
    pairs = [(at, places.get(log.lineage, -1)) for at, log in enumerate(old.logs) if log.rows]
    previous = -1
    for before, after in pairs:
        if after <= previous or old.logs[before].resume_offset > new.logs[after].resume_offset:
            return False
        previous = after
    if query.restarts == "drop":
        return True
    then, now = attempts(old.logs), attempts(new.logs)
    return all(np.array_equal(then[was], now[at][: len(then[was])]) for was, at in pairs)


def growth(
    snapshot: Snapshot, query: Query, pairs: Sequence[tuple[Run, Run]], tags: list[Series]
) -> Growth:
    """How each second run differs from the first. Call it through ``Snapshot.use``."""
    catalog = _then_and_now(snapshot, query, pairs, tags)
    pieces = catalog.pieces
    lower, upper = np.sort([pieces["old_ceiling"], pieces["ceiling"]], axis=0)
    moved = (lower != upper) & (pieces["max_step"] > lower) & (pieces["min_step"] <= upper)
    needed = pieces["has_new"] | moved | (pieces["survived"] != pieces["survives"])
    rows = _load(catalog[needed], query)

    # A row that does not simply go last at its step may take the others there back with it.
    last_file = np.zeros(pieces["line"].max(initial=0) + 1, np.int64)
    np.maximum.at(last_file, pieces["line"], pieces["file"] * pieces["survived"])
    contested = (rows["was"] != rows["is"]) & (
        ~rows["new"] | (rows["file"] < last_file[rows["line"]])
    )
    if contested.any():
        points = rows["line"][contested], rows["step"][contested]
        nearby = _spans_any(pieces["line"], pieces["min_step"], pieces["max_step"], *points)
        if (nearby & ~needed).any():
            rows = _load(catalog[needed | nearby], query)

    lost = np.bincount(rows["run"][~rows["is"] & (rows["was"] | rows["new"])])
    dropped = {catalog.runs[at].name: int(lost[at]) for at in lost.nonzero()[0].tolist()}
    backward = _going_backward(catalog) if query.restarts == "drop" else []
    (added, problems), (rewound, _) = (
        to_frame(snapshot, query.kind, catalog, each) for each in _added_and_rewound(rows)
    )
    return Growth(added, rewound, problems, Restarts(dropped, backward))


def _then_and_now(
    snapshot: Snapshot, query: Query, pairs: Sequence[tuple[Run, Run]], tags: list[Series]
) -> Catalog:
    """The newer runs' pieces, with what the restart rule leaves of each and what it left before.

    ``since`` is the old end of a piece's file, and ``line`` numbers its (run, tag).
    """
    old, new = (Catalog.of(runs, tags, snapshot.store) for runs in zip(*pairs, strict=True))
    (old_ceiling, survived), (ceiling, survives) = (
        ceilings(each)
        if query.restarts == "drop"
        else (np.full(len(each), HIGHEST), np.ones(len(each), bool))
        for each in (old, new)
    )
    old_places = {key: at for at, key in enumerate(_file_keys(old))}
    old_file = np.array([old_places.get(key, -1) for key in _file_keys(new)], np.int64)
    since = np.array([*(log.resume_offset for log in old.files), 0], np.int64)[old_file]
    stretches = 1 + max(log.start_markers for log in [*old.files, *new.files])

    # The rule treats alike all rows of one file, tag and stretch, however they fall into segments.
    def keys(files: Array, pieces: Columns) -> Array:
        return np.asarray((files * len(tags) + pieces["tag"]) * stretches + pieces["stretch"])

    pieces = new.pieces
    known, firsts = np.unique(keys(old.pieces["file"], old.pieces), return_index=True)
    twin = np.append(firsts, -1)[
        pd.Index(known).get_indexer(keys(old_file[pieces["file"]], pieces))
    ]
    ends = np.array([segment.extent.end for segment in new.segments], np.int64)
    return (with_attempts(new) if query.restarts == "keep" else new).with_columns(
        line=pieces["run"] * len(tags) + pieces["tag"],
        since=since[pieces["file"]],
        has_new=ends[pieces["segment"]] > since[pieces["file"]],
        ceiling=ceiling,
        survives=survives,
        old_ceiling=np.append(old_ceiling, LOWEST)[twin],
        survived=np.append(survived, False)[twin],
    )


def _file_keys(catalog: Catalog) -> list[tuple[str, int]]:
    return [(run.name, log.lineage) for run in catalog.runs for log in run.logs]


def _load(catalog: Catalog, query: Query) -> Columns:
    """Load rows, with whether each is ``new`` in its file, ``was`` in the frame, and ``is`` now."""
    if query.steps:
        catalog = catalog.between(query.steps.low, query.steps.high)
    of_pieces = ["run", "tag", "file", "line", *catalog.pieces.keys() & {"attempt"}]
    rule = ["since", "ceiling", "survives", "old_ceiling", "survived"]
    rows = gather(
        catalog, list(dict.fromkeys([*query.stored_columns, "offset", *of_pieces, *rule]))
    )
    rows["new"] = rows["offset"] >= rows.pop("since")
    rows["was"] = ~rows["new"] & rows.pop("survived") & (rows["step"] <= rows.pop("old_ceiling"))
    rows["is"] = rows.pop("survives") & (rows["step"] <= rows.pop("ceiling"))
    return take(rows, query.steps.mask(rows["step"])) if query.steps else rows


def _spans_any(line: Array, low: Array, high: Array, point_line: Array, point_step: Array) -> Array:
    """Which ranges of steps hold one of the points. Steps are ranked, to share a key with lines."""
    steps, rank = np.unique(point_step, return_inverse=True)
    keys, base = np.sort(point_line * len(steps) + rank), line * len(steps)
    first, stop = base + steps.searchsorted(low), base + steps.searchsorted(high, "right")
    return np.asarray(keys.searchsorted(first) < keys.searchsorted(stop))


def _added_and_rewound(rows: Columns) -> tuple[Rows, Rows]:
    """A step is rewound whole if it loses a row, or gains one ahead of a row that it keeps."""
    order = np.lexsort((rows["step"], rows["line"]))
    order = order[(rows["was"] | rows["is"])[order]]
    was, is_now = rows["was"][order], rows["is"][order]
    starts = group_starts(rows["line"][order], rows["step"][order])
    follows_gain = np.append(False, ~was)[:-1]
    follows_gain[starts] = False
    upset = np.logical_or.reduceat(was & (follows_gain | ~is_now), starts)
    upset = upset.repeat(np.diff(starts, append=len(order)))

    def chosen(mask: Array) -> Rows:
        columns = take(rows, order[mask])
        series = {name: columns[name] for name in ("run", "tag", "attempt") if name in columns}
        return Rows(series | {"count": np.ones_like(columns["run"])}, columns)

    return chosen(is_now & (upset | ~was)), chosen(was & upset)


def _going_backward(catalog: Catalog) -> list[str]:
    """Trimming pieces costs reads, so it waits until their ceilings alone raise a suspicion."""
    pieces = catalog.pieces
    left = in_series_order(catalog[pieces["survives"] & (pieces["min_step"] <= pieces["ceiling"])])
    ceiling = left.pieces["ceiling"]
    capped = left.with_columns(max_step=np.minimum(left.pieces["max_step"], ceiling))
    return runs_going_backward(capped) and runs_going_backward(left.between(LOWEST, ceiling))
