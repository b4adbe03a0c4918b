"""The Code panel: Python that leaves the explorer's frame in ``selection``, and draws it."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from tbframe._explorer.panels.panel import Panel
from tbframe._explorer.view import Scene

_LINE = 88
#: Beyond this many, colours tell no runs apart and would only bury the code.
_MOST_COLOURS = 100


def content(scene: Scene) -> dict[str, Any]:
    return {"code": code_of(scene)}


def code_of(scene: Scene) -> str:
    origin, view = scene.origin, scene.view
    function, arguments = origin.call(view.kind, view.hue)
    if list(view.runs) != list(origin.survey.runs.index):
        arguments.append(_keyword("runs", view.runs))
    arguments.append(_keyword("tags", view.tags_to_read))
    lines = ["import tbframe", ""]
    if stand_in := next(
        (w for w in (function.split(".")[0], arguments[0]) if w[:5] == "YOUR_"), ""
    ):
        lines.append(f"# No variable holds the source as it was explored. Replace {stand_in}.")
    lines.append(_call(f"selection = {function}", arguments))
    if view.kind != "scalars":
        step = view.focus.get(view.kind, {}).get("step")
        latest = "" if step is None else f".tb.select(steps=slice({int(step) + 1}))"
        return "\n".join([*lines, f"selection{latest}.tb.show(steps='last')"])

    if view.x_is_tag:
        lines.append(f"selection = selection.tb.with_tag({view.x!r}, interpolate=True)")
        if view.tags_to_read != view.tags:
            lines.append(_call("selection = selection.tb.select", [_keyword("tags", view.tags)]))
    elif view.x in ("elapsed", "active") and view.x not in origin.columns:
        lines.append("selection = selection.tb.with_time()")
    if view.smoothing:
        lines.append(f"selection = selection.tb.smooth({view.smoothing!r})")
    return "\n".join([*lines, *_drawing(scene)])


def _drawing(scene: Scene) -> list[str]:
    view = scene.view
    keywords = [_keyword(name, value) for name, value in _plot_options(scene).items()]
    shown = tuple(tag for tag in view.tags if tag in view.matching_tags)
    charts = _charts(shown, view.overlay)
    if len(charts) == len(shown):
        if shown != view.tags:
            keywords.insert(0, _keyword("tags", shown))
        lines = [_call("figure = selection.tb.plot", keywords)]
    else:
        size = f"figsize=(9, {3 * len(charts)})"
        plot = _call("selection.tb.plot", ["tags", "col=[]", "ax=axes", *keywords])
        lines = [
            "",
            "from matplotlib import pyplot",
            "",
            _keyword("charts", charts).replace("=", " = ", 1),
            f"figure, _ = pyplot.subplots(len(charts), {size}, layout='constrained')",
            "for tags, axes in zip(charts, list(figure.axes)):",
            textwrap.indent(plot, "    "),
        ]
    for at, tags in enumerate(charts):
        if (y_range := view.y_ranges.get(tags[0])) is not None:
            lines.append(f"figure.axes[{at}].set_ylim{y_range!r}")
    return lines


def _plot_options(scene: Scene) -> dict[str, Any]:
    view = scene.view
    groups = [scene.groups[run] for run in view.shown]
    palette = {group.key: group.colour for group in groups}
    options = {
        "runs": view.shown if view.shown != view.runs else None,
        "x": view.x_column if view.x != "step" else None,
        "hue": view.hue[0] if len(view.hue) == 1 else view.hue or None,
        **(view.estimate if view.is_averaged else {}),
        "logx": view.logx or None,
        "logy": view.logy or None,
        "xlim": view.x_range,
        "ylim": view.ylim,
        "palette": palette if 0 < len(palette) <= _MOST_COLOURS else None,
    }
    given = {name: value for name, value in options.items() if value is not None}
    return given | ({"ci": None} if view.hue and not view.band else {})


def _charts(shown: Sequence[str], overlay: Sequence[Sequence[str]]) -> list[list[str]]:
    """The tags of each chart, as the page has them."""
    charts: list[list[str]] = []
    placed: set[str] = set()
    for tag in shown:
        together = next((tags for tags in overlay if tag in tags), (tag,))
        if tags := [each for each in together if each in shown and each not in placed]:
            charts.append(tags)
            placed.update(tags)
    return charts


def _keyword(name: str, value: Any) -> str:
    """``name=value``, with a line for each item if it is long."""
    if isinstance(value, tuple) and name != "xlim":
        value = list(value)
    line = f"{name}={value!r}"
    if len(line) < _LINE - 4 or isinstance(value, str):
        return line
    if isinstance(value, Mapping):
        return "\n".join([f"{name}={{", *(f"    {k!r}: {v!r}," for k, v in value.items()), "}"])
    return "\n".join([f"{name}=[", *(f"    {each!r}," for each in value), "]"])


def _call(function: str, arguments: Sequence[str]) -> str:
    line = f"{function}({', '.join(arguments)})"
    if len(line) <= _LINE and "\n" not in line:
        return line
    return "\n".join([f"{function}(", *(textwrap.indent(f"{a},", "    ") for a in arguments), ")"])


PANEL = Panel(place=90, kind=None, content=content)
