"""The one way from a query to rows and warnings. Every reader of logs goes through it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TypeVar

import numpy as np
import pandas as pd

from tbframe._conventions import CONFIG_NAMES
from tbframe._events import Series
from tbframe._hparams import Found, table_of, with_hparams
from tbframe._index import Store
from tbframe._kinds import KINDS
from tbframe._lineage import Lineage, forks_of, settings_of
from tbframe._query.diagnostics import Batch, Diagnostics
from tbframe._query.files import file_table
from tbframe._query.indexed import IndexedRows
from tbframe._query.listed import ListedRows
from tbframe._query.overview import run_table, tag_table
from tbframe._query.problems import Problem, problems_in, record_table, report
from tbframe._query.query import Query
from tbframe._query.selection import folders_needed, mention_subfolders, select_runs
from tbframe._query.snapshot import Snapshot
from tbframe._sources import noting
from tbframe._util.frames import categorical
from tbframe._util.messages import Notify, warnings_to

T = TypeVar("T")

_BATCH_ROWS = 1 << 17
_BATCH_CELLS = 1 << 21
#: Points that are images, clips or tensors, and others whose size the index does not tell.
_LARGE_POINTS = 64
_DECODED_POINTS = 2048


@contextmanager
def open_scan(
    snapshot: Snapshot,
    query: Query | None = None,
    *,
    first: bool = False,
    refresh: bool = False,
    quiet: bool = False,
    notify: Notify | None = None,
) -> Iterator[Scan]:
    """Hold the snapshot still, and the index open, while a query is answered.

    ``first`` says that the snapshot is new, and has it index what the query needs; ``refresh``
    looks at the files again. ``quiet`` accepts names that match nothing. ``notify`` takes every
    warning in place of the user.
    """
    query = query or Query.parse()
    configs = noting(CONFIG_NAMES if query.hparams or snapshot.finder.has_read_configs else ())
    with warnings_to(notify), snapshot.lock, snapshot.store.session(), configs:
        if first:
            snapshot.refresh(
                required=True, narrow=partial(folders_needed, query=query, options=snapshot.options)
            )
        elif refresh:
            snapshot.refresh()
        yield Scan.of(snapshot, query, quiet)


@dataclass(frozen=True, eq=False)
class Scan:
    """A query bound to a snapshot: a schema, batches and diagnostics, for every kind alike."""

    snapshot: Snapshot
    query: Query
    quiet: bool
    #: All of the snapshot's runs, and the rows of those that the query selects.
    whole: Lineage
    lineage: Lineage

    @classmethod
    def of(cls, snapshot: Snapshot, query: Query, quiet: bool) -> Scan:
        whole = snapshot.lineage(query.restarts)
        return cls(snapshot, query, quiet, whole, select_runs(whole, query, snapshot, quiet))

    @property
    def store(self) -> Store:
        return self.snapshot.store

    @cached_property
    def rows(self) -> IndexedRows | ListedRows:
        """What finds the rows of the query's kind."""
        reader = IndexedRows if KINDS[self.query.kind].is_indexed else ListedRows
        return self.compute(
            lambda scan: reader(scan.snapshot, scan.lineage, self.query, self.quiet)
        )

    @property
    def tags(self) -> list[Series]:
        return self.rows.tags

    def compute(self, work: Callable[[Scan], T]) -> T:
        """Work something out from the index. If it has lost rows, rescan them and begin again."""
        return self.snapshot.restoring(lambda: work(self._current()))

    def frame(self) -> pd.DataFrame:
        """The whole answer, with its warnings."""
        self._check()
        frame, diagnostics = self.read()
        self.report(diagnostics)
        if not self.query.hparams:
            return frame
        return with_hparams(frame, self.hparams(), self.query.hparams)

    def read(self, names: list[str] | None = None) -> Batch:
        """The rows of some runs, or of all, less their hyperparameters. It warns of nothing."""
        return self.compute(lambda scan: scan.rows.read(names))

    def schema(self) -> pd.DataFrame:
        """No rows, but the columns and categories that all ``batches`` have."""
        self._check()
        runs, tags = self.compute(lambda scan: scan.rows.filled())
        empty = {
            column: categorical(names, np.arange(len(names)))[:0]
            for column, names in (("run", list(runs)), ("tag", tags))
        }
        return self.read([]).frame.assign(**empty)

    def batches(self, columns: int) -> Iterator[pd.DataFrame]:
        """The answer less its hyperparameters, in frames that stay small with so many columns."""
        schema, kind = self.schema(), KINDS[self.query.kind]
        size = max(1, min(_BATCH_ROWS, _BATCH_CELLS // columns))
        if not kind.is_number:
            size = _LARGE_POINTS if kind.is_large else min(size, _DECODED_POINTS)
        stream: Iterator[Batch] | None = None
        delivered, diagnostics = 0, Diagnostics()

        def advance(scan: Scan) -> Batch | None:
            nonlocal stream, diagnostics
            if stream is None:
                stream, diagnostics = _skipping(scan.rows.stream(size), delivered), Diagnostics()
            running, stream = stream, None  # It stays so if the index has lost rows.
            batch, stream = next(running, None), running
            return batch

        while batch := self.compute(advance):
            delivered, diagnostics = delivered + len(batch.frame), diagnostics | batch.diagnostics
            if len(batch.frame):
                yield _like(batch.frame, schema)
        self.report(diagnostics)

    def whole_runs(self) -> Iterator[pd.DataFrame]:
        """As ``batches``, but no run is divided."""
        schema, diagnostics = self.schema(), Diagnostics()
        batches: list[list[str]] = [[]]
        rows = 0
        for name, count in self.compute(lambda scan: scan.rows.filled())[0].items():
            if rows >= _BATCH_ROWS:
                batches.append([])
                rows = 0
            batches[-1].append(name)
            rows += count
        for frame, said in map(self.read, batches):
            diagnostics |= said
            yield _like(frame, schema)
        self.report(diagnostics)

    def report(self, diagnostics: Diagnostics = Diagnostics()) -> None:  # noqa: B008 - frozen
        """Warn, or raise, about the selected runs and the rows that were read."""
        report([*self.problems(), *diagnostics.problems], self.snapshot.options.on_corrupt)
        diagnostics.warn(self.replaced())

    def hparams(self, *, quiet: bool = False) -> pd.DataFrame:
        """A row for each run: ``run``, and a column for each hyperparameter."""
        return table_of(self.hparam_values(), self.query.hparams, quiet=quiet)

    def hparam_values(self) -> Found:
        return self.compute(Scan._hparam_values)

    def runs(self) -> pd.DataFrame:
        def table(scan: Scan) -> pd.DataFrame:
            forks = forks_of(scan.lineage, scan.whole, scan.snapshot.finder)
            return run_table(scan.lineage, forks, scan.store)

        return self.compute(table)

    def tag_table(self, *, by_run: bool = False, embeddings: bool = True) -> pd.DataFrame:
        def table(scan: Scan) -> pd.DataFrame:
            found = {}
            if embeddings:
                found = scan.snapshot.projector.embeddings(
                    scan.lineage, scan.query, scan.snapshot.options.exclude
                ).by_run
            return tag_table(scan.lineage, scan.store, by_run, found)

        return self.compute(table)

    def files(self) -> pd.DataFrame:
        return self.compute(lambda scan: file_table(scan.lineage, scan.store))

    def records(self) -> pd.DataFrame:
        return self.compute(lambda scan: record_table(scan.lineage, scan.store))

    def problems(self) -> list[Problem]:
        """The damage that the index knows of."""
        return problems_in(self._current().lineage)

    def replaced(self) -> list[str]:
        """The runs that could not be read as they were when the snapshot was taken."""
        if not (gone := self.snapshot.replaced):
            return []
        lineage = self._current().lineage
        rows = [row for row, log in enumerate(lineage.logs) if log.file.location in gone]
        return list(dict.fromkeys(lineage.name[lineage.run[rows]]))

    def _current(self) -> Scan:
        """This scan, or after a rescan the same query on the new manifests."""
        whole = self.snapshot.lineage(self.query.restarts)
        if whole is self.whole:
            return self
        if whole not in self._successor:
            self._successor.clear()
            self._successor[whole] = Scan.of(self.snapshot, self.query, quiet=True)
        return self._successor[whole]

    @cached_property
    def _successor(self) -> dict[Lineage, Scan]:
        return {}

    def _check(self) -> None:
        """Say first what is known without reading a row."""
        if self.query.runs and not self.quiet and KINDS[self.query.kind].is_indexed:
            mention_subfolders(self.lineage, self.query.kind, self.snapshot.found)
        _ = self.tags
        if self.snapshot.options.on_corrupt == "raise":
            report(self.problems(), "raise")

    def _hparam_values(self) -> Found:
        """A run has the same settings whichever of its folders are selected."""
        lineage = self.whole
        if self.lineage is not lineage:
            chosen = set(self.lineage.names)
            lineage = lineage.take_runs(np.flatnonzero([name in chosen for name in lineage.names]))
        if not self.query.hparams:
            return settings_of(lineage, self.snapshot.finder)
        found = settings_of(lineage, self.snapshot.finder, self.rows.files_read())
        return found._replace(by_run={name: found.by_run.get(name, {}) for name in self.rows.names})


def _skipping(batches: Iterator[Batch], rows: int) -> Iterator[Batch]:
    for frame, diagnostics in batches:
        yield Batch(frame.iloc[rows:] if rows else frame, diagnostics)
        rows = max(rows - len(frame), 0)


def _like(frame: pd.DataFrame, schema: pd.DataFrame) -> pd.DataFrame:
    """Give a frame the runs and tags of a schema for its categories."""
    names = {n: frame[n].cat.set_categories(schema[n].cat.categories) for n in ("run", "tag")}
    return frame.assign(**names)
