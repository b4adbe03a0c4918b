"""The results table behind ``df.tb.table``."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.io.formats.style import Styler

from tbframe._analysis import (
    THRESHOLD_HOWS,
    Estimate,
    Grouping,
    Integers,
    Measure,
    Scores,
    free_name,
    lay_out,
    need_columns,
    report,
    score_runs,
)
from tbframe._charts.labels import distinct_labels, group_rows, label_of
from tbframe._charts.styler import styled
from tbframe._util.messages import check_choice, check_count, printable, some
from tbframe._util.names import match_quietly, natural_key, split_number

_SIGNIFICANT_DIGITS = 4
_OPTIONS = ("how", "window", "threshold", "x", "best", "label")
_LEFT_OUT = ("diverged", "missed", "unscored", "unfinished", "superseded")


class _Column(NamedTuple):
    label: str
    #: Whether its "min" or its "max" is bold.
    best: str | None
    scores: Scores


def table(
    frame: pd.DataFrame,
    columns: Mapping[str, Any],
    grouping: Grouping,
    shared: dict[str, Any],
    estimate: Estimate,
    precision: int | None,
) -> Styler:
    """Return a row for each run, group or task. ``shared`` are the defaults of the columns."""
    precision = None if precision is None else check_count("precision", precision, least=0)
    need_columns(frame, ["tag"], "table")
    wanted = list(_measures(columns, shared, [str(tag) for tag in frame["tag"].unique()]))
    if shared["threshold"] is not None and all(each.threshold is None for _, each, _ in wanted):
        raise ValueError(
            f"threshold={shared['threshold']!r} applies to no column. "
            "Score a tag by 'above' or 'below'."
        )
    headings = Counter(_heading(measure) for _, measure, _ in wanted)
    scored = [
        _Column(
            _heading(measure, in_full=headings[_heading(measure)] > 1) if label is None else label,
            best,
            score_runs(frame, measure, grouping, "table"),
        )
        for label, measure, best in wanted
    ]
    report([column.scores for column in scored])
    task = next((column.scores.task for column in scored if column.scores.task), None)
    if task and grouping.keys is not None:
        return _by_task(scored, grouping.keys, task, estimate.chosen, precision)
    return _by_group(scored, grouping.keys, estimate.chosen, precision)


def _by_group(
    columns: list[_Column], keys: list[str] | None, estimate: Estimate, precision: int | None
) -> Styler:
    """A row for each group, or without ``keys`` for each run, and a column for each score."""
    labels, rows = _numbered(columns, ["run"] if keys is None else keys)
    statistics = [
        _statistics(column.scores, own, estimate) for column, own in zip(columns, rows, strict=True)
    ]
    counts = pd.concat([each["n"] for each in statistics], axis=1).max(axis=1).sort_index()
    cells = {printable(key): _names(labels[key]) for key in labels}
    bold = []
    for (label, best, _), column in zip(columns, statistics, strict=True):
        name = free_name(printable(label), "tag", cells)
        texts = _texts(column, None if keys is None else counts.to_dict(), estimate, precision)
        cells[name] = [texts.get(row, "") for row in range(len(labels))]
        if best is not None and len(labels) > 1:
            bold.append((_best_rows(column, best), name))
    if keys is not None:
        cells[free_name("n", "runs", cells)] = [f"{count:.0f}" for count in counts]
        return styled(cells, bold, f"{estimate}, over n runs")

    # "diverged" may hold for one of the tags alone, and sorts first.
    statuses = pd.Series(np.concatenate([column.scores.status for column in columns]))
    if (statuses != "finished").any():
        worst = statuses.groupby(np.concatenate(rows)).min()
        cells[free_name("status", "run", cells)] = worst.tolist()
    return styled(cells, bold, None)


def _by_task(
    columns: list[_Column], keys: list[str], task: str, estimate: Estimate, precision: int | None
) -> Styler:
    """A row for each task, and a column for each score and group."""
    (tasks, rows), (groups, places) = _numbered(columns, [task]), _numbered(columns, keys)
    names = group_rows(groups, keys).labels
    statistics = [
        _statistics(column.scores, row * len(names) + place, estimate)
        for column, row, place in zip(columns, rows, places, strict=True)
    ]
    usual = pd.concat(statistics)["n"].mode().max()
    cells, bold = {printable(task): _names(tasks[task])}, []
    for (label, best, _), column in zip(columns, statistics, strict=True):
        headings = []
        for name in names:
            heading = name if name and len(columns) == 1 else f"{printable(label)} {name}".strip()
            headings.append(free_name(heading, "group", cells))
            cells[headings[-1]] = [""] * len(tasks)
        # Tasks differ in scale, so each row has decimals of its own.
        for row in range(len(tasks)):
            own = column[column.index // len(names) == row]
            texts = _texts(own, dict.fromkeys(own.index, usual), estimate, precision)
            for at, text in texts.items():
                cells[headings[at % len(names)]][row] = text
            if best is not None and len(names) > 1:
                bold += [([row], headings[at % len(names)]) for at in _best_rows(own, best)]
    what = f"{printable(columns[0].label)}: " if len(columns) == 1 else ""
    return styled(cells, bold, f"{what}{estimate}, over {usual} runs")


def _numbered(columns: list[_Column], keys: list[str]) -> tuple[pd.DataFrame, list[Integers]]:
    """The values of ``keys`` among all the runs, and the place among them of each column's runs."""
    runs = pd.concat([column.scores.runs[keys] for column in columns], ignore_index=True)
    groups = lay_out(runs, keys)
    ends = np.cumsum([len(column.scores.runs) for column in columns])
    return groups.heads(runs), np.split(groups.numbers(), ends[:-1])


def _measures(
    columns: Mapping[str, Any], shared: dict[str, Any], tags: list[str]
) -> Iterator[tuple[str | None, Measure, str | None]]:
    """Each column's own label, its measure, and whether its "min" or its "max" is best."""
    if not isinstance(columns, Mapping) or not columns or [] in columns.values():
        raise TypeError(
            f"columns={columns!r} is not valid. Use a dict from tags to how each is scored, "
            "such as {'val/loss': 'min'}."
        )
    for key, given in columns.items():
        matched = sorted(match_quietly(tags, [key], "tag")[0], key=natural_key)
        # What evaluations logged, as tag#1, has a column only if nothing else matches.
        matched = [tag for tag in matched if split_number(tag)[1] is None] or matched or [key]
        hows = given if isinstance(given, list | tuple) and given else [given]
        for tag, how in product(matched, hows):
            options: dict[str, Any] = dict(how) if isinstance(how, Mapping) else {"how": how}
            if unknown := [name for name in options if name not in _OPTIONS]:
                raise ValueError(
                    f"{key!r} has the option {some(unknown)}. Use {some(_OPTIONS, 9)}."
                )
            if options.get("how") in THRESHOLD_HOWS:
                options.setdefault("threshold", shared["threshold"])
            own = {name: options.pop(name) for name in ("label", "best") if name in options}
            measure = Measure(tag, **{**shared, "threshold": None, **options})
            best, label = own.get("best", measure.better_end), own.get("label")
            check_choice("best", best, ("min", "max", None))
            yield f"{tag} ({label})" if label and len(matched) > 1 else label, measure, best


def _heading(measure: Measure, *, in_full: bool = False) -> str:
    """``in_full`` adds the option that tells apart columns of one tag and one ``how``."""
    what = measure.how
    if what in THRESHOLD_HOWS:
        what = f"{measure.x} {what} {label_of(measure.threshold)}"
    if in_full:
        what += f" over {measure.x}" if what == "auc" else f", window {measure.window}"
    return f"{measure.tag} ({what})"


def _statistics(scores: Scores, cells: Integers, estimate: Estimate) -> pd.DataFrame:
    """The statistics of each cell of the table that has this score, given each run's cell."""
    present, numbers = np.unique(cells, return_inverse=True)
    table = replace(scores, task=None).described(numbers, len(present), estimate)
    table["diverged"] = np.bincount(numbers[scores.diverged & scores.is_in], minlength=len(table))
    table["unscored"] = table["nonfinite"] - table["diverged"]
    return table.set_axis(present)


def _best_rows(column: pd.DataFrame, best: str) -> Any:
    if "missed" in column.columns:  # One quick run does not make up for two that never got there.
        reached = column["n"] / (column["n"] + column["missed"] + column["nonfinite"])
        column = column[reached == reached.max()]
    return column.index[column["center"] == column["center"].agg(best)]


def _names(values: pd.Series) -> list[str]:
    distinct = lay_out(values.to_frame("value"), ["value"])
    labels = distinct_labels(values.take(distinct.rows(distinct.starts)).tolist(), "(missing)")
    return [labels[number] for number in distinct.numbers()]


def _texts(
    column: pd.DataFrame, counts: dict[Any, float] | None, estimate: Estimate, precision: int | None
) -> dict[Any, str]:
    """Each cell's number, its band, and the runs that are not in it."""
    decimals = _decimals(column) if precision is None else precision

    def number(value: float) -> str:
        too_small = 0 < abs(value) < 10.0**-decimals or decimals > 7
        if precision is None and (too_small or abs(value) >= 1e9):
            return f"{value:.3g}"
        return f"{value:z.{decimals}f}"

    band, texts = estimate.band_or_default, {}
    is_symmetric = band in ("std", "sem") or (band == "ci" and estimate.estimator == "mean")
    for row, cell in column.to_dict("index").items():
        text = number(cell["center"]) if cell["n"] else "NaN"
        if cell["n"] > 1 and is_symmetric:
            text += f" ± {number(cell['high'] - cell['center'])}"
        elif cell["n"] > 1:
            text += f" [{number(cell['low'])}, {number(cell['high'])}]"
        left_out = [what for what in _LEFT_OUT if cell.get(what)]
        if counts is not None:
            left_out = [f"{cell[what]} {what}" for what in left_out]
            left_out += [f"n={cell['n']}"] if cell["n"] != counts[row] else []
        texts[row] = f"{text} ({', '.join(left_out)})" if left_out else text
    return texts


def _decimals(column: pd.DataFrame) -> int:
    """As many as give the column's typical number its significant digits."""
    sizes = column["center"].abs()
    if not (sizes > 0).any():
        return 0
    return max(_SIGNIFICANT_DIGITS - 1 - math.floor(math.log10(sizes[sizes > 0].median())), 0)
