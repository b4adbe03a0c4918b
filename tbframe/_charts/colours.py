"""A colour for each run and each value of a hyperparameter, kept while a view is open."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from tbframe._charts.labels import group_rows
from tbframe._util.messages import printable

# Of middle lightness, so that each stands out on a white page and on a dark one.
_FIRST = (
    "#3b82f6", "#f28118", "#22a355", "#e5484d", "#9b6bdf", "#12b0c4",
    "#e566b3", "#c2a510", "#a9714b", "#7f8b9c", "#84bd28", "#5a5fe0",
)  # fmt: skip
_GOLDEN_ANGLE = 137.508


class Group(NamedTuple):
    """What a legend entry stands for: one run, or the runs that share a hyperparameter."""

    label: str
    colour: str


class Colours:
    def __init__(self) -> None:
        #: For runs (None) and for each hyperparameter, its labels in the order first seen.
        self._numbers: dict[str | None, dict[str, int]] = {}

    def groups(
        self, runs: Sequence[str], hue: str | None, hparams: pd.DataFrame
    ) -> dict[str, Group]:
        """The legend entry of each of these runs, in the legend's order."""
        # Every run in `hparams` is numbered, so that no colour depends on the selection.
        labels = {run: printable(run) for run in [*hparams.index, *runs]}
        if hue is not None:
            _, names, group = group_rows(hparams, [hue], missing="none")
            order = group.argsort(kind="stable")
            labels = {hparams.index[at]: printable(f"{hue}={names[group[at]]}") for at in order}
        numbers, selected = self._numbers.setdefault(hue, {}), set(runs)
        for label in labels.values():
            numbers.setdefault(label, len(numbers))
        return {run: Group(s, _colour(numbers[s])) for run, s in labels.items() if run in selected}


def _colour(number: int) -> str:
    if number < len(_FIRST):
        return _FIRST[number]
    return f"hsl({number * _GOLDEN_ANGLE % 360:.0f}, 62%, {42 + 9 * (number % 3)}%)"
