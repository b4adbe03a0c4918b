"""Read logs as a Dask DataFrame, for sweeps too large for one machine. Needs the ``dask`` extra."""

from __future__ import annotations

import functools
import math
import re
import sys
import uuid
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

import pandas as pd

from tbframe._hparams import Found, hparam_columns, table_of, with_run_columns
from tbframe._index import Cache
from tbframe._kinds import Kind
from tbframe._lineage import Join, RestartPolicy, Settled
from tbframe._query import (
    Hparams,
    OnCorrupt,
    Options,
    Query,
    Scan,
    Snapshot,
    Steps,
    choose_runs,
    open_scan,
)
from tbframe._scan import Checksum
from tbframe._sources import EVENT_FILES, Paths, Share, Source, families, share_out
from tbframe._util.messages import check_count, require, warn
from tbframe._util.names import Selection, Selector, match_names, match_quietly, natural_key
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
    join: Join = False,
) -> Any:
    """Return the rows of ``tbframe.read_tfevents`` as a lazy Dask DataFrame.

    The files are listed now and read on computing. Each partition holds whole runs, in order, so
    ``df.tb`` works on it. With ``hparams``, or a tag selector that holds ``[`` or ``?``, the
    workers index the logs at once, because the columns or the tags meant depend on every run.

    Parameters
    ----------
    path, kind, runs, tags, steps, hparams, restarts, max_points, on_corrupt, checksum
        As for ``tbframe.read_tfevents``. Every worker must be able to reach ``path``.
    cache, workers, storage_options
        As for ``tbframe.read_tfevents``, on each worker.
    progress
        Has no effect: Dask shows its own.
    npartitions : int, optional
        By default one for every 256 MiB of logs, and at least one for each of Dask's threads.
        Never more than there are runs.
    join
        As for ``tbframe.read_tfevents``. With it, or with ``restarts="split"``, the workers index
        the logs at once, and folders that could be joined are indexed by one worker.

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
    options = replace(Options(on_corrupt, checksum, cache, progress, workers, join), progress=False)
    source = Source(path, storage_options)
    found = source.find(required=EVENT_FILES)

    def count(names: Iterable[str]) -> int:
        size = sum(file.stamp.size for name in names for file in found[name])
        return npartitions or max(math.ceil(size / _PARTITION_BYTES), _threads())

    def survey(task: Callable[[Scan], _T], tasks: Iterable[_Task]) -> list[_T]:
        delayed = dask.delayed(_Task.run, pure=False)
        return list(dask.compute(*(delayed(each, task) for each in tasks)))

    # Which folders make up which runs is settled first, so that no partition needs another's.
    related = (
        {"": found} if isinstance(join, Mapping) else families(found, with_siblings=bool(join))
    )
    settled, everything = {}, replace(query, runs=None)
    if join or restarts == "split":
        shares = share_out(source, related, count(found))
        surveyed = survey(_settled, (_Task(share, options, everything) for share in shares))
        settled = {run.name: run for each in surveyed for run in each.runs}
    options.joining.check_names(list(found))
    offered = sorted(settled or found, key=natural_key)
    wanted = choose_runs(offered, query, False, [])
    names = [name for name in offered if name in wanted]
    chosen = {
        name: {each: found[each] for each in (settled[name].folders if settled else [name])}
        for name in names
    }
    partitions = count({folder for folders in chosen.values() for folder in folders})

    def task_for(share: Share, runs: Iterable[str]) -> _Task:
        own = list(runs)
        lineage = Settled(restarts == "keep", [settled[run] for run in own]) if settled else None
        return _Task(share, options, replace(query, runs=list(map(_exact, own))), lineage, own)

    shares = share_out(source, chosen, partitions)
    if any(isinstance(each, str) and set("[?") & set(each) for each in query.tags or ()):
        tasks = (task_for(share, share.groups) for share in shares)
        known = set().union(*survey(partial(_tags_in, kind), tasks))
        query = replace(query, tags=[_exact(t) if t in known else t for t in query.tags or ()])

    with open_scan(Snapshot(source, replace(options, join=False)), query, quiet=True) as scan:
        empty, columns = scan.read([]).frame, None
    if query.hparams:
        needed = {folder for folders in chosen.values() for folder in folders}
        related = {name: each for name, each in related.items() if not needed.isdisjoint(each)}
        tasks = (
            task_for(share, [run for run in chosen if next(iter(chosen[run])) in share.folders])
            for share in share_out(source, related, partitions)
        )
        values = _together(survey(Scan.hparam_values, tasks), names)
        columns = hparam_columns(empty, table_of(values, query.hparams), query.hparams)

    query, call = replace(query, hparams=False), _Call(len(shares), uuid.uuid4().hex)
    meta = with_run_columns(empty, columns)
    _keep_made_up_rows_alike()
    # Dask would turn images and tensors into their reprs.
    with dask.config.set({"dataframe.convert-string": False}):
        return dataframe.from_map(
            _Partition.read,
            [_Partition(call, at, task_for(s, s.groups), columns) for at, s in enumerate(shares)],
            meta=meta.astype({"run": _unknown_names(), "tag": _unknown_names()}),
            label="read-tfevents",
            enforce_metadata=False,
        )


class _Task:
    """Some runs, as a worker needs to know them."""

    def __init__(
        self,
        share: Share,
        options: Options,
        query: Query,
        settled: Settled | None = None,
        names: list[str] | None = None,
    ) -> None:
        self.share, self.options, self.query, self.settled = share, options, query, settled
        #: None for all that the share holds.
        self.names = names

    def run(self, work: Callable[[Scan], _T]) -> _T:
        """Index the share, and work on it. On a cluster, send warnings to the client."""
        notify = sys.modules["distributed"].warn if _cluster_worker() else None
        snapshot = Snapshot(self.share, self.options, self.settled)
        with open_scan(snapshot, self.query, refresh=True, quiet=True, notify=notify) as scan:
            return work(scan)


class _Call(NamedTuple):
    """What the partitions of one call have in common."""

    partitions: int
    #: New with each call, or Dask would answer it from the logs as an earlier call saw them.
    token: str


class _Partition:
    def __init__(self, call: _Call, number: int, task: _Task, columns: pd.DataFrame | None) -> None:
        self._call, self._number, self._task = call, number, task
        self._columns = None if columns is None else columns[columns.index.isin(task.names or ())]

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
    return {tag for its_kind, tag in scan.lineage.series if its_kind == kind}


def _together(parts: list[Found], names: list[str]) -> Found:
    values = {name: each for part in parts for name, each in part.by_run.items()}
    faults = list(dict.fromkeys(fault for part in parts for fault in part.faults))
    mixed = {name: keys for part in parts for name, keys in part.mixed.items()}
    return Found({name: values[name] for name in names if name in values}, faults, mixed)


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
