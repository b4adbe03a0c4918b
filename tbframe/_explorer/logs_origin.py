"""Logs as the source of an explorer or a picker."""

import os
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, cast, get_args

import numpy as np
import pandas as pd

from tbframe._analysis import (
    positions,
    select,
)
from tbframe._conventions import HIDDEN
from tbframe._explorer.origin import Origin, variable_of
from tbframe._explorer.survey import Survey, by_run
from tbframe._health import status_table
from tbframe._kinds import Kind
from tbframe._lineage import Lineage, RestartPolicy, kept, pieces_of
from tbframe._logs import Logs, snapshot_of
from tbframe._query import Hparams, Options, Query, Scan, Snapshot, open_scan, renamed_tags
from tbframe._sources import EVENT_FILES, Paths, Source
from tbframe._storage import without_credentials
from tbframe._util.messages import Notify, check_choice
from tbframe.errors import SelectionWarning

#: Writers flush every two minutes by default, so a run this quiet may well be alive.
_GROWING_SECONDS = 300.0
#: While the logs do not change, this often it is asked whether a running run has stopped.
_REJUDGING_SECONDS = 10.0


class LogsOrigin(Origin):
    def __init__(self, source: Paths | Logs, unopened: Snapshot | None = None) -> None:
        """A command gives the snapshot that its reading options make of the path."""
        super().__init__()
        self._logs, self._path = source, None
        if isinstance(source, Logs):
            self.snapshot = snapshot_of(source)
        else:
            source = list(source) if isinstance(source, Iterator) else source
            self.snapshot = unopened or Snapshot(Source(source), Options())
            self._path = _plain(source)
        self.restarts: RestartPolicy = "drop"
        self._surveyed: Lineage | None = None
        #: By who asks for them, the credentials that are shown.
        self._revealed: dict[str, list[str]] = {}
        self._sizes: dict[str, int] = {}
        self._grew_at: dict[str, float] = {}
        self._judged_at = 0.0
        nothing = pd.DataFrame(
            columns=["last_step", "last_time", "damaged", "growing", "status", "parent"]
        )
        no_series = pd.DataFrame(columns=["run", "tag", "kind", "count"])
        self.survey = Survey(nothing, nothing[[]], no_series)

    def __str__(self) -> str:
        return without_credentials(str(self.snapshot.source))

    @property
    def join(self) -> Any:
        return self.snapshot.options.join

    def read_as(self, join: Any, restarts: RestartPolicy) -> None:
        """Make other runs of the same files. A ``Logs`` keeps its own ``join``."""
        check_choice("restarts", restarts, get_args(RestartPolicy))
        if join != self.join:
            self.snapshot = self.snapshot.regrouped(join=join)
        self.restarts = restarts
        self._sizes = {}  # A run that takes in more folders has not grown.

    def open(self, *, required: bool) -> None:
        """Take the first survey. A ``Logs`` is a snapshot already, and stays where it is."""
        if self.is_own:
            self.snapshot.refresh(required=required)
        self.resurvey(always=True, quiet=False)

    @property
    def is_own(self) -> bool:
        """Whether it was opened from a path, so that moving it moves no ``Logs`` of the user's."""
        return self._path is not None

    def check_path(self) -> None:
        """Raise unless the path exists. It need hold no logs yet."""
        source = cast(Source, self.snapshot.source)
        if not source.exists():
            source.find(required=EVENT_FILES)

    def refresh(self) -> None:
        """List the files again, and index what is new. ``resurvey`` takes that in."""
        self.snapshot.refresh()

    def reveal(self, asker: str, names: Sequence[str]) -> None:
        hparams, before = self.survey.hparams, self._revealed.get(asker, [])
        shown = set(chain(*self._revealed.values()))
        wanted = [
            name
            for name in names
            if name in shown or HIDDEN in list(map(str, hparams.get(name, ())))
        ]
        if wanted != before:
            self._revealed[asker] = wanted
            with open_scan(self.snapshot, self._survey_query()) as scan:
                hparams = by_run(scan.hparams(quiet=True)).reindex(hparams.index)
            self.survey = replace(self.survey, hparams=hparams)
            self.version += 1

    def _survey_query(self) -> Query:
        named = list(chain(*self._revealed.values()))
        return Query.parse(restarts=self.restarts, hparams=named or False)

    def aliases(self, noun: str) -> Mapping[str, Collection[str]]:
        if (lineage := self._surveyed) is None or lineage.names == lineage.inventory.names:
            return {}
        if noun == "tag":
            return renamed_tags(lineage)
        runs_of = defaultdict(set)
        for folder, run in zip(lineage.folder.tolist(), lineage.name[lineage.run], strict=True):
            runs_of[lineage.inventory.names[folder]].add(run)
        return runs_of

    def lineage(self) -> Lineage:
        with open_scan(self.snapshot, Query.parse(restarts=self.restarts)) as scan:
            return scan.whole

    def warn_of(self, runs: Sequence[str]) -> None:
        """Give the warnings or the error that a read of these runs would."""
        with open_scan(self.snapshot, Query.parse(runs=runs, restarts=self.restarts)) as scan:
            scan.report()

    def resurvey(self, *, always: bool = False, quiet: bool = True) -> bool:
        """Catch up with the snapshot, and return whether anything changed."""
        with open_scan(self.snapshot, self._survey_query()) as scan:
            if scan.whole is self._surveyed and not always:
                before = self.survey.runs
                runs = before.assign(growing=self._growing(before))
                is_due = time.monotonic() - self._judged_at > _REJUDGING_SECONDS
                if is_due and (runs["status"] == "running").any():
                    runs["status"] = self._statuses()
                if runs[["growing", "status"]].equals(before[["growing", "status"]]):
                    return False
                self.survey = replace(self.survey, runs=runs)
                return True
            runs = by_run(scan.runs()).assign(status=self._statuses())
            hparams = by_run(scan.hparams(quiet=quiet))
            series = scan.tag_table(by_run=True, embeddings=False).sort_values("tag", kind="stable")
            self._surveyed = scan.whole
        sizes = dict(zip(runs.index, runs["size_bytes"].tolist(), strict=True))
        grown = [name for name, size in sizes.items() if size > self._sizes.get(name, size)]
        self._grew_at.update(dict.fromkeys(grown, time.time()))
        self._sizes = sizes
        runs = runs.assign(damaged=runs["problems"] > 0, growing=self._growing(runs))
        self.survey = Survey(runs, hparams, series)
        self.version += 1
        return True

    def _statuses(self) -> pd.Series:
        """By name. What a resume took back says nothing of a run's state, even if it is drawn."""
        self._judged_at = time.monotonic()
        query = Query.parse(restarts="drop" if self.restarts == "keep" else self.restarts)
        with open_scan(self.snapshot, query) as scan:
            return by_run(status_table(scan))["status"]

    def resumes(self, runs: Sequence[str], tags: Sequence[str]) -> dict[tuple[str, str], list[int]]:
        def work(scan: Scan) -> dict[tuple[str, str], list[int]]:
            lineage = scan.lineage
            pieces = kept(pieces_of(lineage, [("scalars", tag) for tag in tags], scan.store))
            goes_on = (np.diff(pieces["run"]) == 0) & (np.diff(pieces["tag"]) == 0)
            is_resume = np.where(
                np.diff(pieces["file"]) == 0,
                np.diff(pieces["section"]) != 0,  # After a START marker.
                lineage.role[pieces["file"][1:]] == "resume",
            )
            found: dict[tuple[str, str], list[int]] = {}
            for at in np.flatnonzero(goes_on & is_resume) + 1:
                series = lineage.names[pieces["run"][at]], tags[pieces["tag"][at]]
                found.setdefault(series, []).append(int(pieces["min_step"][at]))
            return found

        query = Query.parse(runs=runs, restarts=self.restarts)
        with open_scan(self.snapshot, query, quiet=True) as scan:
            return scan.compute(work)

    def _growing(self, runs: pd.DataFrame) -> list[bool]:
        """By the log's own clock, which may be off, or because we saw it grow."""
        if runs.empty:
            return []
        now = time.time()
        ages = abs(now - positions(runs, "last_time") / 1e6)
        return [
            age < _GROWING_SECONDS or now - self._grew_at.get(name, 0.0) < _GROWING_SECONDS
            for name, age in zip(runs.index, ages.tolist(), strict=True)
        ]

    def read(
        self,
        kind: Kind,
        runs: Sequence[str],
        tags: Sequence[str] | None,
        notify: Notify,
        hparams: Sequence[str] = (),
        max_points: int | None = None,
    ) -> pd.DataFrame:
        def unless_about_names(warning: Warning) -> None:
            # The names were on offer, so one that matches nothing is a run that has just gone.
            if not isinstance(warning, SelectionWarning):
                notify(warning)

        columns: Hparams = list(hparams) or False
        query = Query.parse(kind, runs, tags, None, columns, self.restarts, max_points)
        with open_scan(self.snapshot, query, notify=unless_about_names) as scan:
            frame = scan.frame()
        # To a read, a tag also means those that joining has made of it.
        found = set(frame["tag"].cat.categories)
        if tags is None or found <= set(tags):
            return frame
        return select(frame, tags=[tag for tag in tags if tag in found])

    def call(self, kind: Kind, hparams: Sequence[str]) -> tuple[str, list[str]]:
        options = [] if kind == "scalars" else [f"kind={kind!r}"]
        options += [f"hparams={list(hparams)!r}"] if hparams else []
        options += [] if self.restarts == "drop" else [f"restarts={self.restarts!r}"]
        if (
            isinstance(self._logs, Logs)
            and snapshot_of(self._logs).options == self.snapshot.options
        ):
            return f"{variable_of(self._logs) or 'YOUR_LOGS'}.read", options
        for name in ("join", "join_by", "exclude"):
            if (value := getattr(self.snapshot.options, name)) != getattr(Options(), name):
                options.append(f"{name}={value!r}")
        path = "YOUR_PATH" if self._path is None else repr(self._path)
        return "tbframe.read_tfevents", [path, *options]


def _plain(path: Paths) -> Any:
    """A path argument in built-in types, whose ``repr`` is Python, less its credentials."""
    if isinstance(path, str | os.PathLike):
        return without_credentials(os.fspath(path))
    if isinstance(path, Mapping):
        return {name: _plain(each) for name, each in path.items()}
    paths = [_plain(each) for each in path]
    return paths[0] if len(paths) == 1 else paths
