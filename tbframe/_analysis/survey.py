"""A frame's runs and series, as the rule for their status takes them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tbframe._analysis.columns import (
    SCALAR_COLUMNS,
    Floats,
    Integers,
    floats,
    need_columns,
    positions,
    take_rows,
    with_columns,
)
from tbframe._analysis.points import without_abandoned, without_evaluations
from tbframe._analysis.series import Layout, lay_out, lay_out_points, setting_names
from tbframe._health import Curves, dead_losses, statuses


@dataclass(frozen=True, slots=True)
class Survey:
    #: The rows that stand, which are all of them unless there are attempts.
    frame: pd.DataFrame
    #: A group for each run and tag, in step order.
    series: Layout
    curves: Curves
    #: A row of the frame for each run, which gives its name and its hyperparameters.
    runs: pd.DataFrame

    def places_of(self, tag: str) -> Integers:
        """The places of a tag's series."""
        return np.flatnonzero(self.curves.tagged(lambda each: each == tag))

    def without_dead_zeros(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Some rows of these runs, with NaN where a dead loss reads 0, smoothed or not."""
        dead = dead_losses(self.curves)
        if not dead:
            return frame
        lasts = self.series.lasts[list(dead)]
        deaths = self.frame.take(self.series.rows(lasts + 1 - np.array(list(dead.values()))))
        steps = positions(frame, "step")
        columns = {n: floats(frame, n).copy() for n in ("value", "raw") if n in frame.columns}
        is_zero = np.flatnonzero(columns.get("raw", columns["value"]) == 0)
        names = pd.MultiIndex.from_frame(frame[["run", "tag"]].take(is_zero).astype(object))
        death = pd.MultiIndex.from_frame(deaths[["run", "tag"]].astype(object)).get_indexer(names)
        is_dead = (death >= 0) & (steps[is_zero] >= positions(deaths, "step")[death])
        for column in columns.values():
            column[is_zero[is_dead]] = np.nan
        return with_columns(frame, columns)


def survey(frame: pd.DataFrame) -> Survey:
    frame = without_abandoned(without_evaluations(frame))
    steps, values = positions(frame, "step"), floats(frame, "value")
    series = lay_out_points(frame, ["run", "tag"], steps)
    firsts, lasts = series.rows(series.starts), series.rows(series.lasts)
    names = frame[["run", "tag"]].take(firsts)
    runs, tags = lay_out(names, ["run"]), lay_out(names, ["tag"])
    raw = floats(frame, "raw") if "raw" in frame.columns else values

    def logged(rows: Integers) -> Floats:
        """Smoothing would hide a leap to 0. Rows that were added since have no ``raw``."""
        return np.where(np.isnan(raw[rows]), values[rows], raw[rows])

    def whole(places: Integers) -> list[Floats]:
        return [logged(series.rows(np.arange(*series.bounds[at : at + 2]))) for at in places]

    curves = Curves(
        run_count=len(runs),
        tags=[str(tag) for tag in tags.heads(names)["tag"].tolist()],
        run=runs.numbers(),
        tag=tags.numbers(),
        count=series.lengths,
        first_step=_whole_numbers(steps[firsts]),
        last_step=_whole_numbers(steps[lasts]),
        last_values=lambda places: logged(lasts[places]),
        values=whole,
    )
    return Survey(frame, series, curves, take_rows(frame, lasts[runs.rows(runs.starts)]))


def settings_of(runs: pd.DataFrame) -> pd.DataFrame:
    return runs[setting_names(runs)]


def status(frame: pd.DataFrame) -> pd.DataFrame:
    """Return ``run``, ``status`` and ``reason`` for each run of a frame of scalars."""
    need_columns(frame, SCALAR_COLUMNS, "status")
    found = survey(frame)
    judged = statuses(found.curves, settings_of(found.runs))
    return found.runs[["run"]].assign(status=judged.status, reason=judged.reason)


def _whole_numbers(steps: Floats | Integers) -> Integers:
    """A frame that was made by hand may have fractions for steps, or lack some."""
    return np.nan_to_num(steps).astype(np.int64)
