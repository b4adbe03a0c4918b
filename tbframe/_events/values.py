"""Decode histograms, text and PR curves, in their old and new encodings."""

from typing import Any

import numpy as np

from tbframe._events.schema import Undecodable
from tbframe._events.tensors import to_array
from tbframe._scan import AS_HISTOGRAM, AS_PR_CURVE, AS_TEXT
from tbframe._util.arrays import Array

#: The kinds that the kernel decodes too, when they are laid out as usual.
BULK_MODES = {"histograms": AS_HISTOGRAM, "pr_curves": AS_PR_CURVE, "text": AS_TEXT}


def histogram(value: Any) -> Array:
    """Return a row of left edge, right edge and count for each bucket."""
    if value.WhichOneof("what") == "tensor":
        buckets = _numbers(value.tensor, "histogram")
        if buckets.size and (buckets.ndim != 2 or buckets.shape[1] != 3):
            raise Undecodable(f"a histogram of shape {list(buckets.shape)}, not [buckets, 3]")
        return buckets.reshape(-1, 3)
    counts, limits = _floats(value.histo.bucket), _floats(value.histo.bucket_limit)
    if len(counts) != len(limits):
        raise Undecodable("a histogram whose counts and edges differ in number")
    # As in TensorBoard: empty outer buckets, whose edges can be 1e308, give way to min and max.
    filled = counts.nonzero()[0]
    if not len(filled):
        return np.empty((0, 3))
    first, last = filled[0], filled[-1]
    edges = np.concatenate([[value.histo.min], limits[first:last], [value.histo.max]])
    return np.column_stack([edges[:-1], edges[1:], counts[first : last + 1]])


def pr_curve(value: Any) -> Array:
    """Return a row of tp, fp, tn, fn, precision and recall for each threshold."""
    table = _numbers(value.tensor, "PR curve")
    if table.ndim != 2 or len(table) != 6:
        raise Undecodable(f"a PR curve of shape {list(table.shape)}, not [6, thresholds]")
    return table.T


def text(value: Any) -> str:
    """Return one string as it is, and several as a Markdown table."""
    array = to_array(value.tensor)
    cells = [
        cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else str(cell)
        for cell in array.flat
    ]
    if len(cells) <= 1:
        return "".join(cells)
    width = array.shape[-1] if array.ndim > 1 else 1
    cells = ["<br>".join(cell.replace("|", "\\|").splitlines()) for cell in cells]
    rows = [cells[start : start + width] for start in range(0, len(cells), width)]
    return "\n".join(f"| {' | '.join(row)} |" for row in [[""] * width, ["---"] * width, *rows])


def _floats(values: Any) -> Array:
    return np.fromiter(values, np.float64, len(values))


def _numbers(tensor: Any, what: str) -> Array:
    array = to_array(tensor)
    if array.dtype.kind not in "fiub":
        raise Undecodable(f"a {what} that does not hold real numbers")
    return array.astype(np.float64)
