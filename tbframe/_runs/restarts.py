"""The restart rule: drop rows only on evidence that the writer started again."""

import math
from bisect import bisect_left
from itertools import accumulate

import numpy as np

from tbframe._events.collector import Series
from tbframe._index.manifest import Manifest
from tbframe._index.store import Store
from tbframe._runs.run import Run
from tbframe._util.arrays import Array

#: By a file's scan id, a series as written and a section: the step from which its rows go.
Cuts = dict[tuple[int, Series, int], float]


def may_have_restarted(run: Run) -> bool:
    return len(run.logs) > 1 or bool(run.logs[0].start_markers)


def cuts_of(run: Run, store: Store) -> Cuts:
    if run.verdict is None:
        run.verdict = _cuts(run)
    cuts: Cuts = run.verdict
    return cuts


def attempts(logs: list[Manifest]) -> list[Array]:
    """For each file, the attempt of each section between its START markers.

    A new attempt begins with a file that follows another, and at a START that follows rows.
    """
    result, next_attempt = [], 0
    opens_at: dict[int | None, int] = {}
    for at, (log, follower) in enumerate(zip(logs, _first_followers(logs), strict=True)):
        next_attempt = max(next_attempt, opens_at.get(at, 0))
        filled = np.zeros(1 + log.start_markers, np.int64)
        filled[[each.section for each in log.step_ranges()]] = 1
        result.append(next_attempt + filled.cumsum() - filled)
        opens_at[follower] = max(opens_at.get(follower, 0), next_attempt + int(filled.sum()))
    return result


def _first_followers(logs: list[Manifest]) -> list[int | None]:
    """For each of a run's files, the first that follows it. Later files with a time do too."""
    starts = [time for log in logs if not math.isnan(time := log.first_time)]
    followers: list[int | None] = []
    for at, log in enumerate(logs):
        end = log.last_time
        first = len(starts) if math.isnan(end) else bisect_left(starts, end, at + 1)
        followers.append(first if first < len(starts) else None)
    return followers


def _cuts(run: Run) -> Cuts:
    logs, cuts = run.logs, Cuts()
    ranges, starts = [log.step_ranges() for log in logs], [log.start_steps() for log in logs]
    taken = timed = sum(not math.isnan(log.first_time) for log in logs)
    followers = [timed if first is None else first for first in _first_followers(logs)]
    # The files that follow any one file are a suffix of the order, so one backward pass serves all.
    lowest_start: float = math.inf
    lowest_first: dict[Series, float] = {}
    for file in sorted(range(len(logs)), key=followers.__getitem__, reverse=True):
        while taken > followers[file]:
            taken -= 1
            lowest_start = min([lowest_start, *starts[taken]])
            shown = run.owners[taken].tag_map
            for series, step in {shown(r.series): r.first for r in ranges[taken][::-1]}.items():
                lowest_first[series] = min(step, lowest_first.get(series, math.inf))
        by_section = list(accumulate(starts[file][::-1], min, initial=lowest_start))[::-1]
        for each in ranges[file]:
            series = run.owners[file].tag_map(each.series)
            cut = min(by_section[each.section], lowest_first.get(series, math.inf))
            if cut <= each.high:
                cuts[logs[file].scan_id, each.series, each.section] = cut
    return cuts
