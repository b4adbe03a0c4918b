"""Which jobs do not begin at the beginning, and so may go on from another."""

from typing import NamedTuple

import numpy as np

from tbframe._conventions import is_epoch, is_own_counter
from tbframe._events import Series
from tbframe._index import Manifests, Pieces, Store
from tbframe._lineage.launches import Launch
from tbframe._lineage.spans import MOST_INTERVALS, Start
from tbframe._util.arrays import HIGHEST, Array, Columns, group_starts

#: A tag that lags behind the others, as most of Stable-Baselines3's do, begins earlier than this.
_LAGGING_INTERVALS = 2.5


class Beginning(NamedTuple):
    """Where a job's most frequent curve begins."""

    launch: Launch
    series: Series
    start: Start
    #: Whether its steps begin again, so that only its epoch can tell where it goes on.
    is_by_epoch: bool = False


class Curves:
    """The scalar series of many files, as columns with a line for each file and series."""

    def __init__(self, logs: Manifests, store: Store) -> None:
        lists = logs.series[0]
        self.series = sorted({each for listed in lists for each in listed if each[0] == "scalars"})
        self._count, self._pieces = len(logs), Pieces.of(logs, self.series, store)
        pieces = self._pieces
        starts = group_starts(pieces["file"], pieces["written"])
        names = "file", "written", "min_step", "max_step", "count", "distinct"
        self.columns: Columns = {name: pieces[name] for name in names}
        #: The pieces that hold each line's first step, and its last.
        self._firsts = self._lasts = starts
        if len(starts) < len(pieces):
            line = np.arange(len(starts)).repeat(np.diff(starts, append=len(pieces)))
            self._firsts = np.lexsort((pieces["min_step"], line))[starts]
            self._lasts = np.lexsort((pieces["max_step"], line))[
                np.append(starts[1:], len(line)) - 1
            ]
            self.columns = {name: column[self._firsts] for name, column in self.columns.items()}
            self.columns["max_step"] = pieces["max_step"][self._lasts]
            for name in ("count", "distinct"):
                self.columns[name] = np.add.reduceat(pieces[name], starts)

    def lines_of(self, series: set[Series]) -> Array:
        is_wanted = np.array([each in series for each in self.series], bool)
        return np.flatnonzero(is_wanted[self.columns["written"]])

    def last_values(self, lines: Array) -> Array:
        return self._pieces.take(self._lasts[lines]).last_rows().load(["value"])["value"]

    def may_begin_late(self) -> Array:
        """For each file, whether its steps leave room for it to go on from another."""
        file, low, high = (self.columns[name] for name in ("file", "min_step", "max_step"))
        is_curve = high > low
        is_curve[self.lines_of({each for each in self.series if is_own_counter(each[1])})] = False
        # With no curve, it may be an evaluation, or a resume that has only just begun.
        found = np.zeros(self._count, bool)
        found[file] = True
        found[file[is_curve]] = False
        found[self._beginning_late(is_curve)] = True
        return found

    def _beginning_late(self, is_curve: Array) -> Array:
        """The files whose most frequent curve may begin late, or half of whose curves far later."""
        file, low, rows = (self.columns[name] for name in ("file", "min_step", "count"))
        # A piece with one step does not know the second, and gives its own.
        second = self._pieces["second_step"][self._firsts]
        gaps, high = self.columns["distinct"] - 1.0, self.columns["max_step"].astype(float)
        is_stray = (low == 0) & (gaps > 1)
        is_stray &= (second == 0) | (second * (gaps - 1) > 2 * (high - second))
        is_late = is_curve & (is_stray | (low * gaps > high - low))
        if not is_late.any():
            return file[:0]
        most, began = np.zeros(self._count, np.int64), np.full(self._count, HIGHEST)
        np.maximum.at(most, file[is_curve], rows[is_curve])
        np.minimum.at(began, file[is_late], np.where(low == 0, second, low)[is_late])
        # A denser curve that is late shows that a sparse one's step 0 is stray.
        is_stray |= (low == 0) & (second > began[file])
        is_far = is_curve & (is_stray | (low * gaps > _LAGGING_INTERVALS * (high - low)))
        far, curves = (np.bincount(file, each, self._count) for each in (is_far, is_curve))
        leading = file[(is_late | is_far) & (rows == most[file])]
        return np.append(leading, np.flatnonzero((far > 0) & (2 * far >= curves)))


def may_go_on(logs: Manifests, store: Store) -> Array:
    """For each file, whether it may not be the beginning of a training.

    It errs only towards yes, so that no answer depends on how the index divides files.
    """
    alike, which = logs.by_steps()
    curves = Curves(alike, store)
    found = curves.may_begin_late()[which]
    is_later = begins_after_any(logs)
    if is_later.any() and (epochs := [each for each in curves.series if is_epoch(each[1])]):
        pieces = Pieces.of(logs, epochs, store)
        order = np.lexsort((pieces["min_step"], pieces["written"], pieces["file"]))
        order = order[group_starts(pieces["file"][order], pieces["written"][order])]
        firsts = pieces.take(order[is_later[pieces["file"][order]]])
        values = firsts.assign(count=np.ones(len(firsts), np.int64)).load(["value"])["value"]
        found[firsts["file"][values > 1]] = True
    return np.asarray(found)


def begins_after_any(logs: Manifests) -> Array:
    """For each file, whether any had ended when it began. Only then can its epoch link it."""
    return np.asarray(~(logs.first_time < np.fmin.reduce(logs.last_time, initial=np.inf)))


def beginning_of(launches: list[Launch]) -> Beginning | None:
    """None if the job's first launch that trains shows a training from its beginning."""
    launch = next((each for each in launches if each.scalars and each.witnesses), None)
    if launch is None:
        return None
    starts = {series: launch.starts[series] for series in launch.witnesses}
    lead = max(starts, key=lambda series: (starts[series].rows, -starts[series].step))
    if not starts[lead].interval:  # It has logged its loss once.
        return Beginning(launch, lead, starts[lead]) if starts[lead].step > 1 else None
    late = [series for series, start in starts.items() if start.is_late]
    far = [s for s in late if starts[s].step > _LAGGING_INTERVALS * starts[s].interval]
    if lead in late or 2 * len(far) > len(starts):
        lead = max(late, key=lambda series: (starts[series].rows, -starts[series].step))
        if not any(_runs_along(start, starts[lead]) for start in starts.values()):
            return Beginning(launch, lead, starts[lead])
    if launch.epoch:
        first, stride = launch.first_epochs()
        if first > max(1, MOST_INTERVALS * stride) and stride > 0:
            return Beginning(launch, launch.epoch, launch.starts[launch.epoch], is_by_epoch=True)
    return None


def _runs_along(early: Start, late: Start) -> bool:
    """Whether a late curve only waits for a warm-up. A counter that was reset ends elsewhere."""
    is_before = not early.is_late and early.step < late.step - late.interval
    slack = max(early.interval, late.interval)
    return is_before and early.rows > 2 and abs(early.last_step - late.last_step) <= slack
