"""The Table panel: each run's last, least and greatest value of each selected tag."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from tbframe._analysis import summary
from tbframe._util.messages import Notify
from tbframe._explorer.view import Scene

STATISTICS = ("last", "min", "max")
_MOST_TAGS = 24
#: Every run has a row, selected or not, so the rows are read in batches of about this many.
_BATCH_ROWS = 5_000_000


def content(scene: Scene) -> dict[str, Any]:
    tags = scene.view.tags
    remark = f"The first {_MOST_TAGS} of {len(tags):,} tags are listed."
    columns = summaries(scene, tags[:_MOST_TAGS])
    return {"runs": scene.runs, "columns": columns, "remarks": [remark] * (len(tags) > _MOST_TAGS)}


def summaries(scene: Scene, tags: Sequence[str]) -> list[dict[str, Any]]:
    """For each tag, its statistics and their steps as arrays along ``scene.runs``.

    A run that lacks the tag has NaN for ``last_step``.
    """
    names = [f"{statistic}{suffix}" for statistic in STATISTICS for suffix in ("", "_step")]

    def work(notify: Notify) -> list[dict[str, Any]]:
        parts = [_summary(scene, runs, tags, notify) for runs in _batches(scene, tags)]
        # Of several attempts, the last speaks for the run.
        table = pd.concat(parts).drop_duplicates(["run", "tag"], keep="last")
        columns = []
        for tag in tags:
            rows = table[table["tag"] == tag].set_index("run").reindex(scene.runs)
            arrays = {name: rows[name].to_numpy(float, na_value=np.nan) for name in names}
            columns.append({"tag": tag, **arrays})
        return columns

    return scene.recall("summaries", (tuple(scene.runs), tuple(tags)), work) if tags else []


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
