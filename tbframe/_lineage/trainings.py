"""Carry out the verdicts on a job's launches, and turn its trainings into rows of the table."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate

from tbframe._conventions import is_bookkeeping, is_epoch, is_timing
from tbframe._events import Series
from tbframe._kinds import GRAPH_PLUGINS
from tbframe._lineage.history import Entry, History
from tbframe._lineage.launches import Launch, Log, by_series
from tbframe._lineage.roles import judge
from tbframe._lineage.spans import Span, SpanKey, cut_short
from tbframe._lineage.table import Edit, Fate, Role, Row
from tbframe._lineage.verdicts import Branch, Verdict
from tbframe._util.arrays import HIGHEST, LOWEST

#: A resume that skips steps is tried against this many earlier trainings and attempts.
_MOST_SHELVED = 16

#: Whether a launch's settings make it another training than the launches before it.
Differs = Callable[[Launch, History], bool]


class Trainings:
    """The trainings in some launches, and the attempts that are kept beside them."""

    def __init__(self, launches: Sequence[Launch], differs: Differs | None = None) -> None:
        self._differs, self._current, self._count = differs, History(0), 1
        self._shelved: list[History] = []
        #: The attempts that are dropped once the current training has got as far.
        self._pending: list[tuple[Branch, History]] = []
        #: By a span's key, why some of it was last taken away, and by which file.
        self._losses: dict[SpanKey, tuple[Fate, str]] = {}
        #: The launches of each training, with its attempts.
        self.launches: dict[int, list[Launch]] = {}
        for launch in launches:
            self._take_in(launch)
            self.launches.setdefault(self._current.training, []).append(launch)
        #: In the order in which they were last written to.
        self.histories = [*self._shelved, self._current]

    def rows(self) -> list[list[Row]]:
        """For each of the ``histories``, its files and their edits."""
        kept: list[dict[SpanKey, list[Span]]] = []
        reach: dict[SpanKey, int] = {}
        for history in self.histories:
            kept.append({})
            for span in history.kept():
                kept[-1].setdefault(span.key, []).append(span)
                if span.key in self._losses and span.rows != "the last":
                    reach[span.key] = max(span.until, reach.get(span.key, LOWEST))
        # What no run keeps of a file is counted in the last one that has the file.
        last = {e.log.file: at for at, each in enumerate(self.histories) for e in each.entries}
        return [
            [
                Row(
                    log.file,
                    log.lane.tag_map,
                    role,
                    reason,
                    tuple(self._edits(log, kept[at], reach if last[log.file] == at else None)),
                )
                for log, role, reason in history.entries
            ]
            for at, history in enumerate(self.histories)
        ]

    def _edits(
        self,
        log: Log,
        kept: dict[SpanKey, list[Span]],
        reach: dict[SpanKey, int] | None,
    ) -> Iterator[Edit]:
        for whole in log.spans:
            parts, span = kept.get(whole.key, []), whole.key[1:]
            if parts == [whole] and whole.until == HIGHEST:
                continue
            for part in parts:
                yield Edit(*span, LOWEST, part.until, Fate.KEPT, part.shift, part.number, part.rows)
            if not parts:
                yield Edit(*span, fate=Fate.ABSENT)
            if reach is not None and whole.key in self._losses:
                fate, by = self._losses[whole.key]
                low = reach[whole.key] + 1 if whole.key in reach else LOWEST
                if low <= min(whole.until, whole.steps.high):
                    yield Edit(*span, low, whole.until, fate, rows=whole.rows, by=by)

    def _take_in(self, launch: Launch) -> None:
        self._current.follow(launch.main.first_time)
        marker = self._purge(launch)
        verdict = self._judge(launch)
        if verdict.role == "rerun":
            self._shelve(History(self._count))
            self._count += 1
        history, role, reason = self._current, verdict.role, verdict.reason
        if marker is not None:
            role = "rerun" if role == "rerun" else "resume"
            reason += f"; it marks a restart at step {marker:,}"
        self._supersede(launch, verdict)
        for series in verdict.displaced:
            history.set_aside(series, spans := list(history.held[series].spans))
            history.remove(series, spans)
        unpurged = {log: list(self._unpurged(log)) for log in launch.logs}
        placed = set()
        if verdict.role in ("evaluation", "extra"):
            placed = self._place_scores(launch, by_series(unpurged))
        for log in launch.logs:
            spans = []
            for span in unpurged[log]:
                if (series := log.lane.tag_map(span.series)) not in placed:
                    shift = verdict.shifts.get(series)
                    spans.append(span._replace(shift=shift) if shift else span)
            history.add(_entry(launch, log, role, reason), spans)
            for span in log.closing:
                history.set_aside(log.lane.tag_map(span.series), [span])
        self._settle(launch, verdict)

    def _judge(self, launch: Launch) -> Verdict:
        verdict = judge(launch, self._current)
        if self._differs and verdict.role != "rerun" and self._differs(launch, self._current):
            return Verdict("rerun", "it logs other hyperparameters")
        if verdict.has_gap:
            # A slip or a probe may lie between a training and its resume.
            for earlier in self._shelved[: -_MOST_SHELVED - 1 : -1]:
                earlier.follow(launch.main.first_time)
                if (other := judge(launch, earlier)).role == "resume" and not other.has_gap:
                    self._shelved.remove(earlier)
                    self._shelve(earlier)
                    return other
        return verdict

    def _shelve(self, successor: History) -> None:
        self._shelved.append(self._current)
        self._current, self._pending = successor, []

    def _purge(self, launch: Launch) -> int | None:
        """Drop what START markers say, and return their step if that was anything."""
        found = None
        for log in launch.logs:
            if steps := log.manifest.start_steps():
                for series, held in list(self._current.held.items()):
                    if held.tag_map == log.lane.tag_map:
                        if reached := self._current.cut(series, min(steps)):
                            found = min(steps)
                        self._lose(reached, Fate.PURGED, log)
        return found

    def _unpurged(self, log: Log) -> Iterator[Span]:
        """What a file's own START markers leave of it."""
        if not (steps := log.manifest.start_steps()):
            yield from log.spans
            return
        lowest_later = list(accumulate(steps[::-1], min, initial=math.inf))[::-1]
        for span in log.spans:
            if (left := cut_short(span, lowest_later[span.section])) is not span:
                self._lose([span], Fate.PURGED, log)
            if left:
                yield left

    def _supersede(self, launch: Launch, verdict: Verdict) -> None:
        history, cuts = self._current, verdict.cuts
        if (branch := verdict.branch) and (
            branch.is_large or not _has_passed(launch, verdict, branch)
        ):
            self._shelved.append(history.copy())
            if not branch.is_large:
                self._pending.append((branch, self._shelved[-1]))
            # The attempt holds it all, so the run needs none of what came after the checkpoint.
            if history.held[branch.series].tag_map.is_trainings_own:
                along = (s for s, held in history.held.items() if held.top <= 2 * branch.top)
                cuts = dict.fromkeys(along, branch.step) | cuts
        for series, step in cuts.items():
            if series not in verdict.shifts:
                self._lose(
                    history.cut(series, step), Fate.DROPPED, launch.log_of.get(series, launch.main)
                )

    def _settle(self, launch: Launch, verdict: Verdict) -> None:
        """Drop the attempts that the training has now caught up with."""
        if verdict.role == "resume":
            for pending in [
                each for each in self._pending if _has_passed(launch, verdict, each[0])
            ]:
                self._pending.remove(pending)
                self._shelved.remove(pending[1])

    def _place_scores(self, launch: Launch, spans: dict[Series, list[Span]]) -> set[Series]:
        """Keep an evaluation's values from passing for a curve's. Returns the series dealt with."""
        history, placed = self._current, set()
        known = [series for series in spans if history.precedes(launch, series)]
        repeated = {series for series in known if _is_repeated(launch, series, history)}
        scores = {s for s in known if s[0] == "scalars" and not is_bookkeeping(s[1])}
        only_repeats = bool(scores) and scores <= repeated
        for series in known:
            held, start, log = history.held[series], launch.starts[series], launch.log_of[series]
            is_timed = only_repeats and is_timing(series[1]) and start.step <= held.top + 1
            if is_timed or (series in repeated and (only_repeats or is_epoch(series[1]))):
                self._lose(spans[series], Fate.REPEATED, log)
                placed.add(series)
            elif held.curves:
                if start.step <= held.top + 1:
                    history.set_aside(series, spans[series])
                    placed.add(series)
            elif replaced := held.at(start.step):
                history.remove(series, replaced)
                if log.manifest.plugins().get(replaced[0].series[1]) in GRAPH_PLUGINS:
                    self._lose(replaced, Fate.REPEATED, log)
                else:
                    history.set_aside(series, replaced)
        return placed

    def _lose(self, spans: list[Span], fate: Fate, by: Log) -> None:
        self._losses.update(
            dict.fromkeys((span.key for span in spans), (fate, by.manifest.file.name))
        )


def _entry(launch: Launch, log: Log, role: Role, reason: str) -> Entry:
    """A file's share of the verdict on its launch."""
    if log is launch.main or role == "evaluation":
        return Entry(log, role, reason)
    if log.is_quiet and log.lane == launch.main.lane:
        return Entry(log, "extra", "it logs no progress")
    if log.lane.rank and role in ("start", "rerun"):
        return Entry(log, "parallel", "it is one of its job's writers")
    return Entry(log, role, reason)


def _has_passed(launch: Launch, verdict: Verdict, branch: Branch) -> bool:
    start = launch.starts.get(branch.series)
    return (
        start is not None and start.last_step + verdict.shifts.get(branch.series, 0) >= branch.top
    )


def _is_repeated(launch: Launch, series: Series, history: History) -> bool:
    """Whether a lone number is one that the run has at that step already."""
    start, rows = launch.starts[series], launch.extents.rows
    if series[0] != "scalars" or start.interval:
        return False
    held = history.held[series]
    curves = [s for s in held.reaching(start.step) if s.low <= start.step] if held.curves else []
    earlier: set[float] = set()
    for span in [*curves, *held.at(start.step), *history.aside.get((series, start.step), ())]:
        steps, values = rows(span)
        earlier.update(values[steps == start.step].tolist())
    if not earlier:
        return False
    return all(earlier.issuperset(rows(span)[1].tolist()) for span in launch.spans[series])
