"""What the explorer and the pickers ask of their source, whether it is logs or a frame."""

import copy
import os
import sys
import threading
import time
import weakref
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import chain
from typing import Any, TypeAlias, cast, get_args

import numpy as np
import pandas as pd

from tbframe._analysis import (
    equality_codes,
    free_name,
    is_statistics,
    lay_out,
    need_columns,
    positions,
    run_constants,
    select,
    status,
)
from tbframe._charts import shortened
from tbframe._conventions import HIDDEN
from tbframe._health import status_table
from tbframe._kinds import Kind, kind_of
from tbframe._lineage import Lineage, RestartPolicy, kept, pieces_of
from tbframe._logs import Logs, snapshot_of
from tbframe._query import Hparams, Options, Query, Scan, Snapshot, open_scan, renamed_tags
from tbframe._sources import EVENT_FILES, Paths, Source
from tbframe._storage import without_credentials
from tbframe._util.messages import Notify, check_choice, printable
from tbframe.errors import SelectionWarning

Readable: TypeAlias = Paths | Logs | pd.DataFrame

#: Writers flush every two minutes by default, so a run this quiet may well be alive.
_GROWING_SECONDS = 300.0
#: While the logs do not change, this often it is asked whether a running run has stopped.
_REJUDGING_SECONDS = 10.0


@dataclass(frozen=True, eq=False)
class Survey:
    """The runs and tags of a source at one moment."""

    #: Indexed by name: ``last_step``, ``last_time``, ``damaged``, ``growing``, ``status`` and
    #: ``parent``.
    runs: pd.DataFrame
    #: With the same index, a column for each hyperparameter.
    hparams: pd.DataFrame
    #: ``run``, ``tag``, ``kind`` and ``count``, a row for each series, in the order of the tags.
    series: pd.DataFrame

    @cached_property
    def labels(self) -> list[str]:
        """The runs' names as the page lists them."""
        return _labels(tuple(self.runs.index))

    @property
    def status_name(self) -> str:
        """What conditions call the status."""
        return str(free_name("status", "run", self.hparams.columns))

    @cached_property
    def kinds(self) -> set[str]:
        return set(self.series["kind"].unique())

    @cached_property
    def differing(self) -> list[str]:
        """The hyperparameters that tell runs apart."""
        names = [name for name in self.hparams if isinstance(name, str)]
        return [name for name in names if len(set(equality_codes(self.hparams[name])[0])) > 1]

    @cached_property
    def kind(self) -> Kind:
        """What the explorer's selection is made of."""
        return "images" if "images" in self.kinds and "scalars" not in self.kinds else "scalars"

    def runs_with(self, kind: str, tag: str, runs: Sequence[str]) -> list[str]:
        """Those of these runs that have the tag."""
        series = self.series
        having = set(series["run"][(series["tag"] == tag) & (series["kind"] == kind)])
        return [run for run in runs if run in having]

    def tags(self, kind: str | None, runs: Sequence[str] | None = None) -> dict[str, int]:
        """How many of these runs have each tag."""
        series = self.series if kind is None else self.series[self.series["kind"] == kind]
        if runs is not None:
            series = series[series["run"].isin(runs)]
        counts = series.groupby("tag", observed=True, sort=False).size()
        return dict(zip(map(str, counts.index), counts.tolist(), strict=True))


class Origin(ABC):
    """A source, with its latest survey."""

    survey: Survey
    #: The columns that its rows come with, beyond the reader's.
    columns: Sequence[str] = ()
    #: Goes up whenever a read may give other rows than before.
    version = 0

    def __init__(self) -> None:
        #: Shared by the widgets on one source, which Live changes from its own thread.
        self.lock = threading.RLock()

    def reveal(self, asker: str, names: Sequence[str]) -> None:  # noqa: B027
        """Have the survey show those credentials that are among the names that are asked for."""

    def resumes(self, runs: Sequence[str], tags: Sequence[str]) -> dict[tuple[str, str], list[int]]:
        """By run and scalar tag, the first step that was logged after each resume, if known."""
        return {}

    def aliases(self, noun: str) -> Mapping[str, Collection[str]]:
        """By the name that TensorBoard shows, what joining has made of each "run" or "tag"."""
        return {}

    def narrowed(self, runs: Sequence[str], text: Sequence[str]) -> "Origin":
        """The same source, with only these runs' hyperparameters and these tags of text."""
        other, series = copy.copy(self), self.survey.series
        named = series[(series["kind"] != "text") | series["tag"].isin(text)]
        other.survey = replace(
            self.survey, hparams=self.survey.hparams.loc[list(runs)], series=named
        )
        return other

    @abstractmethod
    def read(
        self,
        kind: Kind,
        runs: Sequence[str],
        tags: Sequence[str] | None,
        notify: Notify,
        hparams: Sequence[str] = (),
        max_points: int | None = None,
    ) -> pd.DataFrame:
        """The rows of these exact names."""

    @abstractmethod
    def call(self, kind: Kind, hparams: Sequence[str]) -> tuple[str, list[str]]:
        """In Python, the function that ``read`` stands for and its arguments, less the names."""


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
                hparams = _by_run(scan.hparams(quiet=True)).reindex(hparams.index)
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
            runs = _by_run(scan.runs()).assign(status=self._statuses())
            hparams = _by_run(scan.hparams(quiet=quiet))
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
            return _by_run(status_table(scan))["status"]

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
            return f"{_variable(self._logs) or 'YOUR_LOGS'}.read", options
        for name in ("join", "join_by", "exclude"):
            if (value := getattr(self.snapshot.options, name)) != getattr(Options(), name):
                options.append(f"{name}={value!r}")
        path = "YOUR_PATH" if self._path is None else repr(self._path)
        return "tbframe.read_tfevents", [path, *options]


class FrameOrigin(Origin):
    def __init__(self, frame: pd.DataFrame, caller: str) -> None:
        super().__init__()
        need_columns(frame, ("run", "tag", "step"), caller)
        self._frame = frame.assign()
        self.columns = list(frame.columns)
        self._given = weakref.ref(frame)
        self.kind: str = "statistics" if is_statistics(frame) else kind_of(frame)

        named = frame.reset_index(drop=True).dropna(subset=["run", "tag"])
        layout = lay_out(named, ["run"], positions(named, "step"))
        ends = named.take(layout.rows(layout.lasts))
        runs = pd.DataFrame(
            {
                "run": ends["run"].array,
                "last_step": ends["step"].array,
                "last_time": ends["wall_time"].array if "wall_time" in ends.columns else pd.NaT,
                "damaged": False,
                "growing": False,
                "status": None,
                "parent": None,
            }
        )
        if self.kind == "scalars" and "value" in named.columns:
            judged = _by_run(status(named))["status"]
            runs["status"] = judged.reindex(list(map(str, runs["run"]))).array
        layout = lay_out(named, ["run", "tag"])
        series = named[["run", "tag"]].take(layout.rows(layout.starts))
        by_tag = lay_out(series, ["tag"]).arrange(pd.RangeIndex(len(series)).to_numpy())
        self.survey = Survey(
            _by_run(runs),
            _by_run(ends[["run", *run_constants(named)]]),
            series.astype(str).assign(kind=self.kind, count=layout.lengths).take(by_tag),
        )

    def check_drawable(self) -> None:
        if self.kind not in ("scalars", "images"):
            raise TypeError(
                "explore() needs scalars or images in the column 'value'. For histograms, PR "
                "curves and statistics use df.tb.plot(), and for audio and text df.tb.show()."
            )
        need_columns(self._frame, ["value"], "explore")

    def read(
        self,
        kind: Kind,
        runs: Sequence[str],
        tags: Sequence[str] | None,
        notify: Notify,
        hparams: Sequence[str] = (),
        max_points: int | None = None,
    ) -> pd.DataFrame:
        return select(self._frame, runs, tags)

    def call(self, kind: Kind, hparams: Sequence[str]) -> tuple[str, list[str]]:
        # A frame that has no name, or has been changed since, must not be taken for another.
        given = self._given()
        name = _variable(given) if given is not None and self._frame.equals(given) else None
        return f"{name or 'YOUR_FRAME'}.tb.select", []


def origin_of(source: Readable, caller: str) -> LogsOrigin | FrameOrigin:
    return FrameOrigin(source, caller) if isinstance(source, pd.DataFrame) else LogsOrigin(source)


@lru_cache(1)
def _labels(runs: tuple[str, ...]) -> list[str]:
    """Remembered, since growing logs give survey after survey of the same runs."""
    return shortened([run if run.isprintable() else printable(run) for run in runs])


def _by_run(table: pd.DataFrame) -> pd.DataFrame:
    return table.drop(columns="run").set_axis(pd.Index(map(str, table["run"]), dtype=object))


def _plain(path: Paths) -> Any:
    """A path argument in built-in types, whose ``repr`` is Python, less its credentials."""
    if isinstance(path, str | os.PathLike):
        return without_credentials(os.fspath(path))
    if isinstance(path, Mapping):
        return {name: _plain(each) for name, each in path.items()}
    paths = [_plain(each) for each in path]
    return paths[0] if len(paths) == 1 else paths


def _variable(wanted: object) -> str | None:
    """What the notebook calls an object, if anything."""
    variables = list(vars(sys.modules["__main__"]).items())
    return next((name for name, value in variables if value is wanted and name[0] != "_"), None)
