"""The parts of the page's state that describe the source and the selection."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from tbframe._analysis.series import lay_out
from tbframe._charts.labels import distinct_labels, is_missing, shortened
from tbframe._util.messages import printable
from tbframe._explorer.filters import is_number
from tbframe._explorer.view import Scene


def catalog(scene: Scene, asked_for: Sequence[str]) -> dict[str, Any]:
    """The names on offer. The page shows no constant hyperparameter, so has one only if asked."""
    survey = scene.origin.survey
    names = [name for name in survey.hparams if name in survey.differing or name in asked_for]
    hparams = survey.hparams.loc[scene.runs]
    return {
        "runs": scene.runs,
        "labels": shortened([run if run.isprintable() else printable(run) for run in scene.runs]),
        "tags": scene.view.tags if scene.is_report else list(survey.tags(survey.kind)),
        "hparams": [_hparam(hparams, str(name)) for name in names if len(hparams)],
    }


def progress(scene: Scene) -> dict[str, Any]:
    """How far each run has come, and the places in the catalog of those that have a mark."""
    runs = scene.origin.survey.runs.loc[scene.runs]
    return {
        "last_steps": runs["last_step"].to_numpy(float, na_value=np.nan),
        "damaged": np.flatnonzero(runs["damaged"]).tolist(),
        "growing": [] if scene.is_report else np.flatnonzero(runs["growing"]).tolist(),
    }


def selection(scene: Scene, tags: Sequence[str]) -> dict[str, Any]:
    groups, has_hue = scene.groups, bool(scene.view.hue)
    looks = [
        {"colour": groups[run].colour, "group": groups[run].label if has_hue else None}
        for run in scene.view.runs
    ]
    legend = list(dict.fromkeys(group.label for group in groups.values())) if has_hue else []
    return {"runs": scene.view.runs, "tags": tags, "looks": looks, "legend": legend}


def _hparam(hparams: pd.DataFrame, name: str) -> dict[str, Any]:
    """Its distinct values in order, and unless there is only one, the place of each run's."""
    layout = lay_out(hparams, [name])
    values = layout.heads(hparams[[name]])[name].tolist()
    return {
        "name": name,
        "values": [
            {
                "label": None if is_missing(value) else label,
                "number": value if is_number(value) and math.isfinite(value) else None,
            }
            for value, label in zip(values, distinct_labels(values, "none"), strict=True)
        ],
        "codes": layout.numbers() if len(values) > 1 else None,
    }
