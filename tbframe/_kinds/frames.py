"""Tell the kind of a frame, whatever its hyperparameters are called."""

import pandas as pd

from tbframe._events import Audio, Image
from tbframe._kinds.embeddings import Embedding
from tbframe._kinds.table import KINDS
from tbframe._util.choices import Kind
from tbframe._util.frames import holds_numbers


def kind_of(frame: pd.DataFrame) -> Kind:
    """Go by what ``value`` holds, and by the kind's own columns, which precede any others."""
    names = list(frame.columns)
    if "value" not in names:
        # Three of a kind's columns are enough to draw it.
        found = [
            (names.index(info.columns[0]), kind)
            for kind, info in KINDS.items()
            if set(info.columns[:3]) <= set(names)
        ]
        return min(found)[1] if found else "scalars"
    if holds_numbers(frame["value"]):
        return "scalars"
    first = next(iter(frame["value"].dropna()), "")
    if isinstance(first, Image | Audio):
        return "images" if isinstance(first, Image) else "audio"
    if isinstance(first, Embedding):
        return "embeddings"
    own = set(names[: names.index("value")])
    count, best = max((len(own.intersection(info.columns)), kind) for kind, info in KINDS.items())
    if count and "value" in KINDS[best].columns:
        return best
    return "text" if isinstance(first, str) else "tensors"
