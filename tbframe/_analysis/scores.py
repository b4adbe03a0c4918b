"""One number for each run, which runs count, and their statistics over groups."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from tbframe._analysis import measures
from tbframe._analysis.columns import (
    SCALAR_COLUMNS,
    Floats,
    Integers,
    Mask,
    column_list,
    floats,
    need_columns,
    positions,
    rows_of_tag,
    seconds,
    take_rows,
    without_clashes,
)
from tbframe._analysis.measures import THRESHOLD_HOWS, Measure
from tbframe._analysis.points import step_means, without_evaluations
from tbframe._analysis.pooling import pooling_warnings, superseded
from tbframe._analysis.series import (
    Layout,
    attempts_of,
    lay_out,
    lay_out_points,
    need_constants,
    run_constants,
    without_placeholders,
)
from tbframe._analysis.statistics import Estimate, describe
from tbframe._analysis.survey import Survey, settings_of, survey
from tbframe._analysis.tasks import Tasks
from tbframe._analysis.timing import with_x
from tbframe._conventions import PLACEHOLDER_TAG
from tbframe._health import statuses
from tbframe._util.arrays import Array
from tbframe._util.messages import check_choice, listing, plural, some, warn
from tbframe.errors import PoolingWarning, SelectionWarning

#: What a group's row says of the runs that are not among its ``n``.
COUNTS = ("nonfinite", "missed", "unfinished", "superseded")


@dataclass(frozen=True, slots=True)
class Grouping:
    """Which runs are samples of one thing."""

    #: The columns that tell groups apart. None is no grouping: each run has a row, and counts.
    keys: list[str] | None = None
    tasks: Tasks = field(default_factory=Tasks)
    unfinished: str = "drop"
    #: More columns in which the trainings of a folder may differ, and then all count.
    apart: Sequence[str] = ()

    def __post_init__(self) -> None:
        check_choice("unfinished", self.unfinished, ("drop", "keep"))

    @classmethod
    def of(
        cls, by: str | Sequence[str] | None, estimate: Estimate, tasks: Tasks, unfinished: str
    ) -> "Grouping":
        """Without ``by``, an estimator or a band describes all the runs as one group."""
        is_grouped = by is not None or estimate.is_chosen
        return cls(column_list("by", by) if is_grouped else None, tasks, unfinished)


@dataclass(frozen=True, slots=True)
class Scores:
    """The score of each run that logs a tag. The arrays have an item for each."""

    measure: Measure
    #: A row of the frame for each run, which gives its name and hyperparameters. For "min" and
    #: "max" it is the row of that extreme.
    runs: pd.DataFrame
    values: Floats
    status: Array
    #: Why a group's statistics leave a run out, in words, or "".
    left_out: Array
    is_superseded: Mask
    #: The column that names the tasks, if groups are to be described over several.
    task: str | None
    pooling: list[PoolingWarning]

    @property
    def is_in(self) -> Mask:
        return np.asarray((self.left_out == "") & ~self.is_superseded)

    @property
    def diverged(self) -> Mask:
        return np.asarray(self.status == "diverged")

    @property
    def counted(self) -> Floats:
        """The scores that a group's statistics describe, with NaN for the others."""
        counts = self.is_in & ~self.diverged & np.isfinite(self.values)
        return np.where(counts, self.values, np.nan)

    @property
    def task_numbers(self) -> Integers | None:
        return None if self.task is None else lay_out(self.runs, [self.task]).numbers()

    def groups(self, keys: Sequence[str]) -> tuple[pd.DataFrame, Integers]:
        """The values of ``keys`` in each group, and the group of each run."""
        layout = lay_out(self.runs, keys)
        return take_rows(self.runs[list(keys)], layout.rows(layout.starts)), layout.numbers()

    def described(self, groups: Integers, size: int, estimate: Estimate) -> pd.DataFrame:
        """A row of statistics for each group. Each run is in ``n`` or in one of ``COUNTS``."""
        table = describe(self.counted, groups, size, estimate, self.task_numbers)
        others = {
            "missed": self.is_in & ~self.diverged & np.isnan(self.values),
            "unfinished": self.left_out != "",
            "superseded": self.is_superseded,
        }
        if self.measure.how not in THRESHOLD_HOWS:
            del others["missed"]
        counts = {name: np.bincount(groups[runs], minlength=size) for name, runs in others.items()}
        return table.assign(nonfinite=table["nonfinite"] - sum(counts.values()), **counts)

    def by(self, keys: Sequence[str], estimate: Estimate) -> pd.DataFrame:
        labels, groups = self.groups(keys)
        return labelled(labels, self.described(groups, len(labels), estimate))


def labelled(labels: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([without_clashes(labels, table.columns), table], axis=1)


def score(
    frame: pd.DataFrame, measure: Measure, grouping: Grouping, estimate: Estimate
) -> pd.DataFrame:
    """Return a row for each run, or for each group of runs."""
    scores = score_runs(frame, measure, grouping, "score")
    if grouping.keys is not None:
        report([scores])
        warn_of_missing_tasks(scores, grouping.keys)
        return scores.by(grouping.keys, estimate)
    table = scores.runs[["run"]].assign(value=scores.values, status=scores.status)
    carried = without_clashes(scores.runs[run_constants(frame)], table.columns)
    return pd.concat([table, carried], axis=1)


def report(scores: Sequence[Scores]) -> None:
    """Warn once of the runs that these scores' groups leave out, and once of those they pool."""
    reasons = {
        run: reason
        for each in scores
        for run, reason in zip(each.runs["run"].tolist(), each.left_out, strict=True)
        if reason
    }
    if reasons:
        lines = [f"{run!r} {reason}." for run, reason in reasons.items()]
        message = (
            f"Left out {plural(len(lines), 'unfinished run')}:\n{listing(lines, len(lines))}\n"
            "unfinished='keep' counts such runs."
        )
        warn(SelectionWarning(message))
    for warning in [warning for each in scores for warning in each.pooling][:1]:
        warn(warning)


def warn_of_missing_tasks(scores: Scores, keys: Sequence[str]) -> None:
    """Estimates over different sets of tasks cannot be compared."""
    if scores.task is None:
        return
    runs = scores.runs[~np.isnan(scores.counted)]
    groups, tasks = lay_out(runs, keys), lay_out(runs, [scores.task])
    has_score = np.zeros((len(groups), len(tasks)), bool)
    has_score[groups.numbers(), tasks.numbers()] = True
    if (
        lacking := tasks.heads(runs)[scores.task]
        .take(np.flatnonzero(~has_score.all(axis=0)))
        .tolist()
    ):
        message = (
            f"Not every group has a score for {some(lacking)} of {scores.task!r}, so the groups' "
            "estimates are over different tasks. Leave those tasks out, or see table()."
        )
        warn(SelectionWarning(message))


def score_runs(frame: pd.DataFrame, measure: Measure, grouping: Grouping, caller: str) -> Scores:
    """Score the runs, and settle which of them count in their groups."""
    keys, tasks = grouping.keys or [], grouping.tasks
    need_columns(frame, [*SCALAR_COLUMNS, *keys, *tasks.named], caller)
    frame = with_x(frame, measure.x, caller)
    if measure.tag == PLACEHOLDER_TAG:
        frame = without_placeholders(frame)
    found = survey(frame)
    places = found.places_of(measure.tag)
    if not len(places):
        rows_of_tag(frame, measure.tag)
    series = found.series.only(places)
    need_constants(found.frame, [*keys, *tasks.named], series)

    # Runs that lack the tag have no score, but they do tell how long a run is.
    logging = found.curves.run[places]
    has_tag = np.isin(np.arange(len(found.runs)), logging)
    scored = found.runs[has_tag]
    task = tasks.column_in(scored, keys)
    groups = lay_out(found.runs, [*keys, task] if task else keys).numbers()
    alike = None if keys == ["run"] else groups
    judged = statuses(found.curves, settings_of(found.runs), groups=alike, scored=measure.tag)
    left_out, is_superseded = np.full(len(groups), "", object), np.zeros(len(groups), bool)
    pooling = []
    if grouping.keys is not None:
        reasons = np.where(judged.status == "unfinished", judged.reason, "")
        reasons[judged.only_evaluates & (judged.status != "diverged")] = "has no curve"
        is_finished = (judged.status == "finished") & (reasons == "")
        is_superseded = superseded(found.runs, groups, has_tag, is_finished, grouping.apart)
        if grouping.unfinished == "drop":
            left_out = np.where(is_superseded, "", reasons)
        pooling = pooling_warnings(found, groups, has_tag & ~is_superseded & (left_out == ""))

    scores = Scores(
        measure,
        runs=take_rows(found.frame, series.rows(series.lasts)),
        values=np.zeros(len(places)),
        status=judged.status[logging],
        left_out=left_out[logging],
        is_superseded=is_superseded[logging],
        task=tasks.strata(scored, keys) if task else None,
        pooling=pooling,
    )
    task_numbers = lay_out(scores.runs, [task] if task else []).numbers()
    with np.errstate(invalid="ignore", over="ignore"):
        scores = _measured(scores, frame, found, series, task_numbers)
        if task and tasks.normalize is not None:
            low, span = tasks.scale(scores.runs[task], task_numbers, scores.counted, scores.counted)
            scores = replace(scores, values=(scores.values - low) / span)
    return scores


def _measured(
    scores: Scores, whole: pd.DataFrame, found: Survey, series: Layout, tasks: Integers
) -> Scores:
    """Give the scores their values. ``series`` are the tag's, and ``tasks`` number the runs'."""
    measure, frame = scores.measure, found.frame
    stamps = [series.arrange(positions(frame, "step"))]
    if measure.how in ("min", "max") and frame is not whole:
        # A branch that was abandoned may still hold the best checkpoint.
        frame = without_evaluations(whole)
        frame = frame[rows_of_tag(frame, measure.tag)]
        steps, attempts = positions(frame, "step"), attempts_of(frame)
        series = lay_out_points(frame, ["run"], attempts, steps)
        stamps = [series.arrange(steps), series.arrange(attempts)]
    values = floats(found.without_dead_zeros(frame), "value")
    series, [values] = step_means(series, stamps, series.arrange(values))

    if measure.how == "last":
        return replace(scores, values=np.array(measures.last_means(values, series, measure.window)))
    if measure.how in ("min", "max"):
        places, best = measures.extremes(values, series, measure.window, measure.how)
        return replace(scores, values=best, runs=take_rows(frame, series.rows(places)))
    xs = seconds(frame[[measure.x]].take(series.rows(np.arange(len(values)))), measure.x)
    curves = measures.curves_over(xs, values, series)
    if measure.how in THRESHOLD_HOWS:
        return replace(scores, values=np.array([measures.reached_at(*c, measure) for c in curves]))
    # Tasks may differ in length. Runs that are left out do not cut the others short.
    heights, names = np.empty(len(curves)), scores.runs["run"].to_numpy(object)
    for task in np.unique(tasks):
        own = np.flatnonzero(tasks == task)
        is_counted = (scores.is_in & ~scores.diverged)[own]
        own_curves = [curves[at] for at in own]
        heights[own] = measures.areas(own_curves, names[own].tolist(), is_counted, measure.x)
    return replace(scores, values=heights)
