"""A colour for each run and each value of a hyperparameter, kept while the explorer lives."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import pandas as pd

from tbframe._analysis.columns import ordered_codes
from tbframe._util.messages import printable
from tbframe._widgets.markup import shown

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
        #: For runs (None) and for each hyperparameter, its names in the order they were first seen.
        self._numbers: dict[str | None, dict[str, int]] = {}

    def reserve(self, hue: str | None, names: Iterable[str]) -> dict[str, int]:
        """Number these names, so that their colours do not depend on which get selected."""
        numbers = self._numbers.setdefault(hue, {})
        for name in names:
            numbers.setdefault(name, len(numbers))
        return numbers

    def groups(
        self, runs: Sequence[str], hue: str | None, hparams: pd.DataFrame
    ) -> dict[str, Group]:
        """The legend entry of each of these runs, in the legend's order."""
        if hue is None:
            labels = {run: run for run in runs}
        else:
            column = hparams[hue].take(ordered_codes(hparams[hue]).argsort(kind="stable"))
            labels = {str(run): f"{hue}={shown(value)}" for run, value in column.items()}
        numbers, selected = self.reserve(hue, labels.values()), set(runs)
        return {
            run: Group(printable(label), _colour(numbers[label]))
            for run, label in labels.items()
            if run in selected
        }


def _colour(number: int) -> str:
    if number < len(_FIRST):
        return _FIRST[number]
    return f"hsl({number * _GOLDEN_ANGLE % 360:.0f}, 62%, {42 + 9 * (number % 3)}%)"
