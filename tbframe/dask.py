"""Read logs as a Dask DataFrame, for sweeps too large for one machine. Needs the ``dask`` extra."""

from __future__ import annotations

import functools
import math
import re
import sys
import uuid
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from tbframe._hparams import Found, hparam_columns, table_of, with_run_columns
from tbframe._index import Cache
from tbframe._kinds import Kind
from tbframe._lineage import Join, RestartPolicy, Settled, SettledRun, any_may_go_on, families
from tbframe._query import (
    Hparams,
    OnCorrupt,
    Options,
    Query,
    Scan,
    Snapshot,
    Steps,
    choose_names,
    folders_needed,
    open_scan,
    renamed_tags,
)
from tbframe._scan import Checksum
from tbframe._sources import Paths, Share, Source, share_out
from tbframe._storage import StoredFile
from tbframe._util.messages import check_count, require, warn
from tbframe._util.names import (
    Selection,
    Selector,
    match_names,
    match_quietly,
    natural_key,
    selectors,
)
from tbframe._util.progress import ProgressOption
from tbframe._util.threads import default_workers
from tbframe.errors import SelectionWarning

__all__ = ["read_tfevents"]

_T = TypeVar("_T")

_PARTITION_BYTES = 256 << 20

#: What ``_pool`` keeps when tasks run in this process.
_POOLED: dict[str, dict[str, list[int]]] = {}


def read_tfevents(
    path: Paths,
    *,
    kind: Kind = "scalars",
    runs: Selection = None,
    tags: Selection = None,
    steps: Steps = None,
    hparams: Hparams = False,
    restarts: RestartPolicy = "drop",
    max_points: int | None = None,
    on_corrupt: OnCorrupt = "warn",
    checksum: Checksum = True,
    cache: Cache = True,
    progress: ProgressOption = "auto",
    workers: int | None = None,
    storage_options: Mapping[str, Any] | None = None,
    npartitions: int | None = None,
    join: Join = True,
    join_by: str | None = None,
    exclude: Selection = None,
) -> Any:
    """Return the rows of ``tbframe.read_tfevents`` as a lazy Dask DataFrame.

    The files are listed now and read on computing. Each partition holds whole runs, in order, so
    ``df.tb`` works on it. The workers look at the head of each file at once, to see whether a job
    goes on from another. If one may, or if runs or hyperparameters are selected, they index the
    logs at once too.

    Parameters
    ----------
    path, kind, runs, exclude, tags, steps, hparams, restarts, max_points, join, join_by
        As for ``tbframe.read_tfevents``. Every worker must be able to reach ``path``.
    on_corrupt, checksum, cache, workers, storage_options
        As for ``tbframe.read_tfevents``, on each worker.
    progress
        Has no effect: Dask shows its own.
    npartitions : int, optional
        By default one for every 256 MiB of logs, and at least one for each of Dask's threads.
        Never more than there are runs.

    Returns
    -------
    dask.dataframe.DataFrame

    Examples
    --------
    >>> import tbframe.dask
    >>> ddf = tbframe.dask.read_tfevents("logs/*", tags="val/loss", npartitions=3)
    >>> ddf.map_partitions(len).compute().tolist()
    [164, 164, 164]
    """
    dask, dataframe = require("dask", "dask"), require("dask.dataframe", "dask")
    query = Query.parse(kind, runs, tags, steps, hparams, restarts, max_points)
    if npartitions is not None:
        npartitions = check_count("npartitions", npartitions)
    options = Options(on_corrupt, checksum, cache, progress, workers, join, join_by, exclude)
    division = _Division(
        Source(path, storage_options), replace(options, progress=False), query, npartitions
    )
    tasks = division.tasks()
    if any(isinstance(each, str) and set("[?") & set(each) for each in query.tags or ()):
        known = set().union(*_on_workers(partial(_tags_in, kind), tasks))
        query = replace(query, tags=[_exact(t) if t in known else t for t in query.tags or ()])

    with open_scan(Snapshot(division.source, options), query, quiet=True) as scan:
        empty, columns = scan.read([]).frame, None
    if query.hparams:
        values = _together(_on_workers(Scan.hparam_values, division.tasks(with_relatives=True)))
        columns = hparam_columns(empty, table_of(values, query.hparams), query.hparams)

    call = _Call(len(tasks), uuid.uuid4().hex)
    tasks = [replace(t, query=replace(t.query, tags=query.tags, hparams=False)) for t in tasks]
    meta = with_run_columns(empty, columns)
    _keep_made_up_rows_alike()
    # Dask would turn images and tensors into their reprs.
    with dask.config.set({"dataframe.convert-string": False}):
        return dataframe.from_map(
            _Partition.read,
            [_Partition(call, at, task, columns) for at, task in enumerate(tasks)],
            meta=meta.astype({"run": _unknown_names(), "tag": _unknown_names()}),
            label="read-tfevents",
            enforce_metadata=False,
        )


@dataclass(frozen=True, eq=False)
class _Task:
    """Some runs, as a worker needs to know them."""

    share: Share
    options: Options
    query: Query
    #: None if the share's folders make the same runs without the others.
    settled: Settled | None = None

    def run(self, work: Callable[[Scan], _T]) -> _T:
        """Index the share, and work on it. On a cluster, send warnings to the client."""
        notify = sys.modules["distributed"].warn if _cluster_worker() else None
        snapshot = Snapshot(self.share, self.options, self.settled)
        with open_scan(snapshot, self.query, refresh=True, quiet=True, notify=notify) as scan:
            return work(scan)

    def may_go_on(self) -> bool:
        snapshot, listing = Snapshot(self.share, self.options), self.share.listing()
        with snapshot.store.session():
            return any_may_go_on(listing, snapshot.indexer.heads(listing.files), snapshot.store)


class _Division:
    """Divides the logs so that no partition needs another's."""

    def __init__(self, source: Source, options: Options, query: Query, count: int | None) -> None:
        self.source, self._query, self._count = source, query, count
        self._options = replace(options, exclude=None)
        listing = source.listing(required=True)
        options.joining.check_names(listing.names)
        self._found = listing.by_name()
        family = (
            families(listing.paths)
            if options.join or query.hparams
            else np.arange(len(listing.names))
        )
        self._family = dict(zip(listing.names, family.tolist(), strict=True))
        folders, is_one = listing.names, options.joining.is_by_hand
        if options.joining.resumes and family.any() and not is_one:
            looks = (partial(_Task.may_go_on, task) for task in self._by_family(folders))
            is_one = any(_computed(looks))
        if not is_one and (needed := folders_needed(listing, query, options)) is not None:
            folders = listing.take(needed).names
        is_selected = query.runs is not None or options.exclude or query.hparams
        is_lazy = not (is_one or is_selected) and len(family) == family.max() + 1
        self._runs = None if is_lazy else self._settle(folders, options, is_one)

    def tasks(self, *, with_relatives: bool = False) -> list[_Task]:
        """``with_relatives``, each also has the folders that its runs may take settings from."""
        if self._runs is None:
            return self._by_family(list(self._found))
        runs, relatives = {run.name: run for run in self._runs}, self._families(list(self._found))
        groups = {}
        for name, run in runs.items():
            own = [relatives[self._family[each]] for each in run.folders] if with_relatives else []
            groups[name] = {each: self._found[each] for each in chain(run.folders, *own)}
        tasks = []
        for share in self._shares(groups):
            settled = Settled(self._query.restarts == "keep", [runs[name] for name in share.groups])
            # By their exact names, since a pattern could mean more among fewer.
            names = {*share.groups, *(set(share.folders) - self._names)}
            wanted = selectors(None if self._wanted is None else names & self._wanted, "run")
            query = replace(self._query, runs=wanted, exclude=[*names & self._unwanted])
            tasks.append(_Task(share, self._options, query, settled))
        return tasks

    def _settle(self, folders: list[str], options: Options, is_one: bool) -> list[SettledRun]:
        """Have the workers say which runs there are, and return those that are selected."""
        tasks = self._by_family(folders)
        if is_one:
            tasks = [replace(tasks[0], share=Share(self._found, self.source, []))]
        everything = [replace(task, query=replace(task.query, runs=None)) for task in tasks]
        runs = {run.name: run for each in _on_workers(_settled, everything) for run in each.runs}
        names = sorted(runs, key=natural_key)
        self._names = set(names)
        self._wanted, self._unwanted = choose_names(names, folders, self._query, options, False)

        def is_selected(run: SettledRun) -> bool:
            own = ({run.name, *({folder} - self._names)} for folder in run.folders)
            return any(
                (self._wanted is None or each & self._wanted) and not each & self._unwanted
                for each in own
            )

        return [runs[name] for name in names if is_selected(runs[name])]

    def _families(self, folders: list[str]) -> dict[int, list[str]]:
        found: dict[int, list[str]] = {}
        for name in folders:
            found.setdefault(self._family[name], []).append(name)
        return found

    def _by_family(self, folders: list[str]) -> list[_Task]:
        groups = {
            own[0]: {name: self._found[name] for name in own}
            for own in self._families(folders).values()
        }
        return [_Task(share, self._options, self._query) for share in self._shares(groups)]

    def _shares(self, groups: dict[str, dict[str, list[StoredFile]]]) -> list[Share]:
        names = {name for folders in groups.values() for name in folders}
        size = sum(file.stamp.size for name in names for file in self._found[name])
        count = self._count or max(math.ceil(size / _PARTITION_BYTES), _threads())
        return share_out(self.source, groups, count)


def _on_workers(work: Callable[[Scan], _T], tasks: Iterable[_Task]) -> list[_T]:
    return _computed(partial(task.run, work) for task in tasks)


def _computed(calls: Iterable[Callable[[], _T]]) -> list[_T]:
    dask = require("dask", "dask")
    return list(dask.compute(*(dask.delayed(call, pure=False)() for call in calls)))


class _Call(NamedTuple):
    """What the partitions of one call have in common."""

    partitions: int
    #: New with each call, or Dask would answer it from the logs as an earlier call saw them.
    token: str


class _Partition:
    def __init__(self, call: _Call, number: int, task: _Task, columns: pd.DataFrame | None) -> None:
        self._call, self._number, self._task = call, number, task
        self._columns = None if columns is None else columns[columns.index.isin(task.share.groups)]

    def __dask_tokenize__(self) -> tuple[str, int]:
        return self._call.token, self._number

    def read(self) -> pd.DataFrame:
        return self._task.run(self._read)

    def _read(self, scan: Scan) -> pd.DataFrame:
        self._check_tags(sorted(_tags_in(self._task.query.kind, scan)))
        return with_run_columns(scan.frame(), self._columns)

    def _check_tags(self, known: list[str]) -> None:
        """Warn of selectors that match in no partition, from whichever finds that out last."""
        call, selectors = self._call, self._task.query.tags or []
        for tag in known:
            if "*" in tag and tag in selectors and call.partitions > 1:
                remedy = f"Pass {_exact(tag)!r} to mean only that tag."
                warn(SelectionWarning(f"{tag!r} is a glob for runs with no such tag. {remedy}"))
        missed = [selectors.index(each) for each in match_quietly(known, selectors, "tag")[1]]
        if missed and self._task.share.folders:
            reports = _pool(call.token, self._number, missed)
            if len(reports) == call.partitions:
                nowhere = [at for at in missed if all(at in each for each in reports)]
                match_names(known, [selectors[at] for at in nowhere], "tag")


def _settled(scan: Scan) -> Settled:
    return Settled.of(scan.whole)


def _tags_in(kind: str, scan: Scan) -> set[str]:
    shown = {tag for its_kind, tag in scan.lineage.series if its_kind == kind}
    return shown.union(renamed_tags(scan.lineage, kind))


def _together(parts: list[Found]) -> Found:
    values = {name: each for part in parts for name, each in part.by_run.items()}
    faults = list(dict.fromkeys(fault for part in parts for fault in part.faults))
    mixed = {name: keys for part in parts for name, keys in part.mixed.items()}
    return Found(values, faults, mixed)


def _exact(tag: Any) -> Selector:
    return re.compile(rf"\A{re.escape(tag)}\Z")


def _pool(token: str, number: int, report: list[int]) -> list[list[int]]:
    """File a partition's report where its peers file theirs, and return all that are in."""
    if (worker := _cluster_worker()) is None:
        _POOLED.setdefault(token, {})[str(number)] = report
        return list(_POOLED[token].values())
    call = partial(sys.modules["distributed"].utils.sync, worker.loop)
    call(worker.scheduler.set_metadata, keys=["tbframe", token, str(number)], value=report)
    return list(call(worker.scheduler.get_metadata, keys=["tbframe", token]).values())


def _cluster_worker() -> Any:
    with suppress(KeyError, ValueError):
        return sys.modules["distributed"].get_worker()
    return None


def _threads() -> int:
    with suppress(KeyError, ValueError):
        return int(sum(sys.modules["distributed"].default_client().nthreads().values())) or 1
    return default_workers()


def _unknown_names() -> pd.CategoricalDtype:
    from dask.dataframe.utils import UNKNOWN_CATEGORIES

    # Parquet's schema comes from this. With fewer names, it would allow a partition only 128.
    return pd.CategoricalDtype([UNKNOWN_CATEGORIES, *map(str, range(128))])


@functools.cache
def _keep_made_up_rows_alike() -> None:
    """Dask learns a function's columns from two made-up rows, in which nullable columns vary.

    In our frames they must not, or ``df.tb`` would not take them for hyperparameters.
    """
    meta_nonempty = require("dask.dataframe.dispatch", "dask").meta_nonempty
    theirs, names = meta_nonempty.dispatch(pd.DataFrame), _unknown_names()

    def made_up_rows(meta: pd.DataFrame) -> Any:
        rows = theirs(meta)
        is_ours = any(name == "run" and names == dtype for name, dtype in meta.dtypes.items())
        return rows.iloc[[0, 0]].set_axis(rows.index) if is_ours else rows

    meta_nonempty.register(pd.DataFrame, made_up_rows)
