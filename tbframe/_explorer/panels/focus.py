"""What the panels that show one tag at a time share: the choice of that tag, and of a step."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from tbframe._analysis import positions
from tbframe._explorer.page.wire import pack
from tbframe._explorer.view import Scene
from tbframe._kinds import Kind
from tbframe._util.messages import some
from tbframe.errors import TbframeError

_MOST_RUNS = 24
_MOST_SAMPLES = 4
_TAGS_IN_REPORT, _STEPS_IN_REPORT = 24, 8
#: For each panel of a report.
_REPORT_BYTES = 4_000_000

#: From the rows of one run at one step, what the page shows of them.
Describe = Callable[[pd.DataFrame], dict[str, Any]]


def by_tag(
    scene: Scene, kind: Kind, entry: Callable[[str, Sequence[str], int], dict[str, Any]]
) -> dict[str, Any]:
    """The content of a panel, with an entry for the chosen tag or, in a report, for several.

    ``entry`` gets a tag, its runs, and how many bytes a report has for it.
    """
    view, survey = scene.view, scene.origin.survey
    runs = view.runs if scene.is_report else view.shown
    tags = list(view.tags if view.kind == kind else survey.tags(kind, runs))
    remarks = [] if tags else [f"The runs that are shown have no {kind.replace('pr_', 'PR ')}."]
    chosen = view.focus.get(kind, {}).get("tag")
    wanted = [chosen] if chosen in tags else tags[:1]
    if scene.is_report:
        wanted = list(dict.fromkeys([*wanted, *tags]))[:_TAGS_IN_REPORT]
        if len(wanted) < len(tags):
            remarks.append(f"The report holds {len(wanted)} of {len(tags):,} tags.")
        tags = [tag for tag in tags if tag in wanted]

    entries = []
    for tag in wanted:
        having = survey.runs_with(kind, tag, runs)
        made = entry(tag, having[:_MOST_RUNS], _REPORT_BYTES // len(wanted))
        if len(having) > _MOST_RUNS:
            made["remarks"].append(f"The first {_MOST_RUNS} of {len(having):,} runs are shown.")
        entries.append({"tag": tag, **made})
    return {"tags": tags, "entries": entries, "remarks": remarks}


def by_step(scene: Scene, kind: Kind, describe: Describe) -> dict[str, Any]:
    """The content of a panel that shows each run's latest point up to a step."""

    chosen = scene.view.focus.get(kind, {})
    #: In a report, by tag: the points that it would hold, with their ranks.
    offered: dict[str, list[tuple[int, pd.DataFrame]]] = {}

    def entry(tag: str, runs: Sequence[str], _: int) -> dict[str, Any]:
        rows = scene.read(kind, runs, [tag] if runs else [])
        steps = np.unique(positions(rows, "step")).astype(float)
        step = chosen.get("step")
        due = rows if step is None or rows.empty else rows[rows["step"] <= max(step, steps[0])]
        if not scene.is_report:
            items = [_item(point, describe) for point in _spread(due, 1)]
            return {"steps": steps, "items": items, "remarks": []}
        # What the report opens on comes first, then the latest, then the rest.
        points = [
            _spread(due, 1),
            _spread(rows, 1),
            sorted(_spread(rows, _STEPS_IN_REPORT), key=lambda point: -_place(point)[1]),
        ]
        ranked: dict[tuple[str, float], tuple[int, pd.DataFrame]] = {}
        for rank, some_points in enumerate(points):
            for point in some_points:
                ranked.setdefault(_place(point), (rank, point))
        offered[tag] = list(ranked.values())
        is_thinned = len(ranked) < len(rows[["run", "step"]].drop_duplicates())
        remark = f"A report holds about {_STEPS_IN_REPORT} steps of each run."
        return {"items": [], "remarks": [remark] if is_thinned else []}

    content = by_tag(scene, kind, entry)
    if scene.is_report:
        _fill_within_budget(content["entries"], offered, describe)
    return content


def media(rows: pd.DataFrame) -> dict[str, Any]:
    """The last images or clips of a step. Only these are loaded."""

    def load(value: Any) -> dict[str, Any]:
        try:
            return {"bytes": value.read(), "type": value.mime_type}
        except (TbframeError, OSError) as error:
            return {"failure": str(error)}

    return {"samples": list(map(load, rows["value"].iloc[-_MOST_SAMPLES:])), "count": len(rows)}


def _fill_within_budget(
    entries: list[dict[str, Any]],
    offered: Mapping[str, list[tuple[int, pd.DataFrame]]],
    describe: Describe,
) -> None:
    """Give the entries their items, the best ranked of all tags first, and name what is left."""
    by_name = {entry["tag"]: entry for entry in entries}
    queue = [
        (rank, turn, tag, point)
        for tag, own in offered.items()
        for turn, (rank, point) in enumerate(own)
    ]
    opened = entries[0]["tag"] if entries else None
    queue.sort(key=lambda each: (each[0], each[0] > 0 or each[2] != opened, each[1]))
    budget, left_out = _REPORT_BYTES, dict[str, dict[str, list[float]]]()
    for _, _, tag, point in queue:
        # Once one of a tag is too large, its others are not loaded to see.
        if tag not in left_out and (size := len(pack(item := _item(point, describe)))) <= budget:
            by_name[tag]["items"].append(item)
            budget -= size
        else:
            run, step = _place(point)
            left_out.setdefault(tag, {}).setdefault(run, []).append(step)
    for tag, entry in by_name.items():
        entry["items"].sort(key=lambda item: item["step"])
        entry["steps"] = sorted({item["step"] for item in entry["items"]})
        if tag in left_out:
            entry["remarks"].append(_left_out(left_out[tag]))


def _left_out(steps_by_run: Mapping[str, list[float]]) -> str:
    runs_by_steps: dict[str, list[str]] = {}
    for run, steps in steps_by_run.items():
        words = ", ".join(f"{step:.0f}" for step in sorted(steps))
        runs_by_steps.setdefault(f"step{'s' if steps[1:] else ''} {words}", []).append(run)
    named = "; ".join(
        f"{steps} of {some(sorted(runs), _MOST_RUNS)}" for steps, runs in runs_by_steps.items()
    )
    return f"To keep this panel within {_REPORT_BYTES / 1e6:g} MB, the report leaves out {named}."


def _place(point: pd.DataFrame) -> tuple[str, float]:
    return str(point["run"].iloc[0]), float(point["step"].iloc[0])


def _spread(rows: pd.DataFrame, most: int) -> list[pd.DataFrame]:
    """All the rows of each of some steps: for each run, evenly spread back from its last."""
    points = []
    for _, own in rows.groupby("run", observed=True, sort=False):
        steps = positions(own, "step")
        logged = np.unique(steps)
        places = np.unique(np.linspace(len(logged) - 1, 0, most).round().astype(int))
        points += [own[steps == step] for step in logged[places]]
    return points


def _item(point: pd.DataFrame, describe: Describe) -> dict[str, Any]:
    """Its time tells it from what a run that was started again logs at the same step."""
    time = str(point["wall_time"].iloc[-1]) if "wall_time" in point.columns else None
    run, step = _place(point)
    return {"run": run, "step": step, "time": time} | describe(point)
