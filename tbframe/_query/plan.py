"""The one way from a query to rows and warnings. Every reader of logs goes through it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

import numpy as np
import pandas as pd

from tbframe._events.collector import Series
from tbframe._hparams.finder import Found, finder_of
from tbframe._hparams.table import table_of, with_hparams
from tbframe._index.pieces import MICROSECONDS, Pieces
from tbframe._index.store import Store
from tbframe._kinds import KINDS
from tbframe._query.diagnostics import Diagnostics
from tbframe._query.files import file_table
from tbframe._query.problems import Problem, problems_in, report
from tbframe._query.query import Query
from tbframe._query.rows import read_rows
from tbframe._query.trainings import Trainings, trainings_of
from tbframe._runs.joining import Layout
from tbframe._runs.pieces import pieces_of, rows_per_run, runs_going_backward, superseded, surviving
from tbframe._runs.run import Run, has_kind
from tbframe._runs.snapshot import Snapshot
from tbframe._util.frames import categorical, frame_of, timestamps
from tbframe._util.messages import Notify, some, warn, warnings_to
from tbframe._util.names import match_names, natural_key
from tbframe._util.threads import default_workers
from tbframe.errors import SelectionWarning

T = TypeVar("T")

#: Picks some of the pieces of some runs.
Narrow = Callable[[list[Run], Pieces], Pieces]


@contextmanager
def open_plan(
    snapshot: Snapshot,
    query: Query | None = None,
    *,
    first: bool = False,
    refresh: bool = False,
    quiet: bool = False,
    notify: Notify | None = None,
) -> Iterator["Plan"]:
    """Hold the snapshot still, and the index open, while a query is answered.

    ``first`` says that the snapshot is new, and has it index what the query needs; ``refresh``
    looks at the files again. ``quiet`` accepts names that match nothing. ``notify`` takes every
    warning in place of the user.
    """
    query = query or Query.parse()
    with warnings_to(notify), snapshot.lock, snapshot.store.session():
        if first:
            narrow = query.runs_to_index if snapshot.options.join is False else list
            snapshot.refresh(required=True, narrow=narrow)
        elif refresh:
            snapshot.refresh()
        if KINDS[query.kind].is_indexed:
            yield Plan(snapshot, query, quiet)
        else:
            from tbframe._query.listed.plan import ListedPlan  # It builds on this module.

            yield ListedPlan(snapshot, query, quiet)


class Plan:
    """A query, and the runs and series that it selects. It lasts as long as ``open_plan``."""

    def __init__(self, snapshot: Snapshot, query: Query, quiet: bool) -> None:
        self._snapshot, self._query, self._quiet = snapshot, query, quiet
        runs, _, unmatched, parts = snapshot.restoring(self._trainings)
        if unmatched and not quiet:
            match_names(list(snapshot.runs), unmatched, "run")
        self.names = query.select_runs(list(runs), parts, quiet=quiet)
        #: What ``rows`` has come across so far.
        self.diagnostics = Diagnostics()
        self._tags: list[Series] | None = None

    @property
    def runs(self) -> list[Run]:
        return self._current(self.names)

    @property
    def tags(self) -> list[Series]:
        if self._tags is None:  # Many plans need none.
            self._tags = self._query.select_tags(self.runs, quiet=self._quiet)
        return self._tags

    def frame(self) -> pd.DataFrame:
        """The whole answer, with its warnings."""
        self._check()
        frame = self.rows(self.names)
        self.report()
        if not self._query.hparams:
            return frame
        return with_hparams(frame, self.hparams(), self._query.hparams)

    def schema(self) -> pd.DataFrame:
        """No rows, but the columns and categories that all ``batches`` have."""
        self._check()
        runs, pieces = self._filled()
        run_names, tag_names = [run.name for run in runs], [tag for _, tag in self.tags]
        return self.rows([]).assign(
            run=categorical(run_names, pieces["run"])[:0],
            tag=categorical(tag_names, pieces["tag"])[:0],
        )

    def batches(self, size: int) -> Iterator[pd.DataFrame]:
        """The answer less its hyperparameters, in whole runs of about ``size`` rows in all."""
        schema, (runs, pieces) = self.schema(), self._filled()
        batches: list[list[str]] = [[]]
        rows = 0
        for run, count in zip(runs, rows_per_run(pieces, runs).tolist(), strict=True):
            # Only for numbers does the index tell how much memory a run will take.
            if rows >= (size if KINDS[self._query.kind].is_number else 1):
                batches.append([])
                rows = 0
            batches[-1].append(run.name)
            rows += count
        for frame in map(self.rows, batches):
            names = {
                n: frame[n].cat.set_categories(schema[n].cat.categories) for n in ("run", "tag")
            }
            yield frame.assign(**names)
        self.report()

    def rows(self, names: Sequence[str], narrow: Narrow | None = None) -> pd.DataFrame:
        """The rows of some runs. What there is to say of them goes into ``diagnostics``."""
        return self._snapshot.restoring(lambda: self._read(self._current(names), narrow))

    def select(self, runs: list[Run], tags: list[Series], narrow: Narrow | None = None) -> Pieces:
        """What restarts and the range of steps leave of some series. See ``diagnostics`` too."""
        keep_all, said = self._query.restarts == "keep", self.diagnostics
        pieces = pieces_of(runs, tags, self._snapshot.store, keep_all=keep_all)
        if not keep_all:
            # Judged before narrowing, which would make it depend on where pieces happen to end.
            said.backward |= {runs[at].name for at in runs_going_backward(pieces)}
        chosen = self._bounded(narrow(runs, pieces) if narrow else pieces)
        if (left := surviving(chosen)) is not chosen:
            said.note_losses(superseded(chosen), pieces, runs, tags, self._snapshot.store)
        return left

    def hparams(self, *, quiet: bool = False) -> pd.DataFrame:
        """A row for each run: ``run``, and a column for each hyperparameter."""
        return table_of(self.hparam_values(), self._query.hparams, quiet=quiet)

    def hparam_values(self) -> Found:
        def find(runs: list[Run], _: Store) -> Found:
            read: dict[str, set[int]] = {}
            several = [run for run in runs if len(run.logs) > 1] if self._query.hparams else []
            if several:
                left = surviving(self._bounded(self._pieces(several)))
                for run, file in set(zip(left["run"].tolist(), left["file"].tolist(), strict=True)):
                    read.setdefault(several[run].name, set()).add(id(left.files[file]))
            return finder_of(self._snapshot).find(runs, read)

        return self.compute(find)

    def layout(self) -> tuple[Layout, dict[str, list[str]]]:
        """How the folders were joined, and the names of the parts of each run that was split."""
        whole = self._snapshot.restoring(lambda: trainings_of(self._snapshot)).runs
        members = {n: [(m.folder.name, m.tag_map) for m in run.members] for n, run in whole.items()}
        return Layout(members), self._snapshot.restoring(self._trainings).parts

    def files(self) -> pd.DataFrame:
        """A row for each event file, with its role and why its folder was joined or not."""
        notes, join = self._snapshot.restoring(self._trainings).notes, self._snapshot.options.join
        alone = "its folder is not joined, as it is no part or resume of another"

        def note(run: Run, folder: str) -> str:
            is_judged = isinstance(join, bool | str) and join and len(run.members) == 1
            return notes.get(folder, alone if is_judged else "")

        return self.compute(partial(file_table, note=note))

    def compute(self, work: Callable[[list[Run], Store], T]) -> T:
        """Work something out from the runs and the index, rescanning what the index has lost."""
        return self._snapshot.restoring(lambda: work(self.runs, self._snapshot.store))

    def replaced(self) -> list[str]:
        """The runs that could not be read as they were when the snapshot was taken."""
        gone = self._snapshot.replaced
        runs = self.runs if gone else []
        return [run.name for run in runs if any(m.folder.name in gone for m in run.members)]

    def report(self) -> None:
        """Warn, or raise, about the selected runs and the rows that were read."""
        report(
            problems_in(self.runs) + self.diagnostics.problems, self._snapshot.options.on_corrupt
        )
        self.diagnostics.warn(self.replaced())

    def _check(self) -> None:
        """Say first what is known without reading a row."""
        if self._query.runs and not self._quiet:
            self._mention_subfolders()
        _ = self.tags
        if self._snapshot.options.on_corrupt == "raise":
            report(problems_in(self.runs), "raise")

    def _mention_subfolders(self) -> None:
        """Say where the rows are, if a run that was asked for has them only in its subfolders."""
        kind = self._query.kind
        bare = {run.name for run in self.runs if not has_kind(run, kind)}
        chosen = {member.folder.name for run in self.runs for member in run.members} if bare else ()
        below = [name for name in self._snapshot.found if bare and name.rpartition("/")[0] in bare]
        if below and set(below).isdisjoint(chosen):
            parent = min(below, key=natural_key).rpartition("/")[0]
            message = (
                f"The run {parent!r} has no {kind} of its own, but there are runs below it: "
                f"{some(sorted(below, key=natural_key))}. Pass join=True to read them as one "
                f"training, or runs={f'{parent}/*'!r}."
            )
            warn(SelectionWarning(message))

    def _trainings(self) -> Trainings:
        return trainings_of(self._snapshot, is_split=self._query.restarts == "split")

    def _current(self, names: Sequence[str]) -> list[Run]:
        runs = self._snapshot.restoring(self._trainings).runs
        return [runs[name] for name in names if name in runs]

    def _filled(self) -> tuple[list[Run], Pieces]:
        return self.compute(lambda runs, _: (runs, surviving(self._bounded(self._pieces(runs)))))

    def _pieces(self, runs: list[Run]) -> Pieces:
        keep_all = self._query.restarts == "keep"
        return pieces_of(runs, self.tags, self._snapshot.store, keep_all=keep_all)

    def _bounded(self, pieces: Pieces) -> Pieces:
        steps = self._query.steps
        return pieces.between(steps.low, steps.high) if steps and not steps.last else pieces

    def _read(self, runs: list[Run], narrow: Narrow | None) -> pd.DataFrame:
        query, kind, said = self._query, KINDS[self._query.kind], self.diagnostics
        left = self.select(runs, self.tags, narrow)
        workers = min(self._snapshot.options.workers or default_workers(), default_workers())
        series, points = read_rows(left, kind, query.steps, query.max_points, workers)
        counts, steps, times = series["count"], points["step"], points[MICROSECONDS]
        decoded, repeats, loaded = kind.decode(points, left.files)
        del left  # With many tags, the pieces take a third as much memory as the frame.
        if repeats is not None:
            counts = np.diff(np.append(0, repeats.cumsum())[np.append(0, counts.cumsum())])
            steps, times = steps.repeat(repeats), times.repeat(repeats)
        self._snapshot.indexer.tally["bytes"] += loaded.bytes_read
        if loaded.damage:
            owners = [(run.name, log.file.location) for run in runs for log in run.logs]
            said.problems += [Problem(*owners[file], damage) for file, damage in loaded.damage]
        columns = {
            "run": categorical([run.name for run in runs], series["run"], counts),
            "tag": categorical([tag for _, tag in self.tags], series["tag"], counts),
            "step": steps,
            "wall_time": timestamps(times),
            **dict(zip(kind.columns, decoded, strict=True)),
        }
        if "attempt" in series:
            columns["attempt"] = series["attempt"].repeat(counts)
        return frame_of(columns)
