"""The Histograms panel: one tag's percentiles over time, with a chart for each run."""

from collections.abc import Sequence
from typing import Any

from tbframe._charts import chart_of
from tbframe._explorer.panels.focus import by_tag
from tbframe._explorer.panels.lines import sent
from tbframe._explorer.panels.panel import Panel
from tbframe._explorer.view import Scene

_MOST_HISTOGRAMS = 200
#: A step and nine percentiles.
_HISTOGRAM_BYTES = 80


def content(scene: Scene) -> dict[str, Any]:
    def entry(tag: str, runs: Sequence[str], budget: int) -> dict[str, Any]:
        most = min(budget // _HISTOGRAM_BYTES // max(len(runs), 1), _MOST_HISTOGRAMS)
        rows = scene.read("histograms", runs, [tag], most)
        charts = {str(run): chart_of(own) for run, own in rows.groupby("run", observed=True)}
        lines = {run: chart.panels[0].lines for run, chart in charts.items()}
        remarks = []
        if any(len(line.x) >= most for own in lines.values() for line in own):
            remarks.append(f"At most {most} histograms of a run are drawn.")
        return {
            "items": [
                {"run": run, "lines": list(map(sent, lines[run])), "bands": chart.bands}
                for run, chart in charts.items()
            ],
            "remarks": remarks,
        }

    return by_tag(scene, "histograms", entry)


PANEL = Panel(place=40, kind="histograms", content=content)
