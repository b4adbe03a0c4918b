"""From a frame to a chart: choose the rows, average the groups, and sort lines into panels."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from tbframe._analysis import (
    ESTIMATES,
    SCALAR_COLUMNS,
    X_AXES,
    Estimate,
    Floats,
    Layout,
    Normalize,
    TaskColumn,
    Tasks,
    aligned_statistics,
    attempts_of,
    downsample,
    floats,
    is_profile,
    is_statistics,
    lay_out,
    lay_out_points,
    need_columns,
    positions,
    profile_as_statistics,
    samples,
    seconds,
    select,
    series_columns,
    statistics_keys,
    step_means,
    with_x,
)
from tbframe._charts.distributions import percentile_lines, pr_lines
from tbframe._charts.labels import Groups, Labels, group_rows
from tbframe._charts.model import Chart, Line, Panel
from tbframe._kinds import kind_of
from tbframe._util.messages import check_choice
from tbframe._util.names import Selection

_PR_CURVES_OF_ONE_RUN = 6
#: Runs that begin or end within this part of an average's length do so together.
_RAGGED = 0.02


def chart_of(
    frame: pd.DataFrame,
    *,
    runs: Selection = None,
    tags: Selection = None,
    x: str | None = None,
    hue: Sequence[str] = (),
    col: Sequence[str] = ("tag",),
    style: Sequence[str] = (),
    labels: Labels = None,
    ci: float | None = 0.95,
    align: str = "interpolate",
    estimator: str | None = None,
    band: str | None = None,
    tasks: TaskColumn = None,
    normalize: Normalize = None,
    check_pooling: bool = False,
) -> Chart:
    """Chart scalars, their statistics or profiles, histograms or PR curves, at full resolution.

    The columns in ``col`` choose a line's panel, those in ``hue`` its colour and those in ``style``
    its dashes. Given a hue, an estimator or a band, the runs that share all three are averaged,
    unless ``ci`` is None. Tags never are. ``check_pooling`` warns of runs in a group that are
    not independent.
    """
    band_name = "interval of the mean"
    if is_profile(frame):
        frame, band_name = profile_as_statistics(frame), "interval"
    kind: str = "statistics" if is_statistics(frame) else kind_of(frame)
    estimate = Estimate(estimator, band, 0.95 if ci is None else ci)
    _check(kind, estimate, ci, align, labels)
    hue, style = list(hue), list(style)
    averaged = kind == "scalars" and ci is not None and (bool(hue) or estimate.is_chosen)
    if kind == "statistics":
        told_apart = [key for key in dict.fromkeys([*hue, *col, *style]) if key != "tag"]
        keys, own_x = statistics_keys(frame, "plot", told_apart if hue else ())
        hue, x = hue or [key for key in keys if key not in told_apart], x or own_x
    else:
        need_columns(frame, SCALAR_COLUMNS if kind == "scalars" else SCALAR_COLUMNS[:3], "plot")
    if kind == "pr_curves" and x not in (None, "recall"):
        raise ValueError(f"x={x!r} is not valid: PR curves are drawn against 'recall'.")
    x = x or ("recall" if kind == "pr_curves" else "step")
    is_tag = x not in frame.columns and x not in X_AXES
    frame, scale = with_x(frame, x, "plot"), Tasks(tasks, normalize)
    need_columns(frame, [x, *hue, *col, *style, *scale.named], "plot")
    if is_tag and tags is None:
        frame = frame[frame["tag"] != x]
    if runs is not None or tags is not None:
        frame = select(frame, runs, tags)
    if kind == "pr_curves" and (hue == ["step"] or (not hue and frame["run"].nunique() == 1)):
        frame, hue = downsample(frame, _PR_CURVES_OF_ONE_RUN), ["step"]
    elif kind == "pr_curves":
        frame = select(frame, steps="last")

    # Whatever else shares a panel is told apart by colour, or if that is taken, by dashes.
    shares_tags = "tag" not in [*hue, *col, *style] and frame["tag"].nunique() > 1
    if not hue and not averaged and kind != "statistics" and "run" not in col:
        hue = [] if shares_tags and frame["run"].nunique() == 1 else ["run"]
    if not hue and "tag" not in col:
        hue = ["tag"]
    elif shares_tags:
        style = [*style, "tag"]

    # Each way gives a row of labels for each line, the lines, and the names of their bands.
    by, bands = list(dict.fromkeys([*hue, *col, *style, "tag"])), list[str]()
    if kind == "histograms":
        heads, lines, bands = percentile_lines(frame, x)
    elif kind == "pr_curves":
        heads, lines = pr_lines(frame)
    elif kind == "statistics":
        is_chosen = set(ESTIMATES) <= set(frame.columns)
        heads, lines = _statistics_lines(frame, frame[by], x, is_chosen)
        bands = ["low to high" if is_chosen else band_name]
    elif averaged and "run" not in by:
        frame, task = samples(frame, by, scale, check_pooling=check_pooling)
        (heads, lines), bands = _average_lines(frame, by, x, estimate, align, task), [str(estimate)]
    else:
        if normalize is not None and (task := scale.column_in(frame.drop_duplicates("run"), [])):
            frame = scale.normalized(frame, task)
        heads, lines = _series_lines(frame, by, x)

    # The legend's title names only the colours, so panels and dashes name their own columns.
    named = [key for key in [*col, *style] if key not in ("run", "tag")]
    titles, styles = (group_rows(heads, keys, labels=labels, named=named) for keys in (col, style))
    colours = group_rows(heads, hue, labels=labels)
    panels = [Panel(title, []) for title in titles.labels]
    for at, line in enumerate(_labelled(lines, heads, colours, styles)):
        if len(line.x):
            panels[titles.numbers[at]].lines.append(line)
    kind = "scalars" if kind == "statistics" else kind
    return Chart(kind, x, frame[x].dtype, panels, colours, styles, bands)


def _check(kind: str, estimate: Estimate, ci: float | None, align: str, labels: Labels) -> None:
    if kind not in ("scalars", "statistics", "histograms", "pr_curves"):
        raise TypeError(
            f"plot() needs numbers in the column 'value', but it holds {kind}. "
            "For images, audio and text, use df.tb.show()."
        )
    check_choice("align", align, ("interpolate", "exact"))
    if estimate.is_chosen and kind != "scalars":
        raise ValueError(f"estimator= and band= apply to scalars, and this frame holds {kind}.")
    if estimate.is_chosen and ci is None:
        raise ValueError("ci=None draws every run, so estimator= and band= do not apply.")
    if not (labels is None or isinstance(labels, Mapping) or callable(labels)):
        raise TypeError(
            f"labels={labels!r} is not valid. Use a dict from names to labels, or a function."
        )


def _labelled(
    lines: list[Line], heads: pd.DataFrame, colours: Groups, styles: Groups
) -> Iterator[Line]:
    """Give each line its names, and keep the points that have a place on the x axis."""
    runs = heads["run"].tolist() if "run" in heads.columns else None
    attempts = attempts_of(heads).tolist() if "attempt" in heads.columns else [None] * len(heads)
    for at, (line, tag) in enumerate(zip(lines, heads["tag"].tolist(), strict=True)):
        if not (placed := np.isfinite(line.x)).all():
            line = line.take(np.flatnonzero(placed))
        if line.n is None and runs:
            line = line._replace(run=str(runs[at]), attempt=attempts[at])
        colour, style = int(colours.numbers[at]), int(styles.numbers[at])
        yield line._replace(tag=str(tag), colour=colour, style=style)


def _series_lines(frame: pd.DataFrame, by: list[str], x: str) -> tuple[pd.DataFrame, list[Line]]:
    # Where steps repeat or go back, a line in step order would zigzag through time.
    order = x if x in ("wall_time", "elapsed", "active") else "step"
    keys = list(dict.fromkeys([*series_columns(frame), *by]))
    layout = lay_out_points(frame, keys, positions(frame, order))
    columns = [layout.arrange(floats(frame, n)) for n in ("value", "raw") if n in frame.columns]
    layout, columns = step_means(layout, [layout.arrange(positions(frame, "step"))], *columns)
    ys: Iterator[Any] = ([column[part] for column in columns] for part in layout.slices())
    return layout.heads(frame), [
        Line(a, *b) for a, b in zip(_xs(frame, layout, x), ys, strict=True)
    ]


def _xs(frame: pd.DataFrame, layout: Layout, x: str) -> Iterator[Floats]:
    """Each line's x. Most lines have the steps of the one before, and then share its array."""
    column = layout.arrange(
        frame[x].to_numpy() if frame[x].dtype == np.int64 else seconds(frame, x)
    )
    latest = converted = column[:0]
    for part in layout.slices():
        if not np.array_equal(column[part], latest):
            latest, converted = column[part], np.asarray(column[part], float)
        yield converted


def _average_lines(
    frame: pd.DataFrame, by: list[str], x: str, estimate: Estimate, align: str, task: str | None
) -> tuple[pd.DataFrame, list[Line]]:
    # Under other names, so that a hyperparameter called "n" or "mean" clashes with nothing.
    keys = {f"_{at}": frame[name].array for at, name in enumerate(by)}
    points = frame.filter(list({*SCALAR_COLUMNS, "attempt", x, task or x})).assign(**keys)
    table = aligned_statistics(points, list(keys), x, align, estimate, task)
    if "raw" in frame.columns:
        points["value"] = floats(frame, "raw")
        plain = Estimate(estimate.estimator, "ci")
        table["raw"] = aligned_statistics(points, list(keys), x, align, plain, task)["center"]
    labels = table[list(keys)].set_axis(by, axis=1)
    heads, lines = _statistics_lines(table, labels, x, estimate.is_chosen)
    return heads, list(map(_without_ragged_ends, lines))


def _without_ragged_ends(line: Line) -> Line:
    """Where runs end a few steps apart, their average would leap to the level of the last one."""
    assert line.n is not None
    assert line.nonfinite is not None
    runs, margin = line.n + line.nonfinite, _RAGGED * (line.x[-1] - line.x[0])
    head, tail = runs[line.x <= line.x[0] + margin], runs[line.x >= line.x[-1] - margin]
    return line.take(slice(int(head.argmax()), len(runs) - int(tail[::-1].argmax())))


def _statistics_lines(
    table: pd.DataFrame, keys: pd.DataFrame, x: str, is_chosen: bool
) -> tuple[pd.DataFrame, list[Line]]:
    y, low, high = ESTIMATES if is_chosen else ("mean", "ci_low", "ci_high")
    layout = lay_out(keys, list(keys.columns), positions(table, x))
    parts = _split(table, layout, [x, y, "raw", "n", "nonfinite", low, high])
    return layout.heads(keys), [Line(*a[:5])._replace(bands=(a[5:],)) for a in parts]


def _split(frame: pd.DataFrame, layout: Layout, names: list[str]) -> list[tuple[Any, ...]]:
    """These columns of each group, with None for one that the frame lacks."""
    columns = [layout.arrange(seconds(frame, n)) if n in frame.columns else None for n in names]
    return [tuple(None if c is None else c[part] for c in columns) for part in layout.slices()]
