"""A read's arguments, checked, and the frame that answers them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd

from tbframe._events.collector import Series
from tbframe._kinds.table import KINDS, Kind
from tbframe._query.problems import Problem
from tbframe._query.rows import Rows, read_rows, surviving
from tbframe._query.steps import StepFilter, Steps, parse_steps
from tbframe._runs.catalog import Catalog, series_in
from tbframe._runs.gather import MICROSECONDS
from tbframe._runs.restarts import Restarts
from tbframe._runs.snapshot import Run, Snapshot
from tbframe._util.frames import categorical, frame_of, timestamps
from tbframe._util.messages import check_choice, check_count, some
from tbframe._util.names import (
    Selection,
    Selector,
    match_names,
    match_quietly,
    natural_key,
    selectors,
)
from tbframe._util.threads import default_workers

RestartPolicy = Literal["drop", "keep"]
Hparams = bool | str | Iterable[str]


@dataclass(frozen=True, slots=True)
class Query:
    kind: Kind
    runs: list[Selector] | None
    tags: list[Selector] | None
    steps: StepFilter | None
    #: True for all, else the names wanted.
    hparams: bool | list[str]
    restarts: str
    max_points: int | None

    @classmethod
    def parse(
        cls,
        kind: Kind = "scalars",
        runs: Selection = None,
        tags: Selection = None,
        steps: Steps = None,
        hparams: Hparams = False,
        restarts: RestartPolicy = "drop",
        max_points: int | None = None,
    ) -> Self:
        check_choice("kind", kind, KINDS)
        check_choice("restarts", restarts, ("drop", "keep"))
        if max_points is not None:
            max_points = check_count("max_points", max_points)
        return cls(
            kind, selectors(runs, "run"), selectors(tags, "tag"), parse_steps(steps),
            _hparam_names(hparams), restarts, max_points,
        )  # fmt: skip

    def runs_to_index(self, names: list[str]) -> list[str]:
        chosen, unmatched = match_quietly(names, self.runs, "run")
        # Suggestions need every name, and hyperparameters can come from other runs.
        return names if unmatched or self.hparams else chosen

    def select(self, snapshot: Snapshot, *, quiet: bool = False) -> tuple[list[str], list[Series]]:
        """The runs and series asked for. Unless ``quiet``, warn of selectors that match none."""
        everything = list(snapshot.runs)
        if quiet:
            runs = match_quietly(everything, self.runs, "run")[0]
        else:
            runs = match_names(everything, self.runs, "run")
        series = series_in(snapshot.runs[name] for name in runs)
        known = [tag for kind, tag in series if kind == self.kind]
        if quiet or not runs:
            tags = match_quietly(known, self.tags, "tag")[0]
        else:
            known.sort()
            tags = match_names(known, self.tags, "tag", lambda tag: _other_kinds(tag, series))
        return runs, [(self.kind, tag) for tag in sorted(tags, key=natural_key)]

    @property
    def stored_columns(self) -> tuple[str, ...]:
        return "step", MICROSECONDS, *KINDS[self.kind].stored


class Answer(NamedTuple):
    frame: pd.DataFrame
    #: Records that failed when they were loaded, beyond those that the index knows.
    problems: list[Problem]
    restarts: Restarts


def answer(snapshot: Snapshot, query: Query, runs: Sequence[Run], tags: list[Series]) -> Answer:
    """Build the frame, less its hyperparameters. Call it through ``Snapshot.use``."""
    catalog, restarts = surviving(
        Catalog.of(runs, tags, snapshot.store), query.restarts, query.steps
    )
    workers = min(snapshot.indexer.workers or default_workers(), default_workers())
    rows = read_rows(catalog, query.stored_columns, query.steps, query.max_points, workers)
    return Answer(*to_frame(snapshot, query.kind, catalog, rows), restarts)


def to_frame(
    snapshot: Snapshot, kind: Kind, catalog: Catalog, rows: Rows
) -> tuple[pd.DataFrame, list[Problem]]:
    series, stored = rows
    counts, steps, times = series["count"], stored["step"], stored[MICROSECONDS]
    problems = []
    decoded, repeats, loaded = KINDS[kind].decode(stored, catalog.files)
    further = dict(zip(KINDS[kind].columns, decoded, strict=True))
    if repeats is not None:
        counts = np.diff(np.append(0, repeats.cumsum())[np.append(0, counts.cumsum())])
        steps, times = steps.repeat(repeats), times.repeat(repeats)
        snapshot.indexer.tally["bytes"] += loaded.bytes_read
        run_of = [run.name for run in catalog.runs for _ in run.logs]
        problems = [
            Problem(run_of[file], catalog.files[file].file.location, damage)
            for file, damage in loaded.damage
        ]
    columns = {
        "run": categorical([run.name for run in catalog.runs], series["run"], counts),
        "tag": categorical([tag for _, tag in catalog.tags], series["tag"], counts),
        "step": steps,
        "wall_time": timestamps(times),
        **further,
    }
    if "attempt" in series:
        columns["attempt"] = series["attempt"].repeat(counts)
    return frame_of(columns), problems


def _hparam_names(hparams: Any) -> bool | list[str]:
    if isinstance(hparams, bool):
        return hparams
    several = isinstance(hparams, Iterable) and not isinstance(hparams, str)
    names = list(hparams) if several else [hparams]
    if not all(isinstance(name, str) for name in names):
        raise TypeError(f"hparams={hparams!r} is not valid. Use True, False or a list of names.")
    return names


def _other_kinds(selector: Selector, series: set[Series]) -> str | None:
    found = [
        kind
        for kind in KINDS
        if match_quietly([tag for other, tag in series if other == kind], selector, "tag")[0]
    ]
    return f"It is logged as {some(found)}: pass kind={found[0]!r}." if found else None
