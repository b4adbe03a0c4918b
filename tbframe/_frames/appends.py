"""Read only what was appended to runs, when nothing else about them has changed."""

from collections.abc import Sequence

import numpy as np

from tbframe._events.collector import Series
from tbframe._frames.catalog import Catalog, take
from tbframe._frames.query import Answer, Query, to_frame
from tbframe._frames.restarts import (
    Restarts,
    first_followers,
    runs_going_backward,
    with_attempts,
)
from tbframe._frames.rows import Rows, in_series_order, read_rows
from tbframe._frames.snapshot import Run, Snapshot
from tbframe._index.manifest import Manifest


def only_gained_rows(old: Run, new: Run, query: Query) -> bool:
    """Whether the query's old rows all stand, and the new ones go after any at the same step."""
    if query.max_points or (query.steps and query.steps.last):
        return False
    if [log.lineage for log in old.logs] != [log.lineage for log in new.logs]:
        return False
    followers = first_followers(new.logs)
    if followers != first_followers(old.logs):
        return False
    for at, (before, after) in enumerate(zip(old.logs, new.logs, strict=True)):
        if before.resume_offset == after.resume_offset:
            continue
        if (
            before.resume_offset > after.resume_offset
            or before.start_markers != after.start_markers
            or followers[at] is not None
        ):
            return False
        follows_another = any(first is not None and first <= at for first in followers)
        if follows_another and _series(after) != _series(before):
            return False
        if any(_series(after) & _series(later) for later in new.logs[at + 1 :]):
            return False
    return True


def appended(
    snapshot: Snapshot, query: Query, pairs: Sequence[tuple[Run, Run]], tags: list[Series]
) -> Answer:
    """The rows that each second run has beyond the first. Call it through ``Snapshot.use``."""
    catalog = Catalog.of([new for _, new in pairs], tags, snapshot.store)
    since = np.array([log.resume_offset for old, _ in pairs for log in old.logs], np.int64)
    ends = np.array([segment.extent.end for segment in catalog.segments], np.int64)
    if query.restarts == "keep":
        catalog = with_attempts(catalog)
    catalog = catalog[ends[catalog.pieces["segment"]] > since[catalog.pieces["file"]]]
    if query.steps:
        catalog = catalog.between(query.steps.low, query.steps.high)
    catalog = in_series_order(catalog)

    # The newest segment may have been merged with older ones, whose rows are known already.
    names = list(dict.fromkeys([*query.stored_columns, "file", "offset"]))
    series, columns = read_rows(catalog, names, query.steps)
    is_new = columns["offset"] >= since[columns["file"]]
    owner = np.arange(len(series["count"])).repeat(series["count"])
    counts = np.bincount(owner[is_new], minlength=len(series["count"]))
    rows = Rows(series | {"count": counts}, take(columns, is_new))
    backward = runs_going_backward(catalog) if query.restarts == "drop" else []
    return Answer(*to_frame(snapshot, query.kind, catalog, rows), Restarts({}, backward))


def _series(log: Manifest) -> set[Series]:
    return set().union(*{id(s.series): s.series for s in log.segments}.values())
