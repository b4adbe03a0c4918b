"""A row per series, and runs in order of merit."""

import numpy as np
import pandas as pd

from tbframe._analysis.columns import (
    SCALAR_COLUMNS,
    Integers,
    floats,
    free_name,
    need_columns,
    positions,
    take_rows,
    without_clashes,
)
from tbframe._analysis.measures import Measure, extremes
from tbframe._analysis.points import step_means
from tbframe._analysis.scores import Grouping, Scores, report, score_runs, warn_of_missing_tasks
from tbframe._analysis.series import (
    attempts_of,
    lay_out,
    lay_out_series,
    run_constants,
    series_columns,
    without_placeholders,
)
from tbframe._analysis.statistics import Estimate
from tbframe._health import step_counters


def summary(frame: pd.DataFrame) -> pd.DataFrame:
    """Return a row per series: its length, its end, its finite extremes, the run's constants."""
    need_columns(frame, SCALAR_COLUMNS, "summary")
    frame = without_placeholders(frame)
    layout = lay_out_series(frame)
    values = layout.arrange(floats(frame, "value"))
    last_rows = layout.rows(layout.lasts)
    table = take_rows(frame[series_columns(frame)], last_rows)
    table["count"] = layout.lengths
    table["last"] = values[layout.lasts]
    table["last_step"] = frame["step"].array.take(last_rows)
    for mode in ("min", "max"):
        places, table[mode] = extremes(values, layout, 1, mode)
        table[f"{mode}_step"] = _steps(frame, layout.rows(places)).where(table[mode].notna())
    table["nonfinite"] = np.diff(
        np.searchsorted(np.flatnonzero(~np.isfinite(values)), layout.bounds)
    )
    carried = take_rows(frame[run_constants(frame)], last_rows)
    return pd.concat([table, without_clashes(carried, table.columns)], axis=1)


def best(
    frame: pd.DataFrame, measure: Measure, grouping: Grouping, ci: float, *, with_tags: bool = True
) -> pd.DataFrame:
    """Return the runs, or groups of runs, ranked by the best finite value of a tag."""
    estimate, scores = Estimate(ci=ci), score_runs(frame, measure, grouping, "best")
    if grouping.keys is None:
        table, column = _runs_at(without_placeholders(frame), scores, with_tags), "value"
    else:
        report([scores])
        warn_of_missing_tasks(scores, grouping.keys)
        table, column = scores.by(grouping.keys, estimate), "mean"
    is_rising = measure.how == "min"
    return table.sort_values(column, ascending=is_rising, kind="stable", ignore_index=True)


def _steps(frame: pd.DataFrame, rows: Integers) -> pd.Series:
    """Steps in a dtype that can hold a missing one without rounding the others."""
    steps = pd.Series(frame["step"].array.take(rows))
    return steps.astype("Int64") if steps.dtype.kind == "i" else steps


def _runs_at(frame: pd.DataFrame, scores: Scores, with_tags: bool) -> pd.DataFrame:
    """Each run's best row, with its constants and what the other tags read at that step."""
    runs, is_scored = scores.runs, ~np.isnan(scores.values)
    table = runs[[key for key in series_columns(frame) if key != "tag"]].assign(
        step=_steps(runs, np.arange(len(runs))).where(is_scored),
        value=scores.values,
        status=scores.status,
    )
    others = pd.DataFrame(index=table.index)
    if with_tags:
        others = _tags_at(frame, runs[is_scored], scores.measure.tag).reindex(table.index)
    taken = [*table, *others]
    others = others.rename(columns={name: free_name(name, "tag", taken) for name in table})
    carried = without_clashes(runs[run_constants(frame)], [*table, *others])
    return pd.concat([table, carried, others], axis=1)


def _tags_at(frame: pd.DataFrame, rows: pd.DataFrame, tag: str) -> pd.DataFrame:
    """The other tags that count the same steps, as columns, at each row's run, attempt and step."""
    series = lay_out_series(frame)
    steps, values = (series.arrange(c) for c in (positions(frame, "step"), floats(frame, "value")))
    series, [values] = step_means(series, [steps], values)
    steps, heads = series.arrange(positions(frame, "step")), series.heads(frame)
    lines = pd.Index(rows["run"].astype(object)).get_indexer(heads["run"].astype(object))
    # A run without a row has the line -1, which is the item added here.
    is_wanted = np.append(attempts_of(rows), -1)[lines] == attempts_of(heads)
    wanted_steps = np.append(positions(rows, "step"), 0)[lines]
    places = np.flatnonzero(steps == wanted_steps.repeat(series.lengths))
    owners = series.bounds.searchsorted(places, "right") - 1
    places, owners = places[is_wanted[owners]], owners[is_wanted[owners]]

    tags = lay_out(heads, ["tag"])
    names = tags.heads(heads)["tag"].tolist()
    table = np.full((len(rows), len(names)), np.nan)
    table[lines[owners], tags.numbers()[owners]] = values[places]  # Of several, the last stays.
    counters = dict(zip(names, step_counters(list(map(str, names))), strict=True))
    others = [name for name in names if name != tag and counters[name] == counters[tag]]
    return pd.DataFrame(table, rows.index, names)[others]
