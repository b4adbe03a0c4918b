"""The pieces of many runs as one table, with what the restart rule leaves of each."""

from collections.abc import Iterator, Sequence

import numpy as np

from tbframe._events.classify import PLACEHOLDER
from tbframe._events.collector import Series
from tbframe._index.pieces import Pieces
from tbframe._index.store import Store
from tbframe._runs.restarts import Cut, attempts, may_have_restarted, verdict_of
from tbframe._runs.run import Run, TagMap, written_series
from tbframe._util.arrays import HIGHEST, LOWEST, Array, Columns, group_starts


def pieces_of(
    runs: Sequence[Run], tags: Sequence[Series], store: Store, *, keep_all: bool = False
) -> Pieces:
    """List the pieces of some series, by run and tag, and then in the order of their ``rank``.

    ``run`` and ``tag`` are places in those lists. The restart rule says whether any step of a
    piece ``survives``, which is the ``last_kept``, and ``by`` which of the run's logs it was cut.
    With ``keep_all`` it drops nothing, and there is an ``attempt`` column.
    """
    written, by_map = _as_written(runs, tags)
    pieces = Pieces.of([log for run in runs for log in run.logs], written, store)
    places = {tag_map: place for place, tag_map in enumerate(by_map)}
    map_of_file = np.array([places[o.tag_map] for run in runs for o in run.owners], np.int64)
    table = np.array(list(by_map.values()), np.int64).reshape(len(by_map), len(written))
    run_of_file = np.arange(len(runs)).repeat([len(run.logs) for run in runs])
    pieces = pieces.assign(
        run=run_of_file[pieces["file"]],
        tag=table[map_of_file[pieces["file"]], pieces["written"]],
        rank=pieces["file"] * len(written) + pieces["written"],
    )
    if pieces["tag"].min(initial=0) < 0:
        pieces = pieces.take(pieces["tag"] >= 0)
    series = pieces["run"] * len(tags) + pieces["tag"]
    if (series[1:] < series[:-1]).any():
        pieces = pieces.take(series.argsort(kind="stable"))
    if keep_all:
        pieces = pieces.assign(attempt=_attempts(pieces, runs))
        pieces = pieces.take(np.lexsort([pieces["attempt"], pieces["tag"], pieces["run"]]))
    is_placeholder, renamed = np.zeros(len(written), bool), written[: len(written) - len(tags)]
    is_placeholder[: len(renamed)] = [kind == PLACEHOLDER for kind, _ in renamed]
    pieces = pieces.assign(is_placeholder=is_placeholder[pieces["written"]])
    if not keep_all and is_placeholder.any():
        pieces = _last_placeholders(pieces)
    return pieces.assign(**cutoffs(pieces, [] if keep_all else runs, store))


def cutoffs(pieces: Pieces, runs: Sequence[Run], store: Store) -> Columns:
    """The restart rule's columns, as the files of ``runs`` have it."""
    restarted, uncut = list(_restarted(pieces, runs)), Cut(HIGHEST + 1, -1)
    # Columns that nothing changes need no memory.
    columns = (np.broadcast_to(each, len(pieces)) for each in (True, np.int64(HIGHEST), -1))
    survives, last_kept, by = map(np.array, columns) if restarted else columns
    for run, span in restarted:
        if cuts := verdict_of(run, store).cuts:
            keys = (pieces[name][span].tolist() for name in ("file", "written", "section"))
            found = [
                cuts.get((pieces.files[file].scan_id, pieces.series[written], section), uncut)
                for file, written, section in zip(*keys, strict=True)
            ]
            survives[span] = [cut.step > LOWEST for cut in found]
            last_kept[span] = [max(LOWEST, cut.step - 1) for cut in found]
            by[span] = [cut.by for cut in found]
    return {"survives": survives, "last_kept": last_kept, "by": by}


def superseded(pieces: Pieces) -> Pieces:
    """The rows that restarts superseded, but for placeholders, which go silently."""
    cut = pieces.take((pieces["last_kept"] < HIGHEST) & ~pieces["is_placeholder"])
    return cut.between(cut["last_kept"] + cut["survives"], HIGHEST)


def surviving(pieces: Pieces) -> Pieces:
    """Trim away the rows that restarts superseded."""
    if (pieces["last_kept"] == HIGHEST).all():
        return pieces
    left = pieces.take(pieces["survives"])
    return left.between(LOWEST, left["last_kept"])


def runs_going_backward(pieces: Pieces) -> list[int]:
    """The runs in which the surviving steps of a series go backward within a file."""

    def among(left: Pieces) -> list[int]:
        backward = left.go_backward()
        same = (left["rank"][1:] == left["rank"][:-1]) & (left["tag"][1:] == left["tag"][:-1])
        backward[1:] |= same & (left["min_step"][1:] < left["max_step"][:-1])
        return sorted(set(left["run"][backward].tolist()))

    if (pieces["last_kept"] == HIGHEST).all():
        return among(pieces)
    # Trimming costs reads, so it waits until the bounds alone raise a suspicion.
    left = pieces.take(pieces["survives"] & (pieces["min_step"] <= pieces["last_kept"]))
    capped = left.assign(max_step=np.minimum(left["max_step"], left["last_kept"]))
    return among(capped) and among(surviving(left))


def rows_per_run(pieces: Pieces, runs: Sequence[Run]) -> Array:
    return np.bincount(pieces["run"], pieces["count"], len(runs)).astype(np.int64)


def _as_written(
    runs: Sequence[Run], tags: Sequence[Series]
) -> tuple[list[Series], dict[TagMap, Array]]:
    """The series to ask the index for, and by tag map their places in ``tags``, or < 0."""
    changes = {tag_map: tag_map.changes(each) for tag_map, each in written_series(runs).items()}
    numbers = dict(zip(tags, range(len(tags)), strict=True))
    others = {old for each in changes.values() for old, new in each.items() if new in numbers}
    # First, so that a placeholder comes before the values that its file logs at its step.
    written = [*sorted(others.difference(numbers)), *tags]
    first = len(written) - len(tags)
    places = numbers | {each: at - first for at, each in enumerate(written[:first])}
    by_map = {}
    for tag_map, changed in changes.items():
        by_map[tag_map] = row = np.arange(-first, len(tags))
        for old in changed.keys() & places.keys():
            row[first + places[old]] = numbers.get(changed[old], -1)
    return written, by_map


def _last_placeholders(pieces: Pieces) -> Pieces:
    """Leave one placeholder in each section. Which of those stays is the restart rule's to say."""
    is_last = np.zeros(len(pieces), bool)
    is_last[group_starts(pieces["rank"], pieces["section"]) - 1] = True
    pieces = pieces.take(is_last | ~pieces["is_placeholder"])
    return pieces.last_rows(pieces["is_placeholder"])


def _attempts(pieces: Pieces, runs: Sequence[Run]) -> Array:
    attempt = np.zeros(len(pieces), np.int64)
    for run, span in _restarted(pieces, runs):
        by_file = dict(zip([log.scan_id for log in run.logs], attempts(run), strict=True))
        places = zip(pieces["file"][span].tolist(), pieces["section"][span].tolist(), strict=True)
        attempt[span] = [by_file[pieces.files[file].scan_id][section] for file, section in places]
    return attempt


def _restarted(pieces: Pieces, runs: Sequence[Run]) -> Iterator[tuple[Run, slice]]:
    """Yield each run that may have restarted, with its range of pieces."""
    bounds = pieces["run"].searchsorted(np.arange(len(runs) + 1)).tolist()
    for at, run in enumerate(runs):
        if may_have_restarted(run):
            yield run, slice(bounds[at], bounds[at + 1])
