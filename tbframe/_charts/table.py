"""The results table behind ``df.tb.table``, for a notebook and for LaTeX."""

import copy
import html
import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.io.formats.style import Styler

from tbframe._analysis.columns import column_list, free_name
from tbframe._analysis.pooling import warn_of_pooling
from tbframe._analysis.scores import THRESHOLD_HOWS, Measure, Scores, score_runs
from tbframe._analysis.series import lay_out
from tbframe._analysis.statistics import Estimate
from tbframe._charts.labels import distinct_labels, group_rows, label_of
from tbframe._util.messages import check_choice, check_count, printable, some

_SIGNIFICANT_DIGITS = 4
_OPTIONS = ("how", "window", "threshold", "x", "best", "label")

# Whole words of a tag, which say whether its last value or its area is better low or high.
_BETTER = {
    "min": {"loss", "error", "err", "perplexity", "ppl", "nll", "mse", "rmse", "mae", "wer", "fid"},
    "max": {"accuracy", "acc", "reward", "rew", "return", "success", "f1", "auc", "bleu", "iou"},
}
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$"}
    | {"`": r"\textasciigrave{}"}
)
#: Our formatters ask this, so that ``to_latex`` need not replace those that a user has set since.
_FOR_LATEX = ContextVar("for_latex", default=False)


class _Note(str):
    """The caption that we give a table, which a paper words for itself."""


class ResultsTable(Styler):
    """A Styler of text, which escapes it for LaTeX or for HTML, whichever is asked for."""

    def to_latex(self, buf: Any = None, **options: Any) -> Any:
        table: Any = copy.deepcopy(self)
        if isinstance(table.caption, _Note):
            table.caption = None
        if not options.get("hrules"):  # Those are booktabs' rules; these need no package.
            rules: Any = [
                {"selector": f"{at}rule", "props": ":hline;"} for at in ("top", "mid", "bottom")
            ]
            table.set_table_styles(rules, overwrite=False)
        token = _FOR_LATEX.set(True)
        try:
            return Styler.to_latex(table, buf, **{"convert_css": True, **options})
        finally:
            _FOR_LATEX.reset(token)

    def __repr__(self) -> str:
        return self.data.to_string(index=False)  # type: ignore[attr-defined, no-any-return]


def _escaped(text: object) -> str:
    return _latex(text) if _FOR_LATEX.get() else html.escape(str(text))


def _latex(text: object) -> str:
    escaped = re.sub(r"(?<![\w-])-(?=\d)", "$-$", str(text).translate(_LATEX))
    escaped = re.sub("-(?=-)", "-{}", escaped)  # Two hyphens would become a dash.
    # At the start of a row, these would be read as options of the line break before it.
    return f"{{}}{escaped}" if escaped.lstrip().startswith(("[", "*")) else escaped


def table(
    frame: pd.DataFrame, columns: Mapping[str, Any], by: str | Sequence[str] | None,
    shared: dict[str, Any], estimate: Estimate, precision: int | None,
) -> Styler:  # fmt: skip
    """Return a row for each group or run, and a column for each score. ``shared`` are defaults."""
    is_grouped = by is not None or estimate.is_chosen
    keys = column_list("by", by) if is_grouped else ["run"]
    precision = None if precision is None else check_count("precision", precision, least=0)
    estimate = replace(estimate, band=estimate.band_or_default)
    wanted = list(_columns(columns, shared))
    measures = [measure for _, measure, _ in wanted]
    if shared["threshold"] is not None and all(each.threshold is None for each in measures):
        raise ValueError(
            f"threshold={shared['threshold']!r} applies to no column. "
            "Score a tag by 'above' or 'below'."
        )
    scores = [score_runs(frame, measure, keys, "table") for measure in measures]
    if is_grouped:
        warn_of_pooling(frame[frame["tag"].isin(list(columns))], keys)

    # A group has a row if it has any of the tags.
    runs = pd.concat([each.runs[keys] for each in scores], ignore_index=True)
    groups = group_rows(runs, keys)
    rows = np.split(groups.numbers, np.cumsum([len(each.runs) for each in scores])[:-1])
    statistics = [_statistics(each, at, estimate) for each, at in zip(scores, rows, strict=True)]
    counts = pd.concat([each["n"] for each in statistics], axis=1).max(axis=1).sort_index()

    cells = {printable(key): _names(groups.values[key]) for key in keys}
    bold = []
    headings = Counter(map(_heading, measures))
    for (label, measure, best), column in zip(wanted, statistics, strict=True):
        if label is None:
            label = _heading(measure, in_full=headings[_heading(measure)] > 1)
        name = free_name(printable(label), "tag", cells)
        texts = _texts(column, counts.to_dict() if is_grouped else None, estimate, precision)
        cells[name] = [texts.get(row, "") for row in range(len(counts))]
        if best is not None and len(counts) > 1:
            bold.append((_best_rows(column, best), name))
    if is_grouped:
        cells[free_name("n", "runs", cells)] = [f"{count:.0f}" for count in counts]

    styler = ResultsTable(pd.DataFrame(cells, dtype=object)).hide(axis="index")
    styler.format(_escaped).format_index(_escaped, axis="columns")
    # The classes keep MathJax away from dollar signs.
    styler.set_table_attributes('class="tex2jax_ignore mathjax_ignore"')
    for subset in bold:
        styler.set_properties(subset, **{"font-weight": "bold"})
    return styler.set_caption(_Note(f"{estimate}, over n runs")) if is_grouped else styler


def _columns(
    columns: Mapping[str, Any], shared: dict[str, Any]
) -> Iterator[tuple[str | None, Measure, str | None]]:
    """Each column's own label, its measure, and whether its "min" or its "max" is best."""
    if not isinstance(columns, Mapping) or not columns or [] in columns.values():
        raise TypeError(
            f"columns={columns!r} is not valid. Use a dict from tags to how each is scored, "
            "such as {'val/loss': 'min'}."
        )
    for tag, hows in columns.items():
        for how in hows if isinstance(hows, list | tuple) and hows else [hows]:
            options: dict[str, Any] = dict(how) if isinstance(how, Mapping) else {"how": how}
            if unknown := [name for name in options if name not in _OPTIONS]:
                raise ValueError(
                    f"{tag!r} has the option {some(unknown)}. Use {some(_OPTIONS, 9)}."
                )
            if options.get("how") in THRESHOLD_HOWS:
                options.setdefault("threshold", shared["threshold"])
            own = {name: options.pop(name) for name in ("label", "best") if name in options}
            options = {**shared, "threshold": None, **options}
            measure = Measure(tag, **options)
            best = own.get("best", _better_end(measure))
            check_choice("best", best, ("min", "max", None))
            yield own.get("label"), measure, best


def _heading(measure: Measure, *, in_full: bool = False) -> str:
    """``in_full`` adds the option that tells apart columns of one tag and one ``how``."""
    what = measure.how
    if what in THRESHOLD_HOWS:
        what = f"{measure.x} {what} {label_of(measure.threshold)}"
    if in_full:
        what += f" over {measure.x}" if what == "auc" else f", window {measure.window}"
    return f"{measure.tag} ({what})"


def _better_end(measure: Measure) -> str | None:
    if measure.how not in ("last", "auc"):
        return "max" if measure.how == "max" else "min"
    words = set(re.findall("[a-z0-9]+", str(measure.tag).lower()))
    ends = [end for end, known in _BETTER.items() if words & known]
    return ends[0] if len(ends) == 1 else None


def _statistics(scores: Scores, rows: Any, estimate: Estimate) -> pd.DataFrame:
    """The statistics of each row of the table that has this score."""
    table, numbers = replace(scores, runs=pd.DataFrame({"row": rows})).by(["row"], estimate)
    table["diverged"] = np.bincount(numbers[scores.diverged], minlength=len(table))
    table["unscored"] = table["nonfinite"] - table["diverged"]
    return table.set_index("row")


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

    is_students = estimate.band == "ci" and estimate.estimator in (None, "mean")
    is_symmetric, texts = is_students or estimate.band in ("std", "sem"), {}
    for row, cell in column.to_dict("index").items():
        text = number(cell["center"]) if cell["n"] else "NaN"
        if cell["n"] > 1 and is_symmetric:
            text += f" ± {number(cell['high'] - cell['center'])}"
        elif cell["n"] > 1:
            text += f" [{number(cell['low'])}, {number(cell['high'])}]"
        left_out = [what for what in ("diverged", "missed", "unscored") if cell.get(what)]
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
