"""Groups of rows, and their names in legends and titles."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd

from tbframe._analysis.columns import Integers
from tbframe._analysis.series import lay_out
from tbframe._util.messages import printable


class Groups(NamedTuple):
    #: A row for each group, with the values that its members share.
    values: pd.DataFrame
    labels: list[str]
    #: The group of each of the rows that were grouped.
    numbers: Integers


def group_rows(frame: pd.DataFrame, keys: Sequence[str], missing: str = "(missing)") -> Groups:
    """Group by value, never by label: the text "none" is not a missing value, nor "1" a number."""
    layout = lay_out(frame, keys)
    values = layout.heads(frame)[list(keys)]
    rows = values.astype(object).to_numpy()
    labels = [", ".join(label_of(value, missing) for value in row) for row in rows]
    counts = Counter(labels)
    for at, row in enumerate(rows):
        if counts[labels[at]] > 1:
            labels[at] = ", ".join(repr(v) if type(v) is str else label_of(v, missing) for v in row)
    return Groups(values, labels, layout.numbers())


def is_missing(value: Any) -> bool:
    return pd.isna(value) is True


def label_of(value: Any, missing: str = "none") -> str:
    """A name or a hyperparameter, briefly but never rounded."""
    if is_missing(value):
        return missing
    exact = isinstance(value, float) and float(f"{value:g}") == value
    return f"{value:g}" if exact else printable(value)
