"""Read logs as a Dask DataFrame, for sweeps too large for one machine. Needs the ``dask`` extra."""

from __future__ import annotations

import functools
import math
import re
import sys
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import pandas as pd

from tbframe._hparams.finder import Finder
from tbframe._hparams.parts import hparam_columns, with_run_columns
from tbframe._hparams.table import table_of
from tbframe._index.location import Cache
from tbframe._index.progress import ProgressOption
from tbframe._kinds.table import Kind
from tbframe._logs import Logs, OnCorrupt
from tbframe._query.problems import problems_in, report
from tbframe._query.query import Hparams, Query, RestartPolicy, answer
from tbframe._query.steps import Steps
from tbframe._runs.catalog import series_in
from tbframe._runs.shares import Indexing, Share, families, share_out
from tbframe._runs.snapshot import EVENT_FILES, Snapshot
from tbframe._runs.source import Paths
from tbframe._util.messages import WARNING_SINK, check_count, require, warn
from tbframe._util.names import Selection, Selector, match_names, match_quietly, natural_key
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
    checksum: bool = True,
    cache: Cache = True,
    progress: ProgressOption = "auto",
    workers: int | None = None,
    storage_options: Mapping[str, Any] | None = None,
    npartitions: int | None = None,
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
    logs = Logs._unopened(path, on_corrupt, checksum, cache, progress, workers, storage_options)
    source, how = logs._snapshot.source, Indexing(checksum, cache, workers)
    found = source.find(required=EVENT_FILES)
    names = match_names(sorted(found, key=natural_key), query.runs, "run")
    size = sum(file.stamp.size for name in names for file in found[name])
    count = npartitions or max(math.ceil(size / _PARTITION_BYTES), _threads())
    shares = share_out(source, [{name: found[name]} for name in names], count)

    def survey(task: Callable[[Snapshot], _T], shares: list[Share]) -> list[_T]:
        delayed = dask.delayed(_survey, pure=False)
        return list(dask.compute(*(delayed(task, share, how) for share in shares)))

    if any(isinstance(each, str) and set("[?") & set(each) for each in query.tags or ()):
        known = set().union(*survey(partial(_tags_in, kind), shares))
        query = replace(query, tags=[_exact(t) if t in known else t for t in query.tags or ()])

    empty, columns = answer(logs._snapshot, query, [], []).frame, None
    if query.hparams:
        wanted = set(names)
        related = [family for family in families(found) if not wanted.isdisjoint(family)]
        parts = survey(partial(_hparams_in, wanted), share_out(source, related, count))
        values = {name: each for part, _ in parts for name, each in part.items()}
        names = [name for name in names if name in values]
        faults = list(dict.fromkeys(fault for _, part in parts for fault in part))
        table = table_of(names, [values[name] for name in names], faults)
        columns = hparam_columns(empty, table, query.hparams)

    plan = _Plan(query, how, on_corrupt, len(shares))
    meta = with_run_columns(empty, columns)
    _keep_made_up_rows_alike()
    # Dask would turn images and tensors into their reprs.
    with dask.config.set({"dataframe.convert-string": False}):
        return dataframe.from_map(
            _Partition.read,
            [_Partition(plan, number, share, columns) for number, share in enumerate(shares)],
            meta=meta.astype({"run": _unknown_names(), "tag": _unknown_names()}),
            label="read-tfevents",
            enforce_metadata=False,
        )


class _Plan:
    """What the partitions of one call have in common."""

    def __init__(self, query: Query, how: Indexing, on_corrupt: str, count: int) -> None:
        self.query = replace(query, runs=None)
        self.how, self.on_corrupt, self.count = how, on_corrupt, count
        #: New with each call, or Dask would answer it from the logs as an earlier call saw them.
        self.token = uuid.uuid4().hex


class _Partition:
    def __init__(
        self, plan: _Plan, number: int, share: Share, columns: pd.DataFrame | None
    ) -> None:
        self._plan, self._number, self._share = plan, number, share
        self._columns = None if columns is None else columns[columns.index.isin(list(share.runs))]

    def __dask_tokenize__(self) -> tuple[str, int]:
        return self._plan.token, self._number

    def read(self) -> pd.DataFrame:
        plan = self._plan
        with _opened(self._share, plan.how) as snapshot:
            self._check_tags(sorted(_tags_in(plan.query.kind, snapshot)))
            tags = plan.query.select(snapshot, quiet=True)[1]
            frame, problems, restarts = snapshot.use(
                lambda: answer(snapshot, plan.query, list(snapshot.runs.values()), tags)
            )
            report(problems_in(snapshot.runs.values()) + problems, plan.on_corrupt)
            if warning := restarts.warning():
                warn(warning)
        return with_run_columns(frame, self._columns)

    def _check_tags(self, known: list[str]) -> None:
        """Warn of selectors that match in no partition, from whichever finds that out last."""
        plan, selectors = self._plan, self._plan.query.tags or []
        for tag in known:
            if "*" in tag and tag in selectors and plan.count > 1:
                remedy = f"Pass {_exact(tag)!r} to mean only that tag."
                warn(SelectionWarning(f"{tag!r} is a glob for runs with no such tag. {remedy}"))
        missed = [selectors.index(each) for each in match_quietly(known, selectors, "tag")[1]]
        if missed and self._share.runs:
            reports = _pool(plan.token, self._number, missed)
            if len(reports) == plan.count:
                nowhere = [at for at in missed if all(at in each for each in reports)]
                match_names(known, [selectors[at] for at in nowhere], "tag")


@contextmanager
def _opened(share: Share, how: Indexing) -> Iterator[Snapshot]:
    """Index a share. On a cluster, send warnings to the client."""
    on_cluster = _cluster_worker() is not None
    token = WARNING_SINK.set(sys.modules["distributed"].warn if on_cluster else None)
    try:
        snapshot = share.unopened(how)
        with snapshot.store.session():
            snapshot.refresh()
            yield snapshot
    finally:
        WARNING_SINK.reset(token)


def _survey(task: Callable[[Snapshot], _T], share: Share, how: Indexing) -> _T:
    with _opened(share, how) as snapshot:
        return snapshot.use(lambda: task(snapshot))


def _tags_in(kind: str, snapshot: Snapshot) -> set[str]:
    return {tag for its_kind, tag in series_in(snapshot.runs.values()) if its_kind == kind}


def _hparams_in(wanted: set[str], snapshot: Snapshot) -> tuple[dict[str, Any], list[str]]:
    names = [name for name in snapshot.runs if name in wanted]
    values, faults = Finder(snapshot).find(names)
    return dict(zip(names, values, strict=True)), faults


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
    from dask.dataframe.dispatch import meta_nonempty

    theirs, names = meta_nonempty.dispatch(pd.DataFrame), _unknown_names()

    def made_up_rows(meta: pd.DataFrame) -> Any:
        rows = theirs(meta)
        is_ours = any(name == "run" and names == dtype for name, dtype in meta.dtypes.items())
        return rows.iloc[[0, 0]].set_axis(rows.index) if is_ours else rows

    meta_nonempty.register(pd.DataFrame, made_up_rows)
