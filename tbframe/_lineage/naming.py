"""Give the trainings that would share a name their numbers. The latest keeps the name."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import count, pairwise
from typing import NamedTuple

from tbframe._lineage.attempts import with_attempts
from tbframe._lineage.jobs import Job
from tbframe._lineage.options import RestartPolicy
from tbframe._lineage.table import Fork, Row, Run
from tbframe._sources import Inventory, written_order


class Draft(NamedTuple):
    """A training, or an attempt that is kept, before it has its name."""

    rows: list[Row]
    #: The job that it began as.
    job: Job


def named_runs(
    drafts: Mapping[str, list[Draft]],
    forks: Mapping[Job, tuple[Job, int | None]],
    inventory: Inventory,
    restarts: RestartPolicy,
) -> list[Run]:
    """``forks`` has, for the first job of each, its parent and the last step that they share."""
    taken = {*drafts, *inventory.names} if any(own[1:] for own in drafts.values()) else set()
    named = []
    for name, own in drafts.items():
        if restarts == "keep":
            named.append((_all_in_one(name, own, inventory), own[0].job))
        else:
            named += _numbered(name, own, inventory, taken, restarts == "split")
    holders = {row.file: run.name for run, _ in named for row in run.rows} if forks else {}
    runs = []
    for run, job in named:
        if job in forks:
            parent, step = forks[job]
            run = replace(run, fork=Fork(holders[next(reversed(parent.lanes))], step))
        runs.append(run)
    return runs


def periods(starts: list[float]) -> list[tuple[float, float]]:
    """From each start to the next that is later. Attempts that share a trunk share a period."""
    bounds = sorted({start for start in starts if not math.isnan(start)})
    ends = dict(pairwise([*bounds, math.inf]))
    return [
        (start if bounds and start > bounds[0] else -math.inf, ends.get(start, math.inf))
        for start in starts
    ]


def _all_in_one(name: str, drafts: list[Draft], inventory: Inventory) -> Run:
    rows, manifests = {row.file: row for each in drafts for row in each.rows}, inventory.manifests
    files = sorted(rows, key=lambda file: written_order(manifests[file]))
    return Run(inventory, name, with_attempts([rows[file] for file in files], manifests))


def _numbered(
    name: str, drafts: list[Draft], inventory: Inventory, taken: set[str], numbers_all: bool
) -> Iterator[tuple[Run, Job]]:
    if len(drafts) == 1:
        [(rows, job)] = drafts
        yield Run(inventory, name, rows, period=job.period), job
        return
    began = inventory.manifests.first_time

    def last_launch(draft: Draft) -> float:
        times = (began[row.file] for row in draft.rows if row.role in ("start", "resume", "rerun"))
        return max((float(time) for time in times if not math.isnan(time)), default=math.inf)

    drafts = sorted(drafts, key=last_launch)
    free = (f"{name}#{number}" for number in count(1) if f"{name}#{number}" not in taken)
    lasting = periods([float(began[draft.rows[0].file]) for draft in drafts])
    for draft, period in zip(drafts, lasting, strict=True):
        own = name if draft is drafts[-1] and not numbers_all else next(free)
        yield Run(inventory, own, draft.rows, period=period), draft.job
