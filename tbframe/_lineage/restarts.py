"""The restart rule: judge each file as a whole, against what is left of the files it follows.

A later file is not always a restart. It may hold a test score, a validation pass or one rank's
result, so rows go only on evidence that the writer started again.
"""

import heapq
import math
import re
from bisect import bisect_left, insort
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import accumulate
from operator import attrgetter
from typing import Literal, NamedTuple

import numpy as np

from tbframe._events import PLACEHOLDER, Series
from tbframe._index import Manifest, Store
from tbframe._kinds import KINDS
from tbframe._lineage.run import Run, TagMap
from tbframe._lineage.spans import Span, Start, outnumber, spans_of, starts_of, starts_over
from tbframe._util.arrays import Array
from tbframe._util.messages import plural, some

Role = Literal["start", "parallel", "extra", "resume", "rerun"]

#: Spans by the series that they are shown as.
BySeries = dict[Series, list[Span]]


class Cut(NamedTuple):
    #: Rows from this step on are superseded.
    step: float
    #: The place in the run's logs of the file that last cut them.
    by: int


@dataclass(slots=True)
class Verdict:
    #: For each of a run's logs, its role and the evidence in words.
    roles: list[Role] = field(default_factory=list)
    reasons: list[str] = field(default_factory=list)
    #: By a file's scan id, a series as written, and a section.
    cuts: dict[tuple[int, Series, int], Cut] = field(default_factory=dict)


def may_have_restarted(run: Run) -> bool:
    return len(run.logs) > 1 or bool(run.logs[0].start_markers)


def verdict_of(run: Run, store: Store) -> Verdict:
    if run.verdict is None:
        run.verdict = _Judge(run, store).judge()
    verdict: Verdict = run.verdict
    return verdict


def by_series(spans: list[Span], tag_map: TagMap) -> BySeries:
    found: BySeries = {}
    for span in spans:
        if (series := tag_map(span.series))[0] in KINDS:
            found.setdefault(series, []).append(span)
    return found


def attempts(run: Run) -> list[Array]:
    """For each file, the attempt of each section between its START markers.

    A new attempt begins with a file that follows another, and at a START that follows rows.
    The subfolders of a training count theirs apart, as they are written side by side.
    """
    parts, result = defaultdict(list), {}
    for log, owner in zip(run.logs, run.owners, strict=True):
        parts[owner.tag_map].append(log)
    for logs in parts.values():
        starts = [time for log in logs if not math.isnan(time := log.first_time)]
        attempt, opens_at = 0, defaultdict[int, int](int)
        for at, log in enumerate(logs):
            attempt = max(attempt, opens_at[at])
            filled = np.zeros(1 + log.start_markers, np.int64)
            filled[[each.section for each in log.step_ranges()]] = 1
            result[id(log)] = attempt + filled.cumsum() - filled
            follower = bisect_left(starts, log.last_time, at + 1)
            if follower < len(starts) and not math.isnan(log.last_time):
                opens_at[follower] = max(opens_at[follower], attempt + int(filled.sum()))
    return [result[id(log)] for log in run.logs]


@dataclass(slots=True)
class _Earlier:
    """What the files so far have left, of a folder or of the same subfolder of several."""

    #: Files that no later one has followed yet: their last time, place and spans. A heap.
    open: list[tuple[float, int, BySeries]] = field(default_factory=list)
    is_followed: bool = False
    #: The spans of the followed files, by their ``top``. No list is empty, and no span gone.
    spans: BySeries = field(default_factory=dict)
    #: The spans of followed files that log a series at only one step, by that series and step.
    lone: dict[tuple[Series, int], list[Span]] = field(default_factory=dict)
    placeholders: list[Span] = field(default_factory=list)


class _Judge:
    def __init__(self, run: Run, store: Store) -> None:
        self._run, self._store, self._verdict = run, store, Verdict()
        self._parts: dict[TagMap, _Earlier] = defaultdict(_Earlier)
        #: The place of the file that is being judged.
        self._at = 0

    def judge(self) -> Verdict:
        for at, log in enumerate(self._run.logs):
            self._at = at
            role, reason = self._judge(log, self._run.owners[at].tag_map)
            self._verdict.roles.append(role)
            self._verdict.reasons.append(reason)
        return self._verdict

    def _judge(self, log: Manifest, tag_map: TagMap) -> tuple[Role, str]:
        is_first, earlier = tag_map not in self._parts, self._parts[tag_map]
        self._follow(earlier, log.first_time)
        written = spans_of(log)
        own = by_series(written, tag_map)
        self._keep_one_placeholder(earlier, tag_map, written)
        logged = by_series([span for span in written if span.series[0] != PLACEHOLDER], tag_map)
        new = starts_of({s: logged[s] for s in logged if s in earlier.spans}, self._store)
        role, reason = self._apply(earlier, new, log, tag_map)
        if is_first:
            role, reason = "start", "it is the first"
        elif math.isnan(log.first_time):
            reason = "it holds no summary with a time"
        elif not earlier.is_followed:
            role, reason = "parallel", "it began while the files before it were being written"

        if starts := log.start_steps():
            if sum([self._cut(earlier, series, min(starts)) for series in list(earlier.spans)]):
                role = "rerun" if role == "rerun" else "resume"
                reason += f"; it marks a restart at step {min(starts):,}"
            lowest_later = list(accumulate(starts[::-1], min, initial=math.inf))[::-1]
            for span in written:
                self._cut_span(span, lowest_later[span.section])
        if not math.isnan(log.last_time):
            heapq.heappush(earlier.open, (log.last_time, self._at, own))
        return role, reason

    def _apply(
        self, earlier: _Earlier, new: dict[Series, Start], log: Manifest, tag_map: TagMap
    ) -> tuple[Role, str]:
        """Cut what a file supersedes, given where it begins the series that were logged before."""
        curves = {series for series, start in new.items() if start.interval}
        if not curves:
            for series, start in new.items():
                lone = earlier.lone.get((series, start.step), [])
                self._drop(earlier, series, [s for s in lone if s.log.last_time <= log.opened_time])
                lone[:] = [span for span in lone if not span.is_gone]
            return "extra", "it goes on with no earlier curve"

        over = {s for s, start in new.items() if starts_over(start, earlier.spans[s], self._store)}
        # Keras counts batches anew in each call of fit, so only its epochs tell, however few.
        epochs = {s: e for s in over & curves if (e := by_epoch(s)) != s and e in earlier.spans}
        telling = curves - epochs.keys() or new.keys() & epochs.values()
        if 2 * len(over & telling) <= len(telling):
            for series in new.keys() - over:
                self._cut(earlier, series, new[series].step)
            reason = "it goes on"
            if steps := [new[series].step for series in telling - over]:
                reason += f" with {plural(len(steps), 'curve')} from step {min(steps):,}"
            reset = sorted(tag for _, tag in over & curves)
            return "resume", reason + f", and counts {some(reset)} anew" * bool(reset)

        again: list[Span] = []
        others: list[Span] = []
        for series, spans in earlier.spans.items():
            if series[0] == "scalars":
                (again if series in new else others).extend(spans)
        reason = f"it starts {len(over & curves):,} of its {plural(len(curves), 'curve')} over"
        is_same_job = outnumber(again, others, self._store)
        for series in list(earlier.spans if is_same_job else new):
            self._cut(earlier, series, -math.inf)
        if is_same_job and tag_map.is_main:
            self._drop_subfolders(log.opened_time)
        return "rerun", reason + (
            "" if is_same_job else ", and replaces only the tags that it logs"
        )

    def _follow(self, earlier: _Earlier, time: float) -> None:
        """Take in the files that had ended by this time."""
        while earlier.open and earlier.open[0][0] <= time:
            earlier.is_followed = True
            for series, spans in heapq.heappop(earlier.open)[2].items():
                step = spans[0].steps.low
                if all(span.steps.low == step == span.steps.high for span in spans):
                    earlier.lone.setdefault((series, step), []).extend(spans)
                for span in spans:
                    if not span.is_gone:
                        insort(earlier.spans.setdefault(series, []), span, key=attrgetter("top"))

    def _keep_one_placeholder(self, earlier: _Earlier, tag_map: TagMap, own: list[Span]) -> None:
        if found := [span for span in own if span.series[0] == PLACEHOLDER]:
            found.sort(key=attrgetter("section"))
            self._drop(earlier, tag_map(found[0].series), earlier.placeholders + found[:-1])
            earlier.placeholders = found[-1:]

    def _drop_subfolders(self, time: float) -> None:
        """A rerun also supersedes what the training before it left in other subfolders."""
        for tag_map, part in self._parts.items():
            if not tag_map.is_main:
                for series, spans in [
                    *part.spans.items(),
                    *(s for o in part.open for s in o[2].items()),
                ]:
                    self._drop(part, series, [s for s in spans if s.log.last_time <= time])

    def _cut(self, earlier: _Earlier, series: Series, step: float) -> int:
        """Supersede a series from a step on, and return how many spans that reached."""
        spans = earlier.spans[series]
        first = bisect_left(spans, step, key=attrgetter("top"))
        reached = spans[first:]
        for span in reached:
            self._cut_span(span, step)
        spans[first:] = [span for span in reached if not span.is_gone]
        if not spans:
            del earlier.spans[series]
        return len(reached)

    def _drop(self, earlier: _Earlier, series: Series, spans: list[Span]) -> None:
        for span in spans:
            self._cut_span(span, -math.inf)
        if spans and series in earlier.spans:
            earlier.spans[series] = [span for span in earlier.spans[series] if not span.is_gone]
            if not earlier.spans[series]:
                del earlier.spans[series]

    def _cut_span(self, span: Span, step: float) -> None:
        if step <= span.top and not span.is_gone:
            span.cut = step
            self._verdict.cuts[span.log.scan_id, span.series, span.section] = Cut(step, self._at)


def by_epoch(series: Series) -> Series:
    """The series that Keras logs once an epoch for one that it logs by batch."""
    return series[0], re.sub(r"(^|/)batch_", r"\1epoch_", series[1])
