"""The restart rule: drop rows only on evidence that the writer started again."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from tbframe._index.manifest import Manifest
from tbframe._index.segment import NEVER
from tbframe._runs.catalog import Catalog
from tbframe._runs.snapshot import Run
from tbframe._util.arrays import HIGHEST, LOWEST, Array
from tbframe._util.messages import plural, some
from tbframe.errors import RestartWarning


class Restarts(NamedTuple):
    """What a read has to tell the user."""

    #: The number of values dropped from each run that lost any.
    dropped: dict[str, int]
    #: The runs that keep steps which go backward within a file.
    backward: list[str]

    def warning(self) -> RestartWarning | None:
        parts = []
        if self.dropped:
            parts.append(
                f"Dropped {plural(sum(self.dropped.values()), 'value')} that a restart superseded, "
                f"in {plural(len(self.dropped), 'run')}: {some(list(self.dropped))}."
            )
        if self.backward:
            parts.append(
                f"Steps go backward within a file, with no sign of a restart, in "
                f"{plural(len(self.backward), 'run')}: {some(self.backward)}. Those rows are all "
                f"kept, in step order."
            )
        remedy = 'Pass restarts="keep" to see every row with its attempt, and no warning.'
        return RestartWarning(" ".join([*parts, remedy])) if parts else None


def first_followers(logs: list[Manifest]) -> list[int | None]:
    """For each of a run's files, the first that follows it. Later files with a time do too."""
    starts = [time for log in logs if not math.isnan(time := log.first_time)]
    followers: list[int | None] = []
    for at, log in enumerate(logs):
        end = log.last_time
        first = len(starts) if math.isnan(end) else bisect_left(starts, end, at + 1)
        followers.append(first if first < len(starts) else None)
    return followers


def start_steps(log: Manifest) -> list[int]:
    return [step for segment in log.segments for step in segment.start_steps()]


def ceilings(catalog: Catalog) -> tuple[Array, Array]:
    """The highest step of each piece that no restart supersedes, and whether there is one."""
    highest, survives = np.full(len(catalog), HIGHEST), np.ones(len(catalog), bool)
    for run, spans in _restarted(catalog):
        for span, cuts in _cuts(run.logs, spans, catalog):
            survives[span] = [cut > LOWEST for cut in cuts]
            highest[span] = [max(LOWEST, min(cut - 1, HIGHEST)) for cut in cuts]
    return highest, survives


def drop_superseded(catalog: Catalog) -> Catalog:
    """Trim each piece below its cut, the step from which a restart supersedes it."""
    highest, survives = ceilings(catalog)
    if (highest == HIGHEST).all():
        return catalog
    return catalog[survives].between(LOWEST, highest[survives])


def runs_going_backward(catalog: Catalog) -> list[str]:
    """Pieces must be ordered by run and tag, and then as written."""
    pieces = catalog.pieces
    backward = (pieces["backward"] != NEVER) & (pieces["backward"] <= pieces["max_step"])
    backward[1:] |= (
        (pieces["min_step"][1:] < pieces["max_step"][:-1])
        & (pieces["file"][1:] == pieces["file"][:-1])
        & (pieces["tag"][1:] == pieces["tag"][:-1])
    )
    return [catalog.runs[at].name for at in sorted(set(pieces["run"][backward].tolist()))]


def with_attempts(catalog: Catalog) -> Catalog:
    attempt = np.zeros(len(catalog), np.int64)
    for run, spans in _restarted(catalog):
        for span, by_stretch in zip(spans, attempts(run.logs), strict=True):
            attempt[span] = by_stretch[catalog.pieces["stretch"][span]]
    return catalog.with_columns(attempt=attempt)


def attempts(logs: list[Manifest]) -> list[Array]:
    """For each file, the attempt of each stretch between its START markers.

    A new attempt begins with a file that follows another, and at a START that follows rows.
    """
    result, next_attempt = [], 0
    opens_at: dict[int | None, int] = {}
    for at, (log, follower) in enumerate(zip(logs, first_followers(logs), strict=True)):
        next_attempt = max(next_attempt, opens_at.get(at, 0))
        filled = _filled_stretches(log)
        result.append(next_attempt + filled.cumsum() - filled)
        opens_at[follower] = max(opens_at.get(follower, 0), next_attempt + int(filled.sum()))
    return result


def _filled_stretches(log: Manifest) -> Array:
    """Which of a file's stretches hold rows of any kind."""
    filled = np.zeros(1 + log.start_markers, np.int64)
    before = 0
    for segment in log.segments:
        filled[before + segment.piece_columns()["stretch"]] = 1
        before += segment.extent.start_markers
    return filled


def _restarted(catalog: Catalog) -> Iterator[tuple[Run, list[slice]]]:
    """Yield each run that may have restarted, with the range of pieces of each of its files."""
    bounds = catalog.pieces["file"].searchsorted(np.arange(len(catalog.files) + 1)).tolist()
    first = 0
    for run in catalog.runs:
        start, first = first, first + len(run.logs)
        if len(run.logs) > 1 or run.logs[0].start_markers:
            yield run, [slice(bounds[file], bounds[file + 1]) for file in range(start, first)]


def _cuts(
    logs: list[Manifest], spans: list[slice], catalog: Catalog
) -> Iterator[tuple[slice, list[float]]]:
    """Yield the cut of each piece of each file; infinity if nothing supersedes it."""
    tags = [catalog.pieces["tag"][span].tolist() for span in spans]
    starts = [start_steps(log) for log in logs]
    timed = sum(not math.isnan(log.first_time) for log in logs)
    followers = [timed if first is None else first for first in first_followers(logs)]

    # The files that follow any one file are a suffix of the order, so one backward pass serves all.
    lowest_start: float = math.inf
    lowest_first_step: dict[int, float] = {}
    taken = timed
    for file in sorted(range(len(logs)), key=followers.__getitem__, reverse=True):
        while taken > followers[file]:
            taken -= 1
            lowest_start = min([lowest_start, *starts[taken]])
            first_steps = catalog.pieces["first_step"][spans[taken]].tolist()
            for tag, step in dict(zip(tags[taken][::-1], first_steps[::-1], strict=True)).items():
                lowest_first_step[tag] = min(step, lowest_first_step.get(tag, math.inf))
        by_stretch = list(accumulate(starts[file][::-1], min, initial=lowest_start))[::-1]
        stretches = catalog.pieces["stretch"][spans[file]].tolist()
        cuts = [
            min(by_stretch[stretch], lowest_first_step.get(tag, math.inf))
            for tag, stretch in zip(tags[file], stretches, strict=True)
        ]
        yield spans[file], cuts
