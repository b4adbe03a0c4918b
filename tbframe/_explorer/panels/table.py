"""The Table panel: each run's last, least and greatest value of each selected tag."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from tbframe._analysis import summary
from tbframe._explorer.panels.panel import Panel
from tbframe._explorer.view import Scene
from tbframe._util.messages import Notify

STATISTICS = ("last", "min", "max")
_MOST_TAGS = 100
#: Every run has a row, selected or not, so the rows are read in batches of about this many.
_BATCH_ROWS = 5_000_000


def content(scene: Scene) -> dict[str, Any]:
    tags, remarks = scene.tags, []
    if len(tags) > _MOST_TAGS:
        remarks.append(f"The first {_MOST_TAGS} of {len(tags):,} tags are listed.")
    return {"runs": scene.runs, "columns": summaries(scene, tags[:_MOST_TAGS]), "remarks": remarks}


def summaries(scene: Scene, tags: Sequence[str]) -> list[dict[str, Any]]:
    """For each tag, its statistics and their steps as arrays along ``scene.runs``.

    A run that lacks the tag has NaN for ``last_step``.
    """

    def work(notify: Notify) -> list[dict[str, Any]]:
        table = pd.concat(_summary(scene, runs, tags, notify) for runs in _batches(scene, tags))
        return [_column(tag, table[table["tag"] == tag], scene.runs) for tag in tags]

    return scene.recall("summaries", (tuple(scene.runs), tuple(tags)), work) if tags else []


def _column(tag: str, attempts: pd.DataFrame, runs: list[str]) -> dict[str, Any]:
    """Of a run's attempts, the last has its last value, and any may have an extreme."""
    column: dict[str, Any] = {"tag": tag}
    for statistic in STATISTICS:
        if statistic == "last":
            ranked = attempts[::-1]
        else:
            ranked = attempts.sort_values(statistic, ascending=statistic == "min", kind="stable")
        rows = ranked.drop_duplicates("run").set_index("run").reindex(runs)
        for name in (statistic, f"{statistic}_step"):
            column[name] = rows[name].to_numpy(float, na_value=np.nan)
    return column


def _summary(scene: Scene, runs: list[str], tags: Sequence[str], notify: Notify) -> pd.DataFrame:
    # A tag that none of the runs has would be taken for a glob.
    present = scene.origin.survey.tags("scalars", runs)
    rows = scene.origin.read("scalars", runs, [tag for tag in tags if tag in present], notify)
    series = summary(rows.filter(["run", "tag", "attempt", "step", "value"]))
    return series.astype({"run": str, "tag": str})


def _batches(scene: Scene, tags: Sequence[str]) -> list[list[str]]:
    series = scene.origin.survey.series
    counts = series[series["tag"].isin(tags)].groupby("run", observed=True)["count"].sum()
    numbers = counts.reindex(scene.runs, fill_value=0).cumsum() // _BATCH_ROWS
    return [list(batch.index) for _, batch in numbers.groupby(numbers)]


PANEL = Panel(place=20, kind="scalars", content=content)
