"""When each job was written, and where its curves begin and end, as columns over all jobs."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from tbframe._events import Series
from tbframe._lineage.beginnings import Beginning, Curves
from tbframe._lineage.jobs import Job
from tbframe._lineage.launches import Launch
from tbframe._lineage.spans import MOST_INTERVALS, Extents
from tbframe._lineage.tag_map import TagMap
from tbframe._util.arrays import Array


class Reach(NamedTuple):
    """For each job, the steps of one series. NaN for a job that lacks it."""

    low: Array
    high: Array
    interval: Array
    #: Where one job begins that series, and its own interval if it has one.
    first: float = 0
    own_interval: float = 0

    @property
    def window(self) -> float:
        """How far before that beginning a job may have ended. Infinite if only it can tell."""
        return MOST_INTERVALS * self.own_interval or np.inf

    def fitting(self, jobs: Array) -> tuple[Array, Array]:
        """Those of some jobs that ended just before that beginning, and those that passed it."""
        low, high, interval = self.low[jobs], self.high[jobs], self.interval[jobs]
        window = np.minimum(
            self.window, np.where(interval > 0, MOST_INTERVALS * interval, self.window)
        )
        is_seamless = (high < self.first) & (self.first - high <= window) & (window < np.inf)
        # Seeds that log by episode each begin at a step of their own.
        has_passed = (
            (high >= self.first) & (self.first - low >= 3 * self.own_interval) & (low < self.first)
        )
        is_short = (
            (high >= self.first)
            & (low < self.first)
            & (high - self.first <= 10 * (self.first - low))
        )
        return jobs[is_seamless], jobs[(has_passed | is_short) & (self.own_interval > 0)]


class Ends:
    """Jobs are known by their places in a list."""

    def __init__(self, jobs: Sequence[Job], curves: Curves, extents: Extents) -> None:
        self._jobs, self._curves, self._extents = jobs, curves, extents
        self._logs = logs = extents.manifests
        files = np.array([file for job in jobs for file in job.lanes], np.int64)
        counts = np.array([len(job.lanes) for job in jobs], np.int64)
        starts = counts.cumsum() - counts
        self.first_time = np.fmin.reduceat(logs.first_time[files], starts)
        # A score that is added later does not make a training last until then.
        columns = curves.columns
        has_curve = np.isin(files, columns["file"][columns["max_step"] > columns["min_step"]])
        ended, trained = (
            np.fmax.reduceat(np.where(counts_in, logs.last_time[files], np.nan), starts)
            for counts_in in (True, has_curve)
        )
        self.last_time = np.where(np.isnan(trained), ended, trained)
        self._tag_maps: dict[TagMap, int] = {}
        maps = [
            self._tag_maps.setdefault(lane.tag_map, len(self._tag_maps))
            for job in jobs
            for lane in job.lanes.values()
        ]
        #: For each file. -1 for one that is in none of the jobs.
        self._job, self._tag_map = np.full(len(logs), -1), np.full(len(logs), -1)
        self._job[files], self._tag_map[files] = np.arange(len(jobs)).repeat(counts), maps
        self.has_scalars = np.isin(np.arange(len(jobs)), self._job[curves.columns["file"]])
        self.steps, self.last_epochs = cache(self._steps), cache(self._last_epochs)

    def of(self, beginning: Beginning) -> Reach:
        """Where each job stands on the curve that a job begins late."""
        if beginning.is_by_epoch:
            # An epoch that was cut short is begun again, so it may end where the next begins.
            last, (first, stride) = (
                self.last_epochs(beginning.series),
                beginning.launch.first_epochs(),
            )
            return Reach(
                np.full(len(last), np.inf), last - stride / 4, np.zeros(len(last)), first, stride
            )
        start = beginning.start
        return self.steps(beginning.series)._replace(first=start.step, own_interval=start.interval)

    def latest(self, job: int, series: Series) -> Launch:
        """The last launch in which a job logs a series, as a curve if it ever does."""
        self._extents.add(self._jobs[job].lanes)
        launches = self._jobs[job].launches(self._extents)
        return max(
            reversed(launches), key=lambda each: (series in each.curves, series in each.spans)
        )

    def _lines(self, series: Series) -> Array:
        """The lines of a series as shown. A job's last is that of its latest curve."""
        columns, found = self._curves.columns, [np.empty(0, np.int64)]
        for tag_map, number in self._tag_maps.items():
            written = self._curves.lines_of(
                {s for s in self._curves.series if tag_map(s) == series}
            )
            found.append(written[self._tag_map[columns["file"][written]] == number])
        lines = np.concatenate(found)
        is_curve = columns["max_step"][lines] > columns["min_step"][lines]
        return np.asarray(
            lines[np.lexsort((self._logs.first_time[columns["file"][lines]], is_curve))]
        )

    def _spread(self, lines: Array, values: Array) -> Array:
        column = np.full(len(self._jobs), np.nan)
        column[self._job[self._curves.columns["file"][lines]]] = values
        return column

    def _steps(self, series: Series) -> Reach:
        lines, columns = self._lines(series), self._curves.columns
        low, high = (columns[name][lines].astype(float) for name in ("min_step", "max_step"))
        lowest = np.full(len(self._jobs), np.nan)
        np.fmin.at(lowest, self._job[columns["file"][lines]], low)
        interval = (high - low) / np.maximum(columns["count"][lines] - 1, 1)
        return Reach(lowest, self._spread(lines, high), self._spread(lines, interval))

    def _last_epochs(self, series: Series) -> Array:
        lines = self._lines(series)
        return self._spread(lines, self._curves.last_values(lines))
