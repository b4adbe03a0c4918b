"""The twin of grouping.h: group rows into pieces, and pack them with a table of what each holds."""

import math
from itertools import pairwise

import numpy as np
from crc32c import crc32c

from tbframe._scan.blocks import BLOCK_ROWS, pack_block, pack_number
from tbframe._scan.checksums import mask
from tbframe._scan.rows import MARK, NO_VALUE, PACKED, START, UNMARKED, Packed
from tbframe._util.arrays import Array, group_starts


def pack_rows(rows: Array, ends: Array, labels: Array, /) -> Packed:
    """Pack the rows up to each of ``ends``."""
    parts = [_pack(rows[start:end], labels) for start, end in pairwise([0, *ends.tolist()])]
    return Packed.concat(parts)


def _pack(rows: Array, labels: Array) -> Packed:
    has_value = rows["label"] != NO_VALUE
    is_start = ~has_value & (rows["form"] == START)
    series, sections = labels[rows["label"], 0], is_start.cumsum() * has_value
    order = np.lexsort((sections, series))
    groups = np.split(order, group_starts(series[order], sections[order]))[1:]
    places = {each: place for place, each in enumerate(np.unique(series[has_value]).tolist())}
    table: list[int] = []
    body = bytearray()
    for group in groups:
        first = int(group[0])
        piece, steps = _pack_piece(rows[group], bool(labels[rows["label"][first], 1]))
        table += places.get(int(series[first]), -1), int(sections[first]), len(body), len(piece)
        table += mask(crc32c(piece)), len(group), *steps
        body += piece

    marked = rows[~has_value & (rows["form"] != UNMARKED)]
    marks = marked[["offset", "size", "crc", "form", "step", "wall_time"]].tolist()
    times, is_finite = rows["wall_time"], np.isfinite(rows["wall_time"])
    firsts, lasts = times[is_finite & (has_value | is_start)], times[is_finite & has_value]
    strings = (
        np.array(list(dict.fromkeys(rows["label"][has_value].tolist())), np.int32).tobytes(),
        b"".join(map(pack_number, table)),
        b"".join([MARK.pack(*mark) for mark in marks]),
        bytes(body),
    )
    facts = PACKED.pack(
        *map(len, strings),
        int(has_value.sum()),
        int((~has_value).sum()),
        len(groups),
        int(is_start.sum()),
        float(firsts[0]) if len(firsts) else math.nan,
        float(lasts.max()) if len(lasts) else math.nan,
    )
    return Packed(*strings, facts)


def _pack_piece(rows: Array, has_other_columns: bool) -> tuple[bytes, list[int]]:
    """Return a piece's bytes, and its line in the table from ``distinct`` on."""
    steps = rows["step"]
    followed_by_lower = steps[steps > np.minimum.accumulate(steps[::-1])[::-1]]
    rows = rows[steps.argsort(kind="stable")]
    distinct = rows["step"][group_starts(rows["step"])]
    low, second, high = int(distinct[0]), int(distinct[:2][-1]), int(distinct[-1])
    backward = int(followed_by_lower.min()) if len(followed_by_lower) else low
    starts = range(0, len(rows), BLOCK_ROWS)
    piece = b"".join([pack_block(rows[at : at + BLOCK_ROWS], has_other_columns) for at in starts])
    return piece, [len(distinct), low, second - low, high - low, backward - low]
