"""Where on its curves a run resumed, or forked from its parent."""

from dataclasses import replace
from typing import Any

import numpy as np

from tbframe._analysis import positions, seconds
from tbframe._charts import Line
from tbframe._explorer.view import Scene


class Turns:
    """Finds them for the lines of a scene's chart."""

    def __init__(self, scene: Scene) -> None:
        view = scene.view
        survey = scene.origin.survey
        parents = survey.runs["parent"].dropna()
        labels = dict(zip(survey.runs.index, survey.labels, strict=True))
        self._parents = {run: labels.get(parent, parent) for run, parent in parents.items()}
        key = view.runs, view.tags, view.x
        self._resumes = scene.recall("resumes", key, lambda _: _resumes(scene))

    def on(self, line: Line) -> list[dict[str, Any]]:
        """Each is at the first point that was logged after it. A resume has no ``parent``."""
        xs = self._resumes.get((str(line.run), line.tag), [])
        turns: list[dict[str, Any]] = [
            {"x": x, "parent": None} for x in xs if line.x.min() <= x <= line.x.max()
        ]
        if line.run in self._parents and not line.attempt:
            turns.append({"x": line.x[0], "parent": self._parents[line.run]})
        return turns


def _resumes(scene: Scene) -> dict[tuple[str, str], list[float]]:
    """By run and tag, in the units of the x axis."""
    view = scene.view
    steps = scene.origin.resumes(view.runs, view.tags)
    if view.x == "step" or not steps:
        return {series: list(map(float, own)) for series, own in steps.items()}
    rows = replace(view, smoothing=0.0).derive(scene.read("scalars", view.runs, view.tags_to_read))
    every, xs = positions(rows, "step"), seconds(rows, view.x_column)
    places = rows.groupby(["run", "tag"], observed=True).indices
    found = {}
    for series, own in steps.items():
        at = np.asarray(places.get(series, []), int)
        # Where an abandoned branch is kept, the resume is the last to have logged its step.
        found[series] = [x for step in own for x in xs[at[every[at] == step][-1:]].tolist()]
    return found
