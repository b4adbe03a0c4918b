"""The table of kinds. A new kind is a decoder, a line here, and its name in ``Kind``."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tbframe._kinds import decoding
from tbframe._kinds.decoding import ADDRESS_COLUMNS, Decoded, EventFile
from tbframe._util.arrays import Columns
from tbframe._util.choices import Kind


def _not_decoded(points: Columns, files: Sequence[EventFile]) -> Decoded:
    raise TypeError("This kind has no rows in the index.")


@dataclass(frozen=True, slots=True)
class KindInfo:
    #: A frame's columns after ``run``, ``tag``, ``step`` and ``wall_time``.
    columns: tuple[str, ...]
    #: Gives those columns, in that order, from the index's columns named in ``stored``.
    decode: Callable[[Columns, Sequence[EventFile]], Decoded] = _not_decoded
    stored: tuple[str, ...] = ADDRESS_COLUMNS
    #: Where one point takes several rows, the columns that tell them apart.
    parts: tuple[str, ...] = ()
    #: Whether a point is one number, which the index holds.
    is_number: bool = False
    #: Whether ``value`` is a handle on an image or a clip.
    is_media: bool = False
    #: Whether one row may take megabytes once it is loaded.
    is_large: bool = False
    #: Whether its points are series of the index. If not, ``ListedRows`` finds them.
    is_indexed: bool = True


KINDS: dict[Kind, KindInfo] = {
    "scalars": KindInfo(("value",), decoding.scalars, ("value",), is_number=True),
    "histograms": KindInfo(
        ("left", "right", "count"), decoding.histograms, parts=("left", "right")
    ),
    "images": KindInfo(
        ("sample", "width", "height", "value"),
        decoding.images,
        (*ADDRESS_COLUMNS, "samples", "width", "height"),
        ("sample",),
        is_media=True,
        is_large=True,
    ),
    "audio": KindInfo(
        ("sample", "sample_rate", "value"),
        decoding.audio,
        (*ADDRESS_COLUMNS, "samples", "value"),
        ("sample",),
        is_media=True,
        is_large=True,
    ),
    "text": KindInfo(("value",), decoding.text),
    "pr_curves": KindInfo(
        ("threshold", "precision", "recall", "tp", "fp", "tn", "fn"),
        decoding.pr_curves,
        parts=("threshold",),
    ),
    "tensors": KindInfo(
        ("plugin", "value"), decoding.tensors, (*ADDRESS_COLUMNS, "samples"), is_large=True
    ),
    "embeddings": KindInfo(("rows", "dimensions", "value"), is_large=True, is_indexed=False),
    "graphs": KindInfo(("name", "op", "inputs", "shape"), parts=("name",), is_indexed=False),
}
