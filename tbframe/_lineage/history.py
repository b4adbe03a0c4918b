"""A training so far: what is left of each series after the launches that were taken in."""

import heapq
import math
from bisect import bisect_left, insort
from collections import Counter
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import NamedTuple

from tbframe._events import Series
from tbframe._lineage.launches import Lane, Launch, Log
from tbframe._lineage.spans import Span, Start, cut_short, start_of
from tbframe._lineage.table import Role
from tbframe._lineage.tag_map import TagMap

_TOP = attrgetter("top")


@dataclass(slots=True)
class Held:
    """What is left of one series, as it is shown."""

    tag_map: TagMap
    #: By their ``top``, and never empty.
    spans: list[Span]
    #: The step at which it began, leaving out a stray point at step 0.
    began: int
    rows: float = 0
    #: How many of the spans are curves. Scores from a file each do not make one.
    curves: int = 0

    @property
    def top(self) -> int:
        return self.spans[-1].top

    @property
    def interval(self) -> float:
        """The distance between its latest steps, or 0 if it has only one."""
        if own := start_of(self.spans[-1].steps).interval:
            return own
        return (self.top - self.began) / max(self.rows - 1, 1)

    def is_begun_again(self, start: Start) -> bool:
        """Whether a curve goes back to within one of its intervals of where this began."""
        return start.step <= self.top and start.step - start.interval < self.began

    def reaching(self, step: float) -> list[Span]:
        return self.spans[bisect_left(self.spans, step, key=_TOP) :]

    def at(self, step: int) -> list[Span]:
        """The spans that are nothing but a value at this step."""
        first, stop = (bisect_left(self.spans, each, key=_TOP) for each in (step, step + 1))
        return [span for span in self.spans[first:stop] if not span.is_curve]


class Entry(NamedTuple):
    log: Log
    role: Role
    reason: str


@dataclass(eq=False)
class History:
    #: Tells the trainings of a job apart. An attempt that is kept has that of its training.
    training: int
    entries: list[Entry] = field(default_factory=list)
    lanes: set[Lane] = field(default_factory=set)
    #: The series of the files that some later one has followed.
    held: dict[Series, Held] = field(default_factory=dict)
    #: Files that none has followed yet: their last time, place, tag map and spans. A heap.
    open: list[tuple[float, int, TagMap, list[Span]]] = field(default_factory=list)
    is_followed: bool = False
    #: The spans that are shown as ``tag#number``, by their series and first step.
    aside: dict[tuple[Series, int], tuple[Span, ...]] = field(default_factory=dict)
    numbers: Counter[Series] = field(default_factory=Counter)

    def copy(self) -> "History":
        return replace(
            self,
            entries=self.entries.copy(),
            lanes=self.lanes.copy(),
            held={series: replace(h, spans=h.spans.copy()) for series, h in self.held.items()},
            open=self.open.copy(),
            aside=self.aside.copy(),
            numbers=self.numbers.copy(),
        )

    def add(self, entry: Entry, spans: list[Span]) -> None:
        log = entry.log
        self.entries.append(entry)
        self.lanes.add(log.lane)
        if spans or not math.isnan(log.last_time):
            time = math.inf if math.isnan(log.last_time) else log.last_time
            heapq.heappush(self.open, (time, len(self.entries), log.lane.tag_map, spans))

    def follow(self, time: float) -> None:
        """Take in the files that had ended by this time."""
        while self.open and self.open[0][0] <= time:
            self.is_followed = True
            _, _, tag_map, spans = heapq.heappop(self.open)
            for span in spans:
                self._hold(tag_map, span)

    def precedes(self, launch: Launch, series: Series) -> bool:
        """Whether a series was logged before. Writers that were open together keep a score each."""
        if (held := self.held.get(series)) is None:
            return False
        if held.curves or launch.starts[series].interval:
            return True
        latest = launch.extents.manifests[held.spans[-1].file]
        return latest.last_time <= launch.log_of[series].manifest.opened_time

    def cut(self, series: Series, step: float) -> list[Span]:
        """Take away a series from a step on, and return the spans that this reached."""
        reached = self.held[series].reaching(step)
        self.remove(series, reached, [left for s in reached if (left := cut_short(s, step))])
        return reached

    def remove(self, series: Series, spans: list[Span], left: list[Span] | None = None) -> None:
        """Take some spans out of a series, and put back what is ``left`` of them."""
        held = self.held[series]
        for span in reversed(spans):
            del held.spans[held.spans.index(span, bisect_left(held.spans, span.top, key=_TOP))]
            held.rows -= span.rows_left
            held.curves -= span.is_curve
        if not held.spans:
            del self.held[series]
        for span in left or ():
            self._hold(held.tag_map, span)

    def set_aside(self, series: Series, spans: list[Span]) -> None:
        """Show some spans under the next free ``tag#number``."""
        self.numbers[series] += 1
        for span in spans:
            numbered = span._replace(number=self.numbers[series])
            self.aside[series, span.low] = *self.aside.get((series, span.low), ()), numbered

    def kept(self) -> list[Span]:
        spans = [span for held in self.held.values() for span in held.spans]
        spans += [span for each in self.open for span in each[-1]]
        return spans + [span for each in self.aside.values() for span in each]

    def _hold(self, tag_map: TagMap, span: Span) -> None:
        series, began = tag_map(span.series), start_of(span.steps).step + span.shift
        if (held := self.held.get(series)) is None:
            held = self.held[series] = Held(tag_map, [], began)
        insort(held.spans, span, key=_TOP)
        if span.is_curve and not held.curves:
            held.began = began
        elif span.is_curve or not held.curves:
            held.began = min(held.began, began)
        held.rows += span.rows_left
        held.curves += span.is_curve
