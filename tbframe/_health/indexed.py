"""The status of the runs of a scan, from the index and with few of their rows."""

import time

import numpy as np
import pandas as pd

from tbframe._health.curves import Curves, is_set_aside, step_counters
from tbframe._health.pace import pace_of
from tbframe._health.rule import statuses
from tbframe._index import Pieces
from tbframe._kinds import KINDS
from tbframe._lineage import kept, pieces_of
from tbframe._query import Scan, Steps, parse_steps, read_rows
from tbframe._util.arrays import LOWEST, Array, group_starts, to_microseconds
from tbframe._util.frames import categorical, frame_of, strings, timestamps
from tbframe._util.messages import duration

_BY_URGENCY = ("diverged", "unfinished", "running", "finished")


def status_table(scan: Scan) -> pd.DataFrame:
    """A row for each run of a scan, in its order, with the columns of ``Logs.status``."""
    settings = scan.hparams(quiet=True).iloc[:, 1:]
    return scan.compute(lambda current: _table(current, settings))


def by_urgency(table: pd.DataFrame) -> pd.DataFrame:
    """Put the runs that need attention first."""
    order = pd.Index(_BY_URGENCY).get_indexer(pd.Index(table["status"])).argsort(kind="stable")
    return table.take(order).reset_index(drop=True)


def _table(scan: Scan, settings: pd.DataFrame) -> pd.DataFrame:
    lineage, now = scan.lineage, time.time()
    series = sorted(each for each in lineage.series if each[0] == "scalars")
    pieces = pieces_of(lineage, series, scan.store)
    curves = _curves(kept(pieces), [tag for _, tag in series], len(lineage))
    is_pacing = _pacing_tags(curves)[pieces["run"]] == pieces["tag"]
    pace = pace_of(lineage, pieces.take(is_pacing), now)
    judged = statuses(curves, settings, is_running=pace.is_running)

    is_running = judged.status == "running"
    reason = judged.reason.copy()
    for run in np.flatnonzero(is_running).tolist():
        reason[run] = f"logged {duration(pace.silence[run])} ago"
    with np.errstate(divide="ignore", invalid="ignore"):
        seconds_left = (judged.expected_steps - judged.last_step) / pace.steps_per_second
    has_eta = is_running & (seconds_left >= 0) & (judged.last_step != LOWEST)
    expected = judged.expected_steps
    return frame_of(
        {
            "run": categorical(lineage.names, np.arange(len(lineage))),
            "status": strings(judged.status.tolist()),
            "last_step": pd.arrays.IntegerArray(judged.last_step, judged.last_step == LOWEST),
            "expected_steps": pd.arrays.IntegerArray(
                np.nan_to_num(expected).clip(max=2.0**62).astype(np.int64), np.isnan(expected)
            ),
            "last_time": timestamps(to_microseconds(pace.last_time)),
            "steps_per_second": pace.steps_per_second,
            # By this machine's clock, which the job's may not agree with.
            "eta": timestamps(
                to_microseconds(
                    np.where(has_eta, now - pace.silence + seconds_left, np.nan).round()
                )
            ),
            "restarts": pace.restarts,
            "steps_redone": pace.steps_redone,
            "seconds_lost": pace.seconds_lost,
            "reason": strings(reason.tolist()),
        }
    )


def _curves(pieces: Pieces, tags: list[str], run_count: int) -> Curves:
    starts = group_starts(pieces["run"], pieces["tag"])
    owner = np.arange(len(starts)).repeat(np.diff(starts, append=len(pieces)))

    def read(places: Array, steps: Steps) -> tuple[Array, Array]:
        """The values of some series, whose places rise, end to end; and where each one's end."""
        if not len(places):
            return np.empty(0), places
        chosen = pieces.take(np.isin(owner, places, kind="table"))
        series, points = read_rows(chosen, KINDS["scalars"], parse_steps(steps), None, 1)
        return points["value"].astype(float), series["count"].cumsum()

    def whole(places: Array) -> list[Array]:
        return np.split(*read(places, None))[:-1]

    return Curves(
        run_count,
        tags,
        run=pieces["run"][starts],
        tag=pieces["tag"][starts],
        count=np.add.reduceat(pieces["count"], starts),
        first_step=np.minimum.reduceat(pieces["min_step"], starts),
        last_step=np.maximum.reduceat(pieces["max_step"], starts),
        last_values=lambda places: read(places, "last")[0],
        values=whole,
    )


def _pacing_tags(curves: Curves) -> Array:
    """For each run, the tag that it logs most often of those that count its steps, or -1."""
    counters = np.array(step_counters(curves.tags), object)[curves.tag]
    counts_steps = (counters == "") & ~curves.tagged(is_set_aside)
    tags = np.full(curves.run_count, -1)
    order = np.lexsort([curves.count, curves.is_curve, counts_steps])
    tags[curves.run[order]] = curves.tag[order]  # The last stays.
    return tags
