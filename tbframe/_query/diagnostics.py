"""What reading rows brought to light, and the warnings that say so."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import pandas as pd

from tbframe._events import Series
from tbframe._index import Pieces
from tbframe._lineage import Fate, Lineage, runs_going_backward
from tbframe._query.problems import Problem
from tbframe._util.arrays import group_starts
from tbframe._util.messages import plural, some, warn
from tbframe.errors import CacheWarning, RestartWarning

_MOST_RUNS = 3


class Loss(NamedTuple):
    """What restarts took from one run."""

    run: str
    values: int
    #: "a resume", "a rerun" or the like.
    causes: list[str]
    tags: list[str]
    first_step: int
    last_step: int

    def __str__(self) -> str:
        steps = f"steps {self.first_step:,} to {self.last_step:,}"
        steps = f"step {self.first_step:,}" if self.first_step == self.last_step else steps
        return f"{self.run!r}: {some(self.tags, 3)} at {steps}, by {' and '.join(self.causes)}"


@dataclass(frozen=True, slots=True)
class Diagnostics:
    #: Records that failed when they were loaded, beyond those that the index knows.
    problems: tuple[Problem, ...] = ()
    dropped: tuple[Loss, ...] = ()
    #: The runs that keep steps which go backward within a file.
    backward: tuple[str, ...] = ()

    @classmethod
    def of(cls, lineage: Lineage, tags: Sequence[Series], pieces: Pieces, chosen: Pieces) -> Self:
        """``chosen`` has those of the pieces that a read is about."""
        if lineage.keeps_all:
            return cls()
        # Of all pieces, or it would depend on where they happen to end.
        backward = tuple(lineage.name[runs_going_backward(pieces)])
        if not chosen["fate"].any():
            return cls(backward=backward)
        lost, dropped = chosen.take(chosen["fate"] == Fate.DROPPED), []
        starts = group_starts(lost["run"]).tolist()
        for span in map(slice, starts, [*starts[1:], len(lost)]):
            edits = [e for row in set(lost["file"][span].tolist()) for e in lineage.edits[row]]
            series = {lost.series[at] for at in lost["written"][span].tolist()}
            loss = Loss(
                lineage.name[lost["run"][span.start]],
                int(lost["count"][span].sum()),
                sorted({e.cause for e in edits if e.fate == Fate.DROPPED and e.series in series}),
                [tags[tag][1] for tag in sorted(set(lost["tag"][span].tolist()))],
                int(lost["min_step"][span].min()),
                int(lost["max_step"][span].max()),
            )
            dropped.append(loss)
        return cls((), tuple(dropped), backward)

    def __or__(self, other: Self) -> Self:
        return type(self)(
            self.problems + other.problems,
            self.dropped + other.dropped,
            self.backward + other.backward,
        )

    def topics(self) -> set[tuple[str, str]]:
        """What there is to warn of, and in which run."""
        dropped = {("dropped", loss.run) for loss in self.dropped}
        return dropped | {("backward", run) for run in self.backward}

    def without(self, topics: set[tuple[str, str]]) -> Self:
        return type(self)(
            self.problems,
            tuple(loss for loss in self.dropped if ("dropped", loss.run) not in topics),
            tuple(run for run in self.backward if ("backward", run) not in topics),
        )

    def warn(self, replaced: list[str]) -> None:
        """Warn of restarts, and of runs that were ``replaced`` under their snapshot."""
        parts = []
        remedy = 'Pass restarts="keep" to see every row with its attempt, and no warning.'
        if losses := self.dropped:
            total = plural(sum(loss.values for loss in losses), "value")
            each = list(map(str, losses[:_MOST_RUNS]))
            if len(losses) > _MOST_RUNS:
                each.append(plural(len(losses) - _MOST_RUNS, "more run"))
            parts.append(f"Dropped {total} that later ones superseded. In {'; in '.join(each)}.")
            if any("a rerun" in loss.causes for loss in losses):
                remedy += ' With restarts="split", each training is a run of its own.'
            remedy += " Logs(path).files() gives the reasons."
        if runs := self.backward:
            parts.append(
                f"Steps go backward within a file, with no sign of a restart, in "
                f"{plural(len(runs), 'run')}: {some(runs)}. Those rows are all kept, in step order."
            )
        if parts:
            warn(RestartWarning(" ".join([*parts, remedy])))
        if replaced:
            message = (
                f"Logs of {some(replaced)} were replaced or moved after they were opened, and the "
                f"index no longer holds them as they were, so they were read as they are now. Call "
                f"refresh() to bring every run up to date."
            )
            warn(CacheWarning(message))


class Batch(NamedTuple):
    """Some rows, and what there is to say of them."""

    frame: pd.DataFrame
    diagnostics: Diagnostics
