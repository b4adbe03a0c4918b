"""What the explorer is set to show: as a frame, and as the Python that gives the same."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from tbframe._analysis import smooth, with_time
from tbframe._kinds.table import Kind
from tbframe._widgets.sources import Origin

_LINE = 88


@dataclass(frozen=True, slots=True)
class View:
    kind: Kind
    runs: tuple[str, ...]
    #: Only those that one of the runs has: a name that matches no tag would be taken for a glob.
    tags: tuple[str, ...]
    smoothing: float
    x: str
    hue: str | None
    band: bool

    def derive(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Add to the selected rows what the charts draw."""
        if self.kind != "scalars":
            return rows
        if self.x not in rows.columns:
            rows = with_time(rows)
        return smooth(rows, self.smoothing) if self.smoothing else rows

    def code(
        self, origin: Origin, logy: bool, x_range: Sequence[float] | None, step: int | None
    ) -> str:
        """Python that leaves the explorer's frame in ``selection``, and draws it."""
        function, arguments = origin.call(self.kind, self.hue)
        if list(self.runs) != list(origin.survey.runs.index):
            arguments.append(_names("runs", self.runs))
        arguments.append(_names("tags", self.tags))
        lines = ["import tbframe", "", _call(f"selection = {function}", arguments)]
        if self.kind != "scalars":
            latest = "" if step is None else f".tb.select(steps=slice({step + 1}))"
            return "\n".join([*lines, f"selection{latest}.tb.show(steps='last')"])

        options: dict[str, Any] = {}
        if self.x != "step":
            options["x"] = self.x
            if self.x not in origin.columns:
                lines.append("selection = selection.tb.with_time()")
        if self.smoothing:
            lines.append(f"selection = selection.tb.smooth({self.smoothing!r})")
        if self.hue is not None:
            options |= {"hue": self.hue} | ({} if self.band else {"ci": None})
        if logy:
            options["logy"] = True
        keywords = [f"{name}={value!r}" for name, value in options.items()]
        lines.append(_call("figure = selection.tb.plot", keywords))
        if x_range is not None:
            lines += ["for axes in figure.axes:", f"    axes.set_xlim{tuple(x_range)!r}"]
        return "\n".join(lines)


def _names(keyword: str, names: Sequence[str]) -> str:
    line = f"{keyword}={list(names)!r}"
    if len(line) < _LINE - 4:
        return line
    return "\n".join([f"{keyword}=[", *(f"    {name!r}," for name in names), "]"])


def _call(function: str, arguments: list[str]) -> str:
    line = f"{function}({', '.join(arguments)})"
    if len(line) <= _LINE:
        return line
    return "\n".join([f"{function}(", *(textwrap.indent(f"{a},", "    ") for a in arguments), ")"])
