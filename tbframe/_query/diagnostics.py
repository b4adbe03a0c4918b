"""What reading rows brought to light, and the warnings that say so."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple, Self

import numpy as np
import pandas as pd

from tbframe._events import Series
from tbframe._index import Pieces
from tbframe._lineage import Fate, Lineage, kept, runs_going_backward
from tbframe._query.problems import Problem
from tbframe._util.arrays import HIGHEST, LOWEST, Array, Columns, group_starts, mixed, take
from tbframe._util.messages import plural, some, warn
from tbframe.errors import CacheWarning, RestartWarning

_MOST_RUNS = 3

Topic = Literal["dropped", "shifted", "backward"]


class Notice(NamedTuple):
    """What a restart did to one run."""

    topic: Topic
    run: str
    #: Its tags and steps, in words.
    where: str = ""
    values: int = 0


@dataclass(frozen=True, slots=True)
class Diagnostics:
    #: Records that failed when they were loaded, beyond those that the index knows.
    problems: tuple[Problem, ...] = ()
    notices: tuple[Notice, ...] = ()

    @classmethod
    def of(cls, lineage: Lineage, tags: Sequence[Series], pieces: Pieces, chosen: Pieces) -> Self:
        """``chosen`` has those of the pieces that a read is about."""
        if lineage.keeps_all:
            return cls()
        # Of all pieces, or it would depend on where they happen to end.
        notices = [Notice("backward", run) for run in lineage.name[runs_going_backward(pieces)]]
        if chosen["fate"].any():
            for run, lost, named in _by_run(_lost(chosen, pieces, tags), lineage, tags):
                low, high = lost["min_step"].min(), lost["max_step"].max()
                steps = f"step {low:,}" if low == high else f"steps {low:,} to {high:,}"
                where = f"{named} at {steps}, by a resume"
                notices.append(Notice("dropped", run, where, int(lost["count"].sum())))
        if "shift" in chosen:
            moved = kept(chosen.take(chosen["shift"] != 0))
            found = _by_run({name: moved[name] for name in ("run", "tag")}, lineage, tags)
            notices += [Notice("shifted", run, named) for run, _, named in found]
        return cls((), tuple(notices))

    def __or__(self, other: Self) -> Self:
        return type(self)(self.problems + other.problems, self.notices + other.notices)

    def warn(self, replaced: list[str]) -> None:
        """Warn of restarts, and of runs that were ``replaced`` under their snapshot."""
        parts = []
        if dropped := self._about("dropped"):
            total = plural(sum(notice.values for notice in dropped), "value")
            parts.append(f"Dropped {total} that later ones superseded. {_listed(dropped)}")
        if shifted := self._about("shifted"):
            moved = "A resume counted some steps from the start again, so they were shifted"
            parts.append(f"{moved} to follow on. {_listed(shifted)}")
        if runs := [notice.run for notice in self._about("backward")]:
            parts.append(
                f"Steps go backward within a file, with no sign of a restart, in "
                f"{plural(len(runs), 'run')}: {some(runs)}. Those rows are all kept, in step order."
            )
        if parts:
            parts.append('Pass restarts="keep" to see every row with its attempt, and no warning.')
            if dropped or shifted:
                parts.append("Logs(path).files() gives the reasons.")
            warn(RestartWarning(" ".join(parts)))
        if replaced:
            message = (
                f"Logs of {some(replaced)} were replaced or moved after they were opened, and the "
                f"index no longer holds them as they were, so they were read as they are now. Call "
                f"refresh() to bring every run up to date."
            )
            warn(CacheWarning(message))

    def _about(self, topic: Topic) -> list[Notice]:
        return [notice for notice in self.notices if notice.topic == topic]


class Batch(NamedTuple):
    """Some rows, and what there is to say of them."""

    frame: pd.DataFrame
    diagnostics: Diagnostics


def _lost(chosen: Pieces, every: Pieces, tags: Sequence[Series]) -> Columns:
    """What was dropped, but for the numbers that a resume logged again exactly."""
    is_number = np.array([kind == "scalars" for kind, _ in tags], bool)[chosen["tag"]]
    is_dropped = chosen["fate"] == Fate.DROPPED
    surely = chosen.take((chosen["fate"] == Fate.PURGED) | (is_dropped & ~is_number))
    lost = {name: surely[name] for name in ("run", "tag", "min_step", "max_step", "count")}
    if len(doubtful := chosen.take(is_dropped & is_number)):
        rows = doubtful.load(["run", "tag", "step", "value"])
        rows = take(rows, ~np.isin(_hashes(rows), _hashes(_alongside(doubtful, every, len(tags)))))
        rows |= {"min_step": rows["step"], "max_step": rows["step"]}
        rows["count"] = np.ones(len(rows["step"]), np.int64)
        lost = {name: np.append(column, rows[name]) for name, column in lost.items()}
    return take(lost, lost["run"].argsort(kind="stable"))


def _alongside(lost: Pieces, every: Pieces, tags: int) -> Columns:
    """The rows that are kept in the series and ranges of steps of some pieces."""
    series, which = np.unique(lost["run"] * tags + lost["tag"], return_inverse=True)
    low, high = np.full(len(series), HIGHEST), np.full(len(series), LOWEST)
    np.minimum.at(low, which, lost["min_step"])
    np.maximum.at(high, which, lost["max_step"])
    left = kept(every.take(np.isin(every["run"] * tags + every["tag"], series)))
    at = series.searchsorted(left["run"] * tags + left["tag"])
    return left.between(low[at], high[at]).load(["run", "tag", "step", "value"])


def _hashes(rows: Columns) -> Array:
    hashes = np.zeros(len(rows["step"]), np.uint64)
    for name in ("run", "tag", "step", "value"):
        hashes = mixed(hashes, rows[name])
    return hashes


def _by_run(
    rows: Columns, lineage: Lineage, tags: Sequence[Series]
) -> Iterator[tuple[str, Columns, str]]:
    """Each run's name, its rows, and their tags in words."""
    for start, stop in pairwise([*group_starts(rows["run"]).tolist(), len(rows["run"])]):
        own = take(rows, slice(start, stop))
        named = some([tags[tag][1] for tag in np.unique(own["tag"]).tolist()], 3)
        yield lineage.name[own["run"][0]], own, named


def _listed(notices: list[Notice]) -> str:
    each = [f"{notice.run!r}: {notice.where}" for notice in notices[:_MOST_RUNS]]
    if len(notices) > _MOST_RUNS:
        each.append(plural(len(notices) - _MOST_RUNS, "more run"))
    return f"In {'; in '.join(each)}."
