"""Turn a range of a log into encoded segments. Nothing here touches the store."""

from collections.abc import Iterator

import numpy as np

from tbframe._events.collector import Collector
from tbframe._index.building import SEGMENT_ROWS, build_segment
from tbframe._index.database import Parts
from tbframe._scan.recovery import Damage
from tbframe._scan.walk import Batch, walk
from tbframe._scan.window import Window
from tbframe._util.arrays import Array


def scan(
    window: Window, start: int, check: bool, collector: Collector, damage: list[Damage]
) -> Iterator[Parts]:
    """Yield the segments from a record boundary to the window's end, and add to ``damage``."""
    spans: list[Array] = []
    span_count = 0
    for found in walk(window, start, check):
        if isinstance(found, Batch):
            damage += collector.add_batch(found)
            spans.append(found.sizes.copy())
        elif isinstance(found, Damage):
            damage.append(found)
            if found.offset + found.length == window.size:
                break  # The next scan starts here: a writer may yet finish these bytes.
            spans.append(np.array([found.length], np.int64))
        else:
            damage += collector.add_record(found, window.peek)
            spans.append(np.array([found.size], np.int64))
        span_count += len(spans[-1])
        if max(collector.row_count, span_count) >= SEGMENT_ROWS:
            sizes, spans, span_count = np.concatenate(spans), [], 0
            yield build_segment(collector.drain(), start, sizes)
            start += int(sizes.sum())
    if spans:
        yield build_segment(collector.drain(), start, np.concatenate(spans))
