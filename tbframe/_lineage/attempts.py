"""The ``attempt`` of each row, where all are kept."""

import math
from bisect import bisect_left
from collections import defaultdict

import numpy as np

from tbframe._conventions import PART_MARK
from tbframe._index import Manifests
from tbframe._lineage.table import Row
from tbframe._lineage.tag_map import TagMap


def with_attempts(rows: list[Row], manifests: Manifests) -> list[Row]:
    """A new attempt begins with a file that follows another, and at a START that follows rows.

    The subfolders of a training count theirs apart, as they are written side by side.
    """
    parts: dict[int, list[int]] = defaultdict(list)
    for row, part in zip(rows, subfolders_of(rows, manifests), strict=True):
        parts[part].append(row.file)
    found = {}
    for files in parts.values():
        logs = [manifests[file] for file in files]
        starts = [time for log in logs if not math.isnan(time := log.first_time)]
        attempt, opens_at = 0, defaultdict[int, int](int)
        for at, log in enumerate(logs):
            attempt = max(attempt, opens_at[at])
            filled = np.zeros(1 + log.start_markers, np.int64)
            filled[[each.section for each in log.step_ranges()]] = 1
            found[files[at]] = tuple((attempt + filled.cumsum() - filled).tolist())
            follower = bisect_left(starts, log.last_time, at + 1)
            if follower < len(starts) and not math.isnan(log.last_time):
                opens_at[follower] = max(opens_at[follower], attempt + int(filled.sum()))
    return [row._replace(edits=(), attempts=found[row.file]) for row in rows]


def subfolders_of(rows: list[Row], manifests: Manifests) -> list[int]:
    """Number the rows alike if they are of one subfolder. In a copy, a file's name says which."""
    numbers: dict[tuple[TagMap, str], int] = {}
    keys = ((row.tag_map, manifests[row.file].file.name.partition(PART_MARK)[2]) for row in rows)
    return [numbers.setdefault(key, len(numbers)) for key in keys]
