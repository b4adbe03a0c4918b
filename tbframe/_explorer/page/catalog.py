"""The parts of the page's state that describe the source and the selection."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from tbframe._charts import shortened
from tbframe._conventions import is_seed, measure_of, phase_of
from tbframe._explorer.filters import GRAMMAR, levels_of, number_in
from tbframe._explorer.view import Scene
from tbframe._util.messages import printable


def catalog(scene: Scene, asked_for: Sequence[str]) -> dict[str, Any]:
    """The names on offer. The page shows no constant hyperparameter, so has one only if asked."""
    survey = scene.origin.survey
    names = [name for name in survey.hparams if name in survey.differing or name in asked_for]
    hparams = survey.hparams.loc[scene.runs]
    tags = scene.view.tags if scene.is_report else list(survey.tags(survey.kind))
    return {
        "runs": scene.runs,
        "labels": shortened(list(map(printable, scene.runs))) if scene.is_report else survey.labels,
        "tags": tags,
        "pairs": _pairs(tags),
        "grammar": GRAMMAR,
        "hparams": [_hparam(str(name), hparams[name]) for name in names if len(hparams)],
    }


def progress(scene: Scene) -> dict[str, Any]:
    """How far each run has come, how it stands, and the places of those that are damaged."""
    survey = scene.origin.survey
    runs = survey.runs.loc[scene.runs]
    return {
        "last_steps": runs["last_step"].to_numpy(float, na_value=np.nan),
        "damaged": np.flatnonzero(runs["damaged"]).tolist(),
        "status": _hparam(survey.status_name, runs["status"]),
    }


def selection(scene: Scene, tags: Sequence[str]) -> dict[str, Any]:
    groups, has_hue = scene.groups, bool(scene.view.hue)
    looks = [
        {"colour": groups[run].colour, "group": groups[run].label if has_hue else None}
        for run in scene.view.runs
    ]
    legend = list(dict.fromkeys(group.label for group in groups.values())) if has_hue else []
    return {"runs": scene.view.runs, "tags": tags, "looks": looks, "legend": legend}


def _hparam(name: str, column: pd.Series) -> dict[str, Any]:
    """Its distinct values in order, and unless there is only one, the place of each run's."""
    labels, codes = levels_of(column)
    numbers = [number_in(label or "") for label in labels]
    return {
        "name": name,
        "is_seed": is_seed(name),
        "values": [
            {"label": label, "number": number if math.isfinite(number) else None}
            for label, number in zip(labels, numbers, strict=True)
        ],
        "codes": codes if len(labels) > 1 else None,
    }


def _pairs(tags: Sequence[str]) -> list[list[str]]:
    """The lists of tags that measure one thing in different phases, the training's first."""
    by_measure: dict[str, list[str]] = {}
    for tag in sorted(tags, key=lambda tag: phase_of(tag) not in (None, "train")):
        by_measure.setdefault(measure_of(tag), []).append(tag)
    by_measure.pop("", None)
    return [alike for alike in by_measure.values() if len(set(map(phase_of, alike))) > 1]
