"""The steps that a file logs for a series, known from the index's summaries and not from rows."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from operator import attrgetter
from typing import Literal, NamedTuple

import numpy as np

from tbframe._events import Series
from tbframe._index import Manifests, Pieces, Store
from tbframe._kinds import KINDS
from tbframe._util.arrays import HIGHEST, LOWEST, Array, group_starts

#: A curve goes on just where it stopped if it skips at most this many logging intervals.
MOST_INTERVALS = 1.5
#: With fewer, the mean distance between steps is as good a guess as the first.
_MANY_STEPS = 10

#: A file, a series as it was written, and a section.
SpanKey = tuple[int, Series, int]


class Steps(NamedTuple):
    rows: int
    distinct: int
    low: int
    #: The second lowest of the distinct steps, or ``low`` if there is no other.
    second: int
    high: int


class Span(NamedTuple):
    """The rows of one series, as it was written, in one section of one file."""

    file: int
    series: Series
    section: int
    steps: Steps
    #: Its rows past this step, as written, are no part of it.
    until: int = HIGHEST
    #: As in an ``Edit``.
    shift: int = 0
    number: int = 0
    rows: Literal["all", "all but the last", "the last"] = "all"

    @property
    def key(self) -> SpanKey:
        return self.file, self.series, self.section

    @property
    def low(self) -> int:
        """Its first step, as shown."""
        return self.steps.low + self.shift

    @property
    def top(self) -> int:
        """No step that is left of it, as shown, lies above this."""
        return min(self.steps.high, self.until) + self.shift

    @property
    def is_curve(self) -> bool:
        return self.steps.distinct > 1

    @property
    def rows_left(self) -> float:
        """How many rows are left of it, if they are evenly spread."""
        rows, _, low, _, high = self.steps
        return rows if self.until >= high else rows * (self.until - low + 1) / (high - low + 1)


class Start(NamedTuple):
    """Where a series begins in a launch, leaving out a stray point at step 0."""

    step: int
    #: The distance between its steps: 0 if it has only one.
    interval: float
    #: The distance between its first two.
    stride: int
    last_step: int
    rows: int

    @property
    def is_late(self) -> bool:
        """Whether it is a curve that begins more than an interval past step 0."""
        return self.step > self.interval > 0

    def keeps_step_with(self, other: "Start") -> bool:
        """Whether it lies within another's steps, as a series that shares its counter does."""
        last = other.last_step + max(other.interval, self.interval)
        return other.step - other.interval <= self.step and self.last_step <= last


class Extents:
    """The spans of some files. Rows are loaded only for what the summaries leave open."""

    def __init__(self, manifests: Manifests, store: Store) -> None:
        self.manifests, self._store = manifests, store
        #: For each file that was added, in the order of the series and then of the sections.
        self.spans: dict[int, list[Span]] = {}
        self._lines: dict[SpanKey, tuple[Pieces, slice]] = {}
        self._loaded: dict[SpanKey, tuple[Array, Array]] = {}

    def add(self, files: Iterable[int]) -> None:
        """Work out the spans of many files at once."""
        if not (new := sorted({file for file in files if file not in self.spans})):
            return
        logs = self.manifests.take(ids := np.array(new, np.int64))
        series = {each for listed in logs.series[0] for each in listed if each[0] in KINDS}
        pieces = Pieces.of(logs, sorted(series), self._store)
        keys = [pieces[name] for name in ("file", "written", "section")]
        starts = group_starts(*keys)
        names = "count", "distinct", "min_step", "second_step", "max_step"
        steps = list(map(Steps, *(pieces[name].tolist() for name in names)))
        self.spans.update((file, []) for file in new)
        owners = (each[starts].tolist() for each in (ids[keys[0]], *keys[1:]))
        bounds = pairwise([*starts.tolist(), len(pieces)])
        for file, written, section, ends in zip(*owners, bounds, strict=True):
            key, lines = (file, pieces.series[written], section), slice(*ends)
            self._lines[key] = pieces, lines
            whole = _merged(steps[lines]) or _counted(self._load(key)[0])
            self.spans[file].append(Span(*key, whole))

    def rows(self, span: Span) -> tuple[Array, Array]:
        """The steps, as shown, and the values that are left of a span."""
        steps, values = self._load(span.key)
        count = steps.searchsorted(span.until, "right")
        return steps[:count] + span.shift, values[:count]

    def steps_of(self, spans: Sequence[Span]) -> Steps:
        """Those of some spans of a launch, taken together."""
        known = _merged([span.steps for span in spans])
        if known is None and len({span.steps for span in spans}) == 1:  # Parallel writers.
            return spans[0].steps._replace(rows=sum(span.steps.rows for span in spans))
        return known or _counted(np.concatenate([self._load(span.key)[0] for span in spans]))

    def _load(self, key: SpanKey) -> tuple[Array, Array]:
        if key not in self._loaded:
            pieces, lines = self._lines[key]
            rows = pieces.take(lines).load(["step", "value"])
            order = rows["step"].argsort(kind="stable")
            self._loaded[key] = rows["step"][order], rows["value"][order]
        return self._loaded[key]


def starts_of(steps: Mapping[Series, Steps]) -> dict[Series, Start]:
    """Where one launch begins each series."""
    starts = {series: start_of(own) for series, own in steps.items()}
    # A sparse curve cannot show by itself that its step 0 is stray. A denser one that is late can.
    if late := [start for start in starts.values() if start.is_late]:
        densest = min(late, key=attrgetter("interval"))
        for series, own in steps.items():
            is_within = (
                densest.step < own.second and own.high <= densest.last_step + densest.interval
            )
            if not starts[series].step and is_within and densest.interval < own.high / own.distinct:
                starts[series] = _past_stray(own)
    return starts


def start_of(steps: Steps) -> Start:
    rows, count, low, second, high = steps
    if count > 2 and low == 0 and second > 2 * (high - second) / (count - 2):
        return _past_stray(steps)
    interval = (high - low) / max(count - 1, 1)
    # Episodes may shorten as an agent learns, and then only the first ones explain its first step.
    if count >= _MANY_STEPS:
        interval = max(interval, second - low)
    return Start(low, interval, second - low, high, rows)


def cut_short(span: Span, step: float) -> Span | None:
    """What is left of a span below a step as shown."""
    if step > span.top:
        return span
    if step <= span.low or step <= LOWEST:
        return None
    return span._replace(until=int(step) - 1 - span.shift, rows="all")


def _past_stray(steps: Steps) -> Start:
    interval = (steps.high - steps.second) / max(steps.distinct - 2, 1)
    return Start(steps.second, interval, round(interval), steps.high, steps.rows)


def _merged(parts: Sequence[Steps]) -> Steps | None:
    """None if the parts overlap, so that only their rows can tell."""
    if len(parts) == 1:
        return parts[0]
    parts = sorted(parts, key=lambda part: (part.low, part.high))
    gaps = [after.low - before.high for before, after in pairwise(parts)]
    if min(gaps) < 0:
        return None
    lowest = sorted({step for part in parts for step in (part.low, part.second)})[:2]
    distinct = sum(part.distinct for part in parts) - gaps.count(0)
    return Steps(sum(part.rows for part in parts), distinct, lowest[0], lowest[-1], parts[-1].high)


def _counted(steps: Array) -> Steps:
    distinct = np.unique(steps)
    low, second, high = distinct[[0, min(1, len(distinct) - 1), -1]].tolist()
    return Steps(len(steps), len(distinct), low, second, high)
