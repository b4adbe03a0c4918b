"""The parts of the explorer that run a script in the page: charts and the summary table."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import anywidget
import pandas as pd
import traitlets
from plotly.offline import get_plotlyjs

from tbframe._analysis import summary
from tbframe._analysis.columns import ordered_codes
from tbframe._charts.colours import Group
from tbframe._charts.labels import is_missing, label_of
from tbframe._util.messages import printable
from tbframe._widgets.drawing import MOST_CHARTS
from tbframe._widgets.markup import asset, close_parts
from tbframe._widgets.sources import Survey
from tbframe._widgets.view import View

_MOST_ROWS = 200
_MOST_HPARAMS = 12

_LIBRARY_START = "const module = { exports: {} };"
_LIBRARY_END = """;
window.tbframePlotly = module.exports;
window.dispatchEvent(new Event("tbframe-plotly"));
export default { render() {} };
"""


class Library(anywidget.AnyWidget):  # type: ignore[misc]
    """Brings plotly.js from the installed package to the page, which so needs no network.

    Each explorer sends a new one, in case the page has lost the last, and all explorers use it.
    Were the old ones kept, a reloaded page would give up on fetching their megabytes.
    """

    _latest: ClassVar[Any] = None
    is_shared = True

    def __init__(self, box: Any) -> None:
        self._esm = "\n".join([_LIBRARY_START, get_plotlyjs(), _LIBRARY_END])
        super().__init__(layout={"display": "none"})
        self._box = box
        box.children += (self,)
        old, Library._latest = Library._latest, self
        if old is not None:
            old._box.children = [child for child in old._box.children if child is not old]
            close_parts(old)
            old.close()


class Charts(anywidget.AnyWidget):  # type: ignore[misc]
    """Plotly charts whose whole state is one trait.

    Plotly's FigureWidget is sent edits instead. Inside a box, a reloaded page goes back to the
    curves it began with, which are no longer the kernel's.
    """

    drawing: Any = traitlets.Dict().tag(sync=True)
    #: Set by the page when the user zooms.
    x_range: Any = traitlets.Any(None).tag(sync=True)

    def __init__(self) -> None:
        self._esm = asset("charts.js")
        super().__init__()


class Table(anywidget.AnyWidget):  # type: ignore[misc]
    """A row for each run and a column for each tag. The kernel sorts, as a page has only some."""

    cells: Any = traitlets.Dict().tag(sync=True)
    #: Set by the page: the key of a column, and whether it falls.
    order: Any = traitlets.List(default_value=["run", False]).tag(sync=True)

    def __init__(self) -> None:
        self._esm = asset("table.js")
        super().__init__()

    def fill(
        self, rows: pd.DataFrame, view: View, statistic: str, survey: Survey,
        groups: Mapping[str, Group],
    ) -> None:  # fmt: skip
        runs = pd.Index(view.runs, dtype=object)
        columns: dict[str, pd.Series] = {"run": pd.Series(range(len(runs)), runs)}
        # Of several attempts, the last speaks for the run.
        series = summary(rows[[c for c in ("run", "tag", "attempt", "step", "value") if c in rows]])
        series = series.astype({"run": str, "tag": str}).drop_duplicates(
            ["run", "tag"], keep="last"
        )
        logged = set(zip(series["run"], series["tag"], strict=True))
        for tag in view.tags[:MOST_CHARTS]:
            values = series[series["tag"] == tag].set_index("run")[statistic]
            columns[f"tag:{tag}"] = values.reindex(runs)
        columns["step:last step"] = survey.runs["last_step"].reindex(runs)
        for name in survey.differing[:_MOST_HPARAMS]:
            columns[f"hparam:{name}"] = survey.hparams[name].reindex(runs)

        key, falling = self.order if self.order[0] in columns else ("run", False)
        ranks = pd.Series(ordered_codes(columns[key]), runs).where(columns[key].notna())
        listed = ranks.sort_values(ascending=not falling, kind="stable").index[:_MOST_ROWS]

        def texts(key: str) -> list[str]:
            what, _, name = key.partition(":")
            if what == "run":
                return list(map(printable, listed))
            values = columns[key][listed].tolist()
            if what == "tag":
                pairs = zip(listed, values, strict=True)
                return [_number(value) if (run, name) in logged else "" for run, value in pairs]
            write = label_of if what == "hparam" else "{:,}".format
            return ["" if is_missing(value) else write(value) for value in values]

        remarks = [
            f"The first {most} of {count:,} {what} are listed."
            for most, count, what in (
                (_MOST_ROWS, len(runs), "runs"),
                (MOST_CHARTS, len(view.tags), "tags"),
                (_MOST_HPARAMS, len(survey.differing), "hyperparameters"),
            )
            if count > most
        ]
        self.cells = {
            "columns": [
                {"key": key, "title": printable(key.split(":", 1)[-1]), "texts": texts(key)}
                for key in columns
            ],
            "colours": [groups[run].colour for run in listed],
            "remarks": remarks,
        }


def _number(value: float) -> str:
    return "NaN" if math.isnan(value) else f"{value:.5g}"
