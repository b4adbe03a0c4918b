"""``Logs`` and ``read_tfevents``."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

import pandas as pd
import pyarrow as pa

from tbframe._copy import Kinds, Rename, Request, copy_logs
from tbframe._follow import Follower
from tbframe._health import by_urgency, difference_table, status_table
from tbframe._hparams import chosen_columns
from tbframe._index import Cache, Stats
from tbframe._kinds import Kind
from tbframe._lineage import Join, RestartPolicy
from tbframe._query import (
    Hparams,
    OnCorrupt,
    Options,
    Query,
    Snapshot,
    Steps,
    open_scan,
    problem_table,
    record_batches,
    trace_table,
)
from tbframe._scan import Checksum
from tbframe._sources import Paths, Source
from tbframe._util.messages import plural, printable
from tbframe._util.names import Selection
from tbframe._util.progress import ProgressOption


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
    join: Join = True,
    join_by: str | None = None,
    exclude: Selection = None,
) -> pd.DataFrame:
    """Read TensorBoard logs into a long-form frame. Also available as ``pd.read_tfevents``.

    The first call reads and checks every byte and saves an index. Later calls, in any process,
    read only what was appended since.

    Parameters
    ----------
    path : path, list of paths, or dict of name to path
        A file, folder, glob or URL. Each training is a run, named by the path of its first folder
        below the part of the pattern that has no wildcard. Earlier trainings in the same folder
        are ``<run>#1``, ``<run>#2``.
    kind : str
        What to read: "scalars", "histograms", "images", "audio", "text", "pr_curves", "tensors",
        "embeddings" or "graphs".
    runs, tags : str, compiled regex, or list of these, optional
        A string is an exact name if there is one, and otherwise a glob. A folder's name, or a tag
        as it was written, selects its rows under the joined names.
    exclude : str, compiled regex, or list of these, optional
        Runs or folders to leave out, given as for ``runs``.
    steps : slice, int, list of int, or "last", optional
        A slice is half-open. "last" is each series' final point.
    hparams : bool, "varying", or list of str
        Add a column for every hyperparameter, for those that differ between the runs selected,
        or for those named.
    restarts : {"drop", "keep", "split"}
        "drop" leaves out the branch that a resume abandoned, with a warning. "keep" gives every
        row as it was logged, with its ``attempt``. "split" numbers a folder's latest training too,
        so that statistics count them all.
    max_points : int, optional
        Keep at most this many points of each series, its ends and extremes among them.
    on_corrupt : {"warn", "raise", "ignore"}
        What to do about damage. Unless it raises, every intact record is returned.
    checksum : bool or "lazy"
        "lazy" does not read large images and clips, which are checked when they are opened. False
        skips them too, and checks no payload, so a damaged value can become a row.
    cache : bool or path
        Where the index is kept. True means ``TBFRAME_CACHE_DIR``, else the user's cache folder.
    progress : "auto" or bool
        "auto" shows a bar after a second's work, in a terminal or a notebook.
    workers : int, optional
        How many files to read at once. By default one for each core, up to 8.
    storage_options : dict, optional
        Passed to fsspec, for a URL.
    join : bool, "subfolders", "resumes", or dict of name to runs
        "subfolders" joins the parts of a job, such as Keras's ``train`` and ``validation``, and
        prefixes their tags. "resumes" joins jobs of which one goes on from another. True does
        both, and False keeps folders apart. A dict also joins the folders that it selects,
        whatever the evidence.
    join_by : str, optional
        A hyperparameter, such as "run_name". Folders with one value of it are one run, which is
        named after the value.

    Returns
    -------
    DataFrame
        ``run``, ``tag``, ``step``, ``wall_time``, then the kind's own columns, which for scalars
        is ``value``. Rows are ordered by run, tag and step.

    Examples
    --------
    >>> df = pd.read_tfevents("logs/*", tags="val/*", steps="last")
    >>> list(df.columns)
    ['run', 'tag', 'step', 'wall_time', 'value']
    >>> list(df["tag"].unique())
    ['val/accuracy', 'val/loss']
    """
    query = Query.parse(kind, runs, tags, steps, hparams, restarts, max_points)
    options = Options(on_corrupt, checksum, cache, progress, workers, join, join_by, exclude)
    with open_scan(Snapshot(Source(path, storage_options), options), query, first=True) as scan:
        return scan.frame()


class Logs:
    """A snapshot of some logs, to ask many questions of. Only ``refresh`` and ``follow`` move it.

    Opening indexes the files. Damage is reported when rows are read, so a damaged log can
    always be opened and its ``problems`` listed.

    Parameters
    ----------
    path, on_corrupt, checksum, cache, progress, workers, storage_options, join, join_by, exclude
        As for ``read_tfevents``.

    Examples
    --------
    >>> logs = tbframe.Logs("logs/*")
    >>> len(logs.runs())
    12
    >>> loss = logs.read(tags="val/loss")
    """

    def __init__(
        self,
        path: Paths,
        *,
        on_corrupt: OnCorrupt = "warn",
        checksum: Checksum = True,
        cache: Cache = True,
        progress: ProgressOption = "auto",
        workers: int | None = None,
        storage_options: Mapping[str, Any] | None = None,
        join: Join = True,
        join_by: str | None = None,
        exclude: Selection = None,
    ) -> None:
        options = Options(on_corrupt, checksum, cache, progress, workers, join, join_by, exclude)
        self._source = Source(path, storage_options)
        self._snapshot = Snapshot(self._source, options)
        self._snapshot.refresh(required=True)

    def __repr__(self) -> str:
        with open_scan(self._snapshot, quiet=True) as scan:
            return printable(f"<Logs {self._source}: {plural(len(scan.lineage), 'run')}>")

    def __getstate__(self) -> dict[str, Any]:
        return {"source": self._source, "options": asdict(self._snapshot.options)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Open the same paths anew. With the same index, that reads only what was appended."""
        self._source = state["source"]
        self._snapshot = Snapshot(self._source, Options(**state["options"]))
        self._snapshot.refresh()

    @property
    def stats(self) -> Stats:
        """What the latest opening, ``refresh`` or ``verify`` cost, with the reads since.

        Examples
        --------
        >>> tbframe.Logs("logs/*").stats.files_scanned
        12
        >>> tbframe.Logs("logs/*").stats
        Stats(bytes_read=0, files_reused=12, files_extended=0, files_scanned=0)
        """
        return self._snapshot.indexer.stats

    def read(
        self,
        *,
        kind: Kind = "scalars",
        runs: Selection = None,
        tags: Selection = None,
        steps: Steps = None,
        hparams: Hparams = False,
        restarts: RestartPolicy = "drop",
        max_points: int | None = None,
        exclude: Selection = None,
    ) -> pd.DataFrame:
        """Return rows from the snapshot. Arguments and columns are those of ``read_tfevents``.

        Examples
        --------
        >>> logs = tbframe.Logs("logs/*")
        >>> len(logs.read(runs="*seed=0", tags="train/loss", max_points=50))
        200
        """
        query = Query.parse(kind, runs, tags, steps, hparams, restarts, max_points, exclude)
        with open_scan(self._snapshot, query) as scan:
            return scan.frame()

    def to_arrow(
        self,
        *,
        kind: Kind = "scalars",
        runs: Selection = None,
        tags: Selection = None,
        steps: Steps = None,
        hparams: Hparams = False,
        restarts: RestartPolicy = "drop",
        max_points: int | None = None,
        exclude: Selection = None,
    ) -> pa.RecordBatchReader:
        """Stream the rows of ``read`` as Arrow record batches, in memory that does not grow.

        DuckDB and polars can query it. It can be read once, and warns when it has been. Images and
        clips are their encoded bytes. Tensors, lists and columns of mixed types are JSON text.

        Examples
        --------
        >>> reader = tbframe.Logs("logs/*").to_arrow(tags="val/loss", hparams=["lr"])
        >>> reader.schema.names
        ['run', 'tag', 'step', 'wall_time', 'value', 'lr']
        >>> sum(batch.num_rows for batch in reader)
        492
        """
        query = Query.parse(kind, runs, tags, steps, hparams, restarts, max_points, exclude)
        with open_scan(self._snapshot, query) as scan:
            return record_batches(scan)

    def runs(self) -> pd.DataFrame:
        """Return a row for each run. Counts and steps are those that a read gives.

        A fork has the run that it went on from as ``parent``, and their last common step as
        ``fork_step``.

        Examples
        --------
        >>> list(tbframe.Logs("logs/*").runs().columns)
        ['run', 'tags', 'count', 'first_step', 'last_step', 'first_time', 'last_time', 'files',
         'size_bytes', 'problems', 'parent', 'fork_step']
        """
        with open_scan(self._snapshot) as scan:
            return scan.runs()

    def status(self) -> pd.DataFrame:
        """Return how each run stands, with those that need attention first.

        ``status`` is "diverged", "unfinished", "running" or "finished", and ``reason`` says why.
        ``eta`` is when a running one should reach ``expected_steps``. ``seconds_lost`` is what its
        ``restarts`` cost: the waits between its jobs, and the time of the ``steps_redone``.

        Examples
        --------
        >>> tbframe.Logs("logs/*").status()[["status", "last_step", "restarts"]].head(1)
             status  last_step  restarts
        0  finished       2000         0
        """
        with open_scan(self._snapshot) as scan:
            return by_urgency(status_table(scan))

    def diff(self, a: str, b: str, *, tolerance: float = 0.0) -> pd.DataFrame:
        """Return a row for each setting and each scalar tag in which two runs differ.

        ``what`` is "hparam" or "tag". For a tag, ``a`` and ``b`` are its values at the first
        ``step`` where they part. Curves are compared only where both were logged.

        Parameters
        ----------
        a, b : str
            A run's name, or a glob that matches one.
        tolerance : float
            Values that are at most this far apart are the same.

        Examples
        --------
        >>> logs = tbframe.Logs("logs/*")
        >>> logs.diff("*0.01,*adam,seed=0", "*0.01,*adam,seed=1").head(1)
             what  name  a  b  step
        0  hparam  seed  0  1  <NA>
        """
        return difference_table(self._snapshot, a, b, tolerance)

    def tags(self, *, by_run: bool = False) -> pd.DataFrame:
        """Return each tag's kind, count of summaries and range of steps, after the restart rule.

        Parameters
        ----------
        by_run : bool
            Give a row for each run and tag, instead of totals with the number of ``runs``.

        Examples
        --------
        >>> tbframe.Logs("logs/*").tags().query("tag == 'val/loss'")
                tag     kind  count  first_step  last_step  runs
        5  val/loss  scalars    492           0       2000    12
        """
        with open_scan(self._snapshot) as scan:
            return scan.tag_table(by_run=by_run)

    def files(self) -> pd.DataFrame:
        """Return a row for each event file, with what the restart rule made of it and why.

        ``role`` is "start", "parallel", "extra", "resume" or "rerun". ``dropped`` counts the file's
        values that later ones superseded. ``reason`` gives the evidence in words, and with
        ``join``, why the file's folder was joined or not.

        Examples
        --------
        >>> list(tbframe.Logs("logs/*").files().columns)
        ['run', 'folder', 'file', 'role', 'first_step', 'last_step', 'first_time', 'last_time',
         'dropped', 'reason']
        """
        with open_scan(self._snapshot) as scan:
            return scan.files()

    def traces(self) -> pd.DataFrame:
        """Return ``run``, ``worker``, ``file`` and ``size_bytes`` for each PyTorch profiler trace.

        A trace belongs to the closest run at or above its folder; with none, ``run`` names its
        own folder. The folders are listed anew. ``tbframe.profiles.read_trace`` reads the files.

        Examples
        --------
        >>> tbframe.Logs(["logs", "profiles"]).traces()["worker"].tolist()
        ['narrow', 'stacks', 'wide']
        """
        with open_scan(self._snapshot) as scan:
            return trace_table(self._source, scan.lineage)

    def hparams(
        self, names: Hparams = True, *, runs: Selection = None, exclude: Selection = None
    ) -> pd.DataFrame:
        """Return a row for every run: ``run``, then a column for each hyperparameter.

        They come from the hparams plugin, config files beside the log, text summaries such as
        ``args``, and ``key=value`` parts of the run's path; the earlier wins.

        Parameters
        ----------
        names : True, "varying", str or list of str
            As ``hparams`` in ``read``: all, those that differ between the runs, or names and
            globs. A credential reads ``<hidden>`` unless its exact name is given.
        runs, exclude : str, compiled regex, or list of these, optional
            As for ``read``.

        Examples
        --------
        >>> tbframe.Logs("logs/*").hparams().head(1)
                                      run     lr optimizer  seed
        0  lr=0.001,optimizer=adam,seed=0  0.001      adam     0
        >>> list(tbframe.Logs("logs/*").hparams("varying", runs="lr=0.001,optimizer=adam,*"))
        ['run', 'seed']
        """
        query = Query.parse(runs=runs, exclude=exclude, hparams=names)
        with open_scan(self._snapshot, query) as scan:
            return chosen_columns(scan.hparams(), query.hparams)

    def records(self, *, runs: Selection = None, exclude: Selection = None) -> pd.DataFrame:
        """Return ``run``, ``file``, ``offset``, ``length`` and ``status`` for every record.

        Lengths include the 16 bytes of framing, so the rows of a file cover it exactly.

        Parameters
        ----------
        runs, exclude : str, compiled regex, or list of these, optional
            As for ``read``.

        Examples
        --------
        >>> list(tbframe.Logs("logs/*").records()["status"].unique())
        ['ok']
        """
        with open_scan(self._snapshot, Query.parse(runs=runs, exclude=exclude)) as scan:
            return scan.records()

    def problems(self) -> pd.DataFrame:
        """Return the byte ranges and files that give no rows, with the columns of ``records``.

        Examples
        --------
        >>> tbframe.Logs("logs/*").problems().empty
        True
        """
        with open_scan(self._snapshot) as scan:
            return problem_table(scan.problems())

    def verify(self) -> pd.DataFrame:
        """Read and check every byte again, mend the index, and return ``problems()``.

        Only this sees a change in the middle of a file that also grew, or that left the file's
        timestamps alone.

        Examples
        --------
        >>> tbframe.Logs("logs/*").verify().empty
        True
        """
        self._snapshot.refresh(rescan=True)
        return self.problems()

    def copy(
        self,
        dest: str | os.PathLike[str],
        *,
        kinds: Kinds = None,
        runs: Selection = None,
        tags: Selection = None,
        steps: Steps = None,
        max_points: int | None = None,
        restarts: RestartPolicy = "drop",
        rename: Rename = None,
        exclude: Selection = None,
    ) -> Path:
        """Write a selection as new event files that TensorBoard opens, and return their folder.

        Values keep their bytes, and hyperparameters come along. Damage is left out, with the
        warning that a read gives. The folder appears whole or not at all.

        Parameters
        ----------
        dest : path
            A local folder that does not exist yet, outside the logs. Each run gets a folder in it.
        kinds : str or list of str, optional
            By default everything, the summaries of unknown plugins included.
        runs, exclude, tags, steps, max_points, restarts
            As for ``read``.
        rename : dict or function, optional
            Gives a tag's new name. Filters go by the old ones, and tags may merge.

        Examples
        --------
        >>> logs = tbframe.Logs("logs/*")
        >>> small = logs.copy("small", tags="val/loss", rename={"val/loss": "loss"})
        >>> tbframe.Logs(small).tags()["tag"].tolist()
        ['loss']
        """
        query = Query.parse("scalars", runs, tags, steps, False, restarts, max_points, exclude)
        return copy_logs(self._snapshot, dest, Request.parse(query, kinds, rename)).path

    def refresh(self) -> Self:
        """Take in new runs, new files and appended records, and return this object.

        Examples
        --------
        >>> tbframe.Logs("logs/*").refresh().stats.bytes_read
        0
        """
        self._snapshot.refresh()
        return self

    def follow(
        self,
        interval: float = 2.0,
        timeout: float | None = None,
        *,
        kind: Kind = "scalars",
        runs: Selection = None,
        tags: Selection = None,
        steps: Steps = None,
        hparams: Hparams = False,
        restarts: RestartPolicy = "drop",
        max_points: int | None = None,
        exclude: Selection = None,
    ) -> Follower:
        """Iterate over changes to the logs, refreshing this snapshot as they come.

        A ``read`` of the present snapshot, with each update applied in turn, equals a fresh read.

        Parameters
        ----------
        interval : float
            Seconds to sleep between looks at the files.
        timeout : float, optional
            End once this many seconds pass with no update. By default, wait for ever.
        kind, runs, exclude, tags, steps, hparams, restarts, max_points
            As for ``read``. A run or tag that does not exist yet is waited for.

        Returns
        -------
        Follower
            Yields ``Update`` objects, whose ``added`` and ``rewound`` are frames.

        Examples
        --------
        >>> logs = tbframe.Logs("logs/*")
        >>> for update in logs.follow(interval=0.1, timeout=0.2, tags="val/loss"):
        ...     print(update.added)
        """
        query = Query.parse(kind, runs, tags, steps, hparams, restarts, max_points, exclude)
        return Follower(self._snapshot, query, interval, timeout)


def snapshot_of(logs: Logs) -> Snapshot:
    """For the widgets, which make scans of their own."""
    return logs._snapshot
