"""Whether one run's curves go on where another's left off."""

import math
import re
from collections.abc import Sequence

import numpy as np

from tbframe._events.collector import Series
from tbframe._index.pieces import Pieces
from tbframe._index.store import Store
from tbframe._runs.pieces import pieces_of
from tbframe._runs.restarts import by_series, verdict_of
from tbframe._runs.run import Run, Training
from tbframe._runs.spans import Span, Start, spans_of, start_of
from tbframe._util.arrays import HIGHEST, group_starts

#: A resume begins at most this many logging intervals past the end of what it resumes.
MOST_INTERVALS = 1.5

#: Tags that are the same in separate trainings too.
_SCHEDULE = re.compile(r"(?<![a-z])(lr|learning.?rate|epoch|momentum|tokens?|flos)(?![a-z])", re.I)


class Outline:
    """When a run was written, and where its curves begin and end. Worked out as it is asked for."""

    def __init__(self, run: Run, store: Store) -> None:
        self.run, self._store = run, store
        self.first_time = run.logs[0].first_time
        ends = [time for log in run.logs if not math.isnan(time := log.last_time)]
        self.last_time = max(ends, default=math.nan)
        self._found: dict[Series, list[tuple[Start, int]]] | None = None

    @property
    def curves(self) -> dict[Series, Start]:
        """Where each scalar curve begins, in the first file that has it at several steps."""
        found = ((s, [e for e, _ in each if e.interval]) for s, each in self._by_file().items())
        return {series: starts[0] for series, starts in found if starts}

    @property
    def is_fresh(self) -> bool:
        """Whether most of its curves begin within an interval of step 0."""
        curves = self.curves.values()
        return 2 * sum(step <= interval for step, interval in curves) > len(curves) or not curves

    @property
    def gap(self) -> tuple[float, float]:
        """The steps between which it took over: those before the first point of every curve."""
        later = [start for start in self.curves.values() if start.step > start.interval]
        first = min(later, default=Start(0, 0))
        return max((step - interval for step, interval in later), default=0) - 1, first.step + 1

    @property
    def last_step(self) -> int:
        return max((high for each in self._by_file().values() for _, high in each), default=0)

    def continues(self, old: "Outline") -> bool:
        """Whether it begins near the end of an earlier run, or before it, and would resume it."""
        near = []
        for series, start in self.curves.items():
            if files := old._by_file().get(series):
                last, end = next((e for e in files[::-1] if e[0].interval), files[-1])
                interval = min(start.interval, last.interval or math.inf)
                if start.step > start.interval:  # Else a counter that was reset.
                    near.append(start.step - end <= MOST_INTERVALS * interval)
        if 2 * sum(near) <= len(near):
            return False
        both = Run.joining("", [*old.run.members, *self.run.members])
        firsts: dict[object, str] = {}
        own = set(map(id, self.run.logs))
        for log, owner, role in zip(
            both.logs, both.owners, verdict_of(both, self._store).roles, strict=True
        ):
            if id(log) in own and role in ("resume", "rerun"):
                firsts.setdefault(owner.tag_map, role)
        return set(firsts.values()) == {"resume"}

    def _by_file(self) -> dict[Series, list[tuple[Start, int]]]:
        """For each scalar series, its start and its highest step in each file that has it."""
        if self._found is None:
            found: dict[Series, list[tuple[Start, int]]] = {}
            for log, owner in zip(self.run.logs, self.run.owners, strict=True):
                scalars: list[Span] = [s for s in spans_of(log) if s.series[0] == "scalars"]
                for series, spans in by_series(scalars, owner.tag_map).items():
                    high = max(span.steps.high for span in spans)
                    found.setdefault(series, []).append((start_of(spans, self._store), high))
            self._found = found
        return self._found


def may_be_resumes(trainings: Sequence[Training], store: Store) -> set[Training]:
    """Pass over the many that plainly begin at the beginning, all in one go.

    It errs only towards keeping one, so the answer does not depend on how the index divides files.
    """
    owners = [t for t in trainings for member in t.members for _ in member.folder.logs]
    logs = [log for t in trainings for member in t.members for log in member.folder.logs]
    lists = {id(series := log.series()): series for log in logs}
    scalars = [each for each in set().union(*lists.values()) if each[0] == "scalars"]
    pieces = Pieces.of(logs, scalars, store)
    key = pieces["file"] * len(scalars) + pieces["written"]
    order = np.lexsort((pieces["min_step"], key))
    starts = group_starts(key[order])
    if not len(starts):
        return set()
    first = order[starts]
    count = np.add.reduceat(pieces["distinct"][order], starts)
    high = np.maximum.reduceat(pieces["max_step"][order], starts).astype(float)
    low = pieces["min_step"][first]
    second = np.where(pieces["distinct"][first] > 1, pieces["second_step"][first], HIGHEST)
    may_be_stray = (low == 0) & (count > 2) & (second * (count - 2.0) > 2 * (high - second))
    is_late = (high > low) & (may_be_stray | (low * (count - 1.0) > high - low))
    files = pieces["file"][first]
    late, curves = (np.bincount(files, each, len(logs)) for each in (is_late, high > low))
    return {owners[file] for file in np.flatnonzero((late > 0) & (2 * late >= curves)).tolist()}


def repeats_values(old: Outline, new: Outline, store: Store) -> bool:
    """Whether a resume logged again, to the bit, what a run logged after its checkpoint."""
    tags = [series for series in new.curves if not _SCHEDULE.search(series[1])]
    pieces = pieces_of([old.run, new.run], tags, store).between(int(new.gap[0]), old.last_step)
    rows = pieces.load(["run", "tag", "step", "value"])
    for tag in range(len(tags)):
        before, after = (
            dict(zip(rows["step"][mask].tolist(), rows["value"][mask].tolist(), strict=True))
            for mask in ((rows["tag"] == tag) & (rows["run"] == run) for run in (0, 1))
        )
        steps = before.keys() & after.keys()
        values = {before[step] for step in steps if not before[step].is_integer()}
        if len(values) > 1 and all(before[step] == after[step] for step in steps):
            return True
    return False
