"""The steps that a file logs for a series, known from the index's summaries and not from rows.

Steps are loaded only for a question that the summaries leave open, which is rare.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from tbframe._events import Series
from tbframe._index import Manifest, Pieces, StepRange, Store
from tbframe._util.arrays import Array

#: With fewer, the mean distance between steps is as good a guess as the first.
_MANY_STEPS = 10


class Steps(NamedTuple):
    rows: int
    #: 0 if it is not known.
    distinct: int
    low: int
    #: The second lowest of the distinct steps, or ``low`` if there is no other.
    second: int
    high: int


class Start(NamedTuple):
    """Where a series begins in a file, leaving out a stray point at step 0."""

    step: int
    #: The distance between its steps: 0 if it has only one.
    interval: float
    last_step: int

    @property
    def is_late(self) -> bool:
        """Whether it is a curve that begins more than an interval past step 0."""
        return self.step > self.interval > 0

    def waits_for(self, other: "Start") -> bool:
        """Whether another curve begins earlier, and then goes along with it to the same end."""
        is_along = abs(self.last_step - other.last_step) <= other.interval < 2 * self.interval
        return is_along and other.step < self.step


@dataclass(slots=True, eq=False)
class Span:
    """The rows of one series, as it was written, in one section of one file."""

    log: Manifest
    series: Series
    section: int
    steps: Steps
    #: Its rows from this step on are superseded.
    cut: float = math.inf

    @property
    def is_whole(self) -> bool:
        return self.cut > self.steps.high

    @property
    def is_gone(self) -> bool:
        return self.cut <= self.steps.low

    @property
    def top(self) -> float:
        """No step that is left lies above this."""
        return min(self.steps.high, self.cut - 1)


def spans_of(log: Manifest) -> list[Span]:
    """The same however the index has divided the file into pieces."""
    pieces: dict[tuple[Series, int], list[StepRange]] = {}
    for each in log.step_ranges():
        pieces.setdefault((each.series, each.section), []).append(each)
    return [Span(log, *key, _merged(ranges)) for key, ranges in pieces.items()]


def steps_left(spans: Sequence[Span], store: Store) -> Steps:
    """The steps of some spans, none of them gone, taken together."""
    if (
        all(span.is_whole for span in spans)
        and (known := _merged([s.steps for s in spans])).distinct
    ):
        return known
    loaded = np.concatenate([_load(span, store) for span in spans])
    at = np.unique(loaded).tolist()
    return Steps(len(loaded), len(at), at[0], at[min(1, len(at) - 1)], at[-1])


def starts_of(spans: Mapping[Series, Sequence[Span]], store: Store) -> dict[Series, Start]:
    """Where one file begins each series."""
    steps = {series: steps_left(own, store) for series, own in spans.items()}
    starts = {series: _start(own) for series, own in steps.items()}
    # A sparse curve cannot show by itself that its step 0 is stray. A denser one that is late can.
    if late := [start for start in starts.values() if start.is_late]:
        densest = min(late, key=attrgetter("interval"))
        for series, (_, count, _, second, high) in steps.items():
            is_within = densest.step < second and high <= densest.last_step + densest.interval
            if not starts[series].step and is_within and densest.interval < high / count:
                starts[series] = Start(second, (high - second) / max(count - 2, 1), high)
    return starts


def _start(steps: Steps) -> Start:
    _, count, low, second, high = steps
    if count > 2 and low == 0 and second > 2 * (high - second) / (count - 2):
        return Start(second, (high - second) / (count - 2), high)
    interval = (high - low) / max(count - 1, 1)
    # Episodes may shorten as an agent learns, and then only the first ones explain its first step.
    return Start(low, max(interval, second - low) if count >= _MANY_STEPS else interval, high)


def starts_over(new: Start, old: Sequence[Span], store: Store) -> bool:
    """Whether a series goes back to within one of its intervals of where it began."""
    reach = new.step - new.interval
    if not new.interval:
        return all(new.step <= span.steps.low for span in old)
    if any(step and step <= reach and step < s.cut for s in old for step in s.steps[2:4]):
        return False
    if not any(span.top >= new.step for span in old):
        return False
    reaches = any(s.steps.low >= new.step or (s.is_whole and s.top >= new.step) for s in old)
    if not reaches and steps_left(old, store).high < new.step:
        return False
    return all(reach < s.steps.low for s in old) or reach < _start(steps_left(old, store)).step


def outnumber(some: Sequence[Span], others: Sequence[Span], store: Store) -> bool:
    """Whether the first spans have more rows left than the second."""

    def bounds(spans: Sequence[Span]) -> tuple[int, int]:
        return sum(s.steps.rows if s.is_whole else 1 for s in spans), sum(
            s.steps.rows for s in spans
        )

    (least, most), (others_least, others_most) = bounds(some), bounds(others)
    if least > others_most or most <= others_least:
        return least > others_most
    ours, theirs = (sum(steps_left([s], store).rows for s in each) for each in (some, others))
    return ours > theirs


def _merged(parts: Sequence[Steps | StepRange]) -> Steps:
    if len(parts) == 1:
        [only] = parts
        return Steps(only.rows, only.distinct, only.low, only.second, only.high)
    parts = sorted(parts, key=lambda part: (part.low, part.high))
    lowest = sorted({step for part in parts for step in (part.low, part.second)})[:2]
    gaps = [after.low - before.high for before, after in pairwise(parts)]
    is_known = min(gaps) >= 0 and all(part.distinct for part in parts)
    distinct = sum(part.distinct for part in parts) - gaps.count(0) if is_known else 0
    rows, high = sum(part.rows for part in parts), max(part.high for part in parts)
    return Steps(rows, distinct, lowest[0], lowest[-1], high)


def _load(span: Span, store: Store) -> Array:
    pieces = Pieces.of([span.log], [span.series], store)
    steps = pieces.take(pieces["section"] == span.section).load(["step"])["step"]
    return steps if span.is_whole else steps[steps < span.cut]
