"""What reading rows brought to light, and the warnings that say so."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tbframe._events.collector import Series
from tbframe._index.pieces import Pieces
from tbframe._index.store import Store
from tbframe._kinds import GRAPH_PLUGINS
from tbframe._query.problems import Problem
from tbframe._runs.pieces import surviving
from tbframe._runs.restarts import verdict_of
from tbframe._runs.run import Run
from tbframe._util.arrays import Array, group_starts
from tbframe._util.messages import plural, some, warn
from tbframe._util.names import natural_key
from tbframe.errors import CacheWarning, RestartWarning

_CAUSES = {"rerun": "a rerun", "extra": "a later value at the same step"}


class Loss(NamedTuple):
    """What restarts took from one run."""

    values: int
    #: "a resume", "a rerun" or the like.
    causes: list[str]
    tags: list[str]
    first_step: int
    last_step: int

    def __str__(self) -> str:
        steps = f"steps {self.first_step:,} to {self.last_step:,}"
        steps = f"step {self.first_step:,}" if self.first_step == self.last_step else steps
        return f"{some(self.tags, 3)} at {steps}, by {' and '.join(self.causes)}"


@dataclass(slots=True)
class Diagnostics:
    #: Records that failed when they were loaded, beyond those that the index knows.
    problems: list[Problem] = field(default_factory=list)
    dropped: dict[str, Loss] = field(default_factory=dict)
    #: The runs that keep steps which go backward within a file.
    backward: set[str] = field(default_factory=set)

    def note_losses(
        self, lost: Pieces, every: Pieces, runs: list[Run], tags: list[Series], store: Store
    ) -> None:
        """``every`` has all the pieces of these runs and tags, among them those that cut."""
        lost = lost.take(~_are_restated(lost, every, runs, store))
        starts = group_starts(lost["run"]).tolist()
        for span in map(slice, starts, [*starts[1:], len(lost)]):
            run = runs[lost["run"][span.start]]
            roles = verdict_of(run, store).roles
            # A file that cuts its own rows does so by a START marker.
            causes = {
                "a resume"
                if run.logs[by] is lost.files[file]
                else _CAUSES.get(roles[by], "a resume")
                for by, file in zip(
                    lost["by"][span].tolist(), lost["file"][span].tolist(), strict=True
                )
            }
            self.dropped[run.name] = Loss(
                int(lost["count"][span].sum()),
                sorted(causes),
                [tags[tag][1] for tag in sorted(set(lost["tag"][span].tolist()))],
                int(lost["min_step"][span].min()),
                int(lost["max_step"][span].max()),
            )

    def warn(self, replaced: list[str]) -> None:
        """Warn of restarts, and of runs that were ``replaced`` under their snapshot."""
        parts = []
        remedy = 'Pass restarts="keep" to see every row with its attempt, and no warning.'
        if losses := self.dropped:
            total = plural(sum(loss.values for loss in losses.values()), "value")
            each = [f"{run!r}: {loss}" for run, loss in list(losses.items())[:3]]
            each += [plural(len(losses) - 3, "more run")] * (len(losses) > 3)
            parts.append(f"Dropped {total} that later ones superseded. In {'; in '.join(each)}.")
            if any("a rerun" in loss.causes for loss in losses.values()):
                remedy += ' With restarts="split", each training is a run of its own.'
            remedy += " Logs(path).files() gives the reasons."
        if runs := sorted(self.backward, key=natural_key):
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


def _are_restated(lost: Pieces, every: Pieces, runs: list[Run], store: Store) -> Array:
    """Which lone values an ``extra`` file only said again, so that nothing is lost.

    Lightning's ``validate`` and ``test`` log the same ``epoch``, and each Keras ``fit`` its model.
    """
    cutters = zip(lost["run"].tolist(), lost["by"].tolist(), strict=True)
    found = np.array(
        [verdict_of(runs[run], store).roles[by] == "extra" for run, by in cutters], bool
    )
    if not found.any():
        return found
    columns = ["run", "tag", "step", "value"]
    lone = surviving(every.take(every["min_step"] == every["max_step"]))
    kept = set(zip(*(column.tolist() for column in lone.load(columns).values()), strict=True))
    rows = zip(
        *(column.tolist() for column in lost.take(found).load(columns).values()), strict=True
    )
    for at in found.nonzero()[0].tolist():
        kind, tag = lost.series[lost["written"][at]]
        own = [next(rows) for _ in range(lost["count"][at])]
        if kind == "scalars":
            found[at] = kept.issuperset(own)
        else:
            found[at] = lost.files[lost["file"][at]].plugins().get(tag) in GRAPH_PLUGINS
    return found
