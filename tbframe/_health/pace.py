"""How fast each run goes, what its restarts cost, and whether it is still logging."""

import re
import socket
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tbframe._index import MICROSECONDS, Pieces
from tbframe._lineage import Fate, Lineage
from tbframe._storage import LOCAL, StoredFile
from tbframe._util.arrays import Array, group_starts
from tbframe._util.names import split_number

#: Writers flush every two minutes, so a run is never taken for stopped before this many seconds.
_LEAST_PATIENCE = 300.0
#: Nor before this many of its mean pauses, or of its longest, which is its evaluation.
_MEAN_PAUSES, _LONGEST_PAUSES = 5, 2
#: Time zones are whole numbers of the first apart, and at most the second.
_ZONE_STEP, _FURTHEST_ZONE = 900.0, 26 * 3600.0
#: How far a file's time may be from that of its last record, on one clock.
_FLUSH_DELAY, _CLOCK_SKEW = 180.0, 60.0
_WRITER = re.compile(r"tfevents\.[0-9]+\.(.+?)\.([0-9]+)\.[0-9]+(\.v2)?$")


@dataclass(frozen=True, slots=True)
class Pace:
    """The arrays have an item for each run. Times are in seconds."""

    last_time: Array
    #: How long ago it last logged.
    silence: Array
    is_running: Array
    #: In its latest attempt that logged twice.
    steps_per_second: Array
    restarts: Array
    steps_redone: Array
    #: The time between attempts, and that of the steps redone.
    seconds_lost: Array


def pace_of(lineage: Lineage, pieces: Pieces, now: float) -> Pace:
    """``pieces`` are those of one tag of each run, whether they are kept or not."""
    pieces = pieces.take(lineage.role[pieces["file"]] != "parallel")
    pieces = pieces.take(np.lexsort([pieces["section"], pieces["file"]]))
    # An attempt is what one process logged between two START markers.
    starts = group_starts(pieces["file"], pieces["section"])
    run, points = pieces["run"][starts], np.add.reduceat(pieces["count"], starts)
    began = np.fmin.reduceat(_times(pieces.assign(count=np.ones_like(pieces["count"]))), starts)
    ended = np.fmax.reduceat(_times(pieces.last_rows()), starts)
    first = np.minimum.reduceat(pieces["min_step"], starts).astype(float)
    steps, seconds = np.maximum.reduceat(pieces["max_step"], starts) - first, ended - began

    def total(column: Array) -> Array:
        return np.bincount(run, np.nan_to_num(column), len(lineage))

    rate = np.full(len(lineage), np.nan)
    has_rate = (steps > 0) & (seconds > 0)
    rate[run[has_rate]] = steps[has_rate] / seconds[has_rate]  # The latest stays.
    gaps = np.maximum(total(points - 1), 1)
    interval, pause = total(steps) / gaps, total(seconds) / gaps
    is_lost = pieces["fate"] != Fate.KEPT
    lost_points = np.bincount(pieces["run"], pieces["count"] * is_lost, len(lineage))
    is_restart = run == np.append(-1, run[:-1])
    # One pause would have passed anyway.
    waits = np.where(is_restart, began - np.roll(ended, 1) - pause[run], 0).clip(min=0)

    last_time = np.fmax.reduceat(lineage.logs.last_time, lineage.starts[:-1])
    silence, is_running = _liveness(lineage, pieces, last_time, pause, total(seconds), now)
    return Pace(
        last_time,
        silence,
        is_running,
        rate,
        restarts=total(is_restart).astype(np.int64),
        steps_redone=np.rint(lost_points * interval).astype(np.int64),
        seconds_lost=(total(waits) + lost_points * pause).round(1),
    )


def _times(pieces: Pieces) -> Array:
    """The wall times of the pieces' rows, or NaN where no timestamp can hold one."""
    microseconds = pieces.load([MICROSECONDS])[MICROSECONDS]
    return np.where(microseconds > 0, microseconds / 1e6, np.nan)


def _liveness(
    lineage: Lineage, pieces: Pieces, last_time: Array, pause: Array, lifetime: Array, now: float
) -> tuple[Array, Array]:
    """How long each run has been silent, and whether its own rhythm explains that."""
    silence, is_running = now - last_time, np.zeros(len(lineage), bool)
    patience = np.maximum(_LEAST_PATIENCE, _MEAN_PAUSES * pause)
    most = np.maximum(patience, _LONGEST_PAUSES * lifetime)
    recent = np.flatnonzero(silence < most + _FURTHEST_ZONE)
    if not len(recent):
        return silence, is_running
    latest = np.zeros(len(lineage), np.int64)
    order = np.nan_to_num(lineage.logs.last_time).argsort(kind="stable")
    latest[lineage.run[order]] = order  # The last stays.
    host = socket.gethostname()
    for run in recent.tolist():
        file = lineage.logs[latest[run]].file
        modified = file.stamp.mtime_ns / 1e9
        if modified and _is_in_another_zone(last_time[run], modified, pause[run], now):
            silence[run] = now - modified
        # An earlier training of a folder, name#1, has made way for the next.
        is_latest = split_number(lineage.names[run])[1] is None
        is_running[run] = is_latest and silence[run] < most[run] and not _has_exited(file, host)

    overdue = pieces.take((is_running & (silence > patience))[pieces["run"]])
    attempt = (overdue["file"] << 32 | overdue["section"]).repeat(overdue["count"])
    pauses = np.where(attempt[1:] == attempt[:-1], np.diff(_times(overdue)), 0)
    np.fmax.at(patience, overdue["run"].repeat(overdue["count"])[1:], _LONGEST_PAUSES * pauses)
    return silence.clip(min=0), is_running & (silence <= patience)


def _is_in_another_zone(logged: float, modified: float, pause: float, now: float) -> bool:
    """Whether the job's clock is off, so that only the file's time tells when it last logged.

    A log that was merely copied here has a new time too, but not by a whole time zone.
    """
    if logged > now + _CLOCK_SKEW:
        return True
    zones, rest = divmod(modified - logged + _CLOCK_SKEW, _ZONE_STEP)
    is_whole = rest < _CLOCK_SKEW + max(_FLUSH_DELAY, pause)
    return is_whole and 0 < abs(zones) <= _FURTHEST_ZONE / _ZONE_STEP


def _has_exited(file: StoredFile, host: str) -> bool:
    """Whether the file's name gives a process of this machine that is gone.

    That is what a job script needs to know, the moment that its training has crashed.
    """
    writer = _WRITER.search(file.name)
    if not writer or writer[1] != host or file.storage is not LOCAL:
        return False
    return Path("/proc/self").exists() and not Path("/proc", writer[2]).exists()
