"""What the panels that show one tag at a time share: the choice of that tag, and of a step."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from tbframe._analysis.columns import positions
from tbframe._explorer.page.wire import pack
from tbframe._explorer.view import Scene
from tbframe._kinds import Kind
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

    def entry(tag: str, runs: Sequence[str], budget: int) -> dict[str, Any]:
        rows = scene.read(kind, runs, [tag] if runs else [])
        if scene.is_report:
            return _within_budget(rows, describe, budget)
        steps = np.unique(positions(rows, "step")).astype(float)
        if (step := scene.view.focus.get(kind, {}).get("step")) is not None and len(steps):
            rows = rows[rows["step"] <= max(step, steps[0])]
        points = _spread(rows, 1)
        return {"steps": steps, "items": [_item(each, describe) for each in points], "remarks": []}

    return by_tag(scene, kind, entry)


def media(rows: pd.DataFrame) -> dict[str, Any]:
    """The last images or clips of a step. Only these are loaded."""

    def load(value: Any) -> dict[str, Any]:
        try:
            return {"bytes": value.read(), "type": value.mime_type}
        except (TbframeError, OSError) as error:
            return {"failure": str(error)}

    return {"samples": list(map(load, rows["value"].iloc[-_MOST_SAMPLES:])), "count": len(rows)}


def _within_budget(rows: pd.DataFrame, describe: Describe, budget: int) -> dict[str, Any]:
    """Points spread over each run, of which the latest are the last to be left out."""
    spread = _spread(rows, _STEPS_IN_REPORT)
    last_steps = {str(point["run"].iloc[0]): point["step"].iloc[0] for point in spread}
    items = []
    for point in sorted(
        spread, key=lambda p: last_steps[str(p["run"].iloc[0])] - p["step"].iloc[0]
    ):
        item = _item(point, describe)
        if (budget := budget - len(pack(item))) < 0:
            break
        items.append(item)
    logged = len(rows[["run", "step"]].drop_duplicates())
    remark = f"The report holds {len(items):,} of the {logged:,} steps that these runs logged."
    return {
        "steps": sorted({item["step"] for item in items}),
        "items": sorted(items, key=lambda item: item["step"]),
        "remarks": [remark] if len(items) < logged else [],
    }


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
    place = {"run": str(point["run"].iloc[0]), "step": float(point["step"].iloc[0]), "time": time}
    return place | describe(point)
