"""The Sweep panel: every run's scores, and what explains them within the filters."""

import math
from typing import Any

import numpy as np
import pandas as pd

from tbframe._analysis import OWN_COLUMNS, Mask, Measure, free_name, importance
from tbframe._conventions import counter_of, phase_of
from tbframe._explorer.choices import ranked_tags
from tbframe._explorer.panels.panel import Panel
from tbframe._explorer.panels.table import STATISTICS, summaries
from tbframe._explorer.view import Scene
from tbframe._util.messages import plural, warnings_to

_MOST_SCORES = 12
_MOST_HPARAMS = 48


def content(scene: Scene) -> dict[str, Any]:
    survey, view = scene.origin.survey, scene.view
    ranked = [tag for tag in ranked_tags(survey, scene.runs) if tag in scene.tags]
    tags = [tag for tag in scene.tags if tag in ranked[:_MOST_SCORES]]
    default = min(ranked[:_MOST_SCORES], key=lambda tag: not _is_held_out(tag), default=None)
    columns = summaries(scene, tags)
    hparams = survey.hparams.loc[scene.runs, survey.differing[:_MOST_HPARAMS]]
    is_matching = hparams.index.isin(view.matching)
    status = survey.runs["status"].loc[scene.runs].where(is_matching)
    unfinished = int(status.isin(["unfinished"]).sum())

    def work(_: object) -> list[dict[str, Any]]:
        return [
            {how: _shares(hparams, column, how, status, is_matching) for how in STATISTICS}
            for column in columns
        ]

    key = tuple(scene.runs), view.matching, tuple(tags), unfinished
    shares = scene.recall("importance", key, work)
    remarks = [
        f"The first {most} of {count:,} {what} are offered."
        for most, count, what in (
            (_MOST_SCORES, len(scene.tags), "tags"),
            (_MOST_HPARAMS, len(survey.differing), "hyperparameters"),
        )
        if count > most
    ]
    if unfinished:
        remarks.append(f"Importance leaves out {plural(unfinished, 'unfinished run')}.")
    scores = [
        column | {"importance": share, "is_default": column["tag"] == default}
        for column, share in zip(columns, shares, strict=True)
    ]
    return {
        "runs": scene.runs,
        "judged": list(hparams.index[is_matching]),
        "scores": scores,
        "remarks": remarks,
    }


def _is_held_out(tag: str) -> bool:
    return phase_of(tag) in ("validation", "test") and not counter_of(tag)


def _shares(
    hparams: pd.DataFrame,
    column: dict[str, Any],
    statistic: str,
    status: pd.Series,
    is_matching: Mask,
) -> list[tuple[str, float | None]]:
    """As ``df.tb.importance`` gives them, from a frame with one point for each run."""
    is_sound = np.isfinite(column["last"]) & ~status.isin(["diverged"]).to_numpy()
    scores = np.where(is_sound, column[statistic], np.nan)
    is_judged = is_matching & ~status.isin(["unfinished"]).to_numpy()
    # A hyperparameter called "step" or "value" must clash with nothing.
    taken, tag = {*OWN_COLUMNS, *hparams.columns}, column["tag"]
    aliases = {free_name(n, "hparam", taken) if n in OWN_COLUMNS else n: n for n in hparams.columns}
    points = hparams.set_axis(list(aliases), axis=1).assign(
        run=np.arange(len(hparams)), tag=tag, step=0, value=scores
    )
    points = points[is_judged & ~np.isnan(column["last_step"])].reset_index(drop=True)
    if points.empty or not aliases:
        return []
    with warnings_to(lambda _: None):  # They would be about these stand-ins for the runs.
        table = importance(points, Measure(tag, statistic))
    pairs = zip(table["hparam"], table["share"].tolist(), strict=True)
    return [(aliases[alias], None if math.isnan(share) else share) for alias, share in pairs]


PANEL = Panel(place=30, kind="scalars", content=content, needs_hparams=True)
