"""What changed between two profiles."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, NamedTuple, TypeGuard

import numpy as np
import pandas as pd

from tbframe._util.messages import check_choice, check_count, require, some, warn
from tbframe.errors import ProfileWarning
from tbframe.profiles._trace import Trace

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_AMOUNTS = ["self_share", "self_amount", "total_amount"]

#: These modifiers say how precisely perf samples, not what it counts.
_PRECISION = re.compile(r"(?<=[:/])([ukhIGH]*)[pP]+([ukhIGH]*)$")


class _Side(NamedTuple):
    #: ``_AMOUNTS`` by name.
    amounts: pd.DataFrame
    unit: str
    #: Empty if the profile does not say.
    events: set[str]
    hardware: set[str]


def compare(
    a: Trace | pd.DataFrame, b: Trace | pd.DataFrame, *, event: str | None = None
) -> pd.DataFrame:
    """Compare two traces or two perf reports by name, the largest change in self amount first.

    A share can rise while the cost falls, so the ratio and the order come from absolute amounts.
    Both profiles should therefore cover the same work. A ``ProfileWarning`` says if they record
    different hardware or events.

    Parameters
    ----------
    a, b : Trace or DataFrame
        Before and after, from ``read_trace`` or ``read_perf_report``.
    event : str, optional
        For traces, ``"host"`` time (the default) or ``"device"`` time. For reports that hold
        several events, the one to compare.

    Returns
    -------
    DataFrame
        ``name``; ``self_share``, ``self_amount`` and ``total_amount``, each with ``_a`` and
        ``_b``; ``self_change`` (b less a), ``self_ratio`` (b over a) and ``unit``. Where a side
        does not list a name its columns and the ratio are NaN, and the change counts it as 0.

    Examples
    --------
    >>> from tbframe.profiles import compare, read_perf_report
    >>> before = read_perf_report("profiles/perf/before.txt")
    >>> after = read_perf_report("profiles/perf/after.txt")
    >>> compare(before, after)["name"].head(1).tolist()
    ['multiply']
    """
    if isinstance(a, Trace) and isinstance(b, Trace):
        event = "host" if event is None else event
        check_choice("event", event, ("host", "device"))
        before, after = _trace_side("a", a, event), _trace_side("b", b, event)
    elif _is_report(a) and _is_report(b):
        before, after = _report_side("a", a, event), _report_side("b", b, event)
    else:
        raise TypeError(
            f"compare() got {type(a).__name__} and {type(b).__name__}. Pass two results of "
            "read_trace(), or two of read_perf_report() with all their columns."
        )
    _warn_of_differences(before, after)

    both = before.amounts.add_suffix("_a").join(after.amounts.add_suffix("_b"), how="outer")
    table = both[[f"{column}_{side}" for column in _AMOUNTS for side in "ab"]].copy()
    old, new = (side.amounts.reindex(table.index, fill_value=0.0) for side in (before, after))
    table["self_change"] = new["self_amount"] - old["self_amount"]
    table["self_ratio"] = table["self_amount_b"] / table["self_amount_a"]
    table["unit"] = before.unit if before.unit == after.unit else f"{before.unit} / {after.unit}"
    # Shares decide only where the amounts are unknown or change alike.
    share_change = (new["self_share"] - old["self_share"]).abs()
    order = np.lexsort((-share_change, -table["self_change"].abs()))
    return table.take(order).reset_index()


def plot_comparison(comparison: pd.DataFrame, *, top: int = 15, ax: Axes | None = None) -> Figure:
    """Draw the first rows of a comparison as pairs of bars: the self amounts of a and of b.

    Parameters
    ----------
    comparison : DataFrame
        From ``compare``, filtered or sorted as you like.
    top : int
        How many rows to draw.
    ax : matplotlib.axes.Axes, optional
        Where to draw. A new figure by default.

    Examples
    --------
    >>> from tbframe.profiles import compare, plot_comparison, read_trace
    >>> narrow = read_trace("profiles/narrow.pt.trace.json.gz")
    >>> wide = read_trace("profiles/wide.pt.trace.json.gz")
    >>> plot_comparison(compare(narrow, wide), top=8).savefig("change.png")
    """
    needed = {"name", "self_amount_a", "self_amount_b", "self_ratio", "unit"}
    if not isinstance(comparison, pd.DataFrame) or not needed <= set(comparison.columns):
        raise TypeError("plot_comparison() needs the frame that compare() returns.")
    require("matplotlib", "notebook")
    from tbframe.profiles import _charts

    return _charts.comparison_bars(comparison.head(check_count("top", top)), ax)


def _is_report(value: object) -> TypeGuard[pd.DataFrame]:
    needed = {"name", "event", "hardware", *_AMOUNTS}
    return isinstance(value, pd.DataFrame) and needed <= set(value.columns)


def _trace_side(label: str, trace: Trace, where: str) -> _Side:
    times = trace.time_by_op().groupby("name").sum(numeric_only=True)
    own, total = times[f"self_{where}_us"], times[f"total_{where}_us"]
    amounts = pd.DataFrame(
        {"self_share": own / own.sum(), "self_amount": own, "total_amount": total}
    )
    recorded = {
        "host time": trace.ops["kind"].isin(["operator", "annotation"]).any(),
        "device time": trace.ops["total_device_us"].any(),
        "Python calls": (trace.ops["kind"] == "python").any(),
    }
    if where == "device":
        if not recorded["device time"]:
            raise ValueError(f"Trace {label} has no device time. Compare with event='host'.")
        amounts = amounts[total > 0]
    events = {what for what, is_recorded in recorded.items() if is_recorded}
    return _Side(amounts, f"{where} µs", events, set(trace.files["hardware"].dropna()))


def _report_side(label: str, report: pd.DataFrame, event: str | None) -> _Side:
    plain = {name: _without_precision(name) for name in report["event"].dropna().unique()}
    if event is not None:
        chosen = [name for name in plain if name == event] or [
            name for name in plain if plain[name] == _without_precision(event)
        ]
        if not chosen:
            raise ValueError(f"Report {label} has no event {event!r}. It has {some(list(plain))}.")
        report, plain = report[report["event"] == chosen[0]], {chosen[0]: plain[chosen[0]]}
    if len(plain) > 1:
        raise ValueError(
            f"Report {label} holds the events {some(list(plain))}. Choose one with event=."
        )
    # A symbol has a row for each command and object that it was seen in.
    amounts = report.groupby("name")[_AMOUNTS].sum(min_count=1)
    events = set(plain.values())
    unit = next(iter(events), "events")
    unit += " ns" if unit.startswith(("cpu-clock", "task-clock")) else ""
    return _Side(amounts, unit, events, set(report["hardware"].dropna()))


def _without_precision(event: str) -> str:
    return _PRECISION.sub(r"\1\2", event).removesuffix(":")


def _warn_of_differences(a: _Side, b: _Side) -> None:
    pairs = {"hardware": (a.hardware, b.hardware), "events": (a.events, b.events)}
    differences = [
        f"different {what} (a: {some(sorted(first))}; b: {some(sorted(second))})"
        for what, (first, second) in pairs.items()
        if first and second and first != second
    ]
    if differences:
        warn(
            ProfileWarning(
                f"The profiles record {' and '.join(differences)}, so a change may not come from "
                "the code. Record both in the same way on the same machine."
            )
        )
