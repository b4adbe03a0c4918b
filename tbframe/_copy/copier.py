"""A copy from start to finish.

A run becomes one event file with no START marker, in which no series goes backward. So no
reader has a restart to judge, and all of them see the rows that were selected. The file's name
marks it as a whole run, since what is left of the evidence might lead to other joins.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tbframe._conventions import PART_MARK, RUN_MARK
from tbframe._copy.chooser import Chooser
from tbframe._copy.companions import complete_hparams, copy_configs, copy_embeddings
from tbframe._copy.destination import Folders, checked, drafted, inside_source
from tbframe._copy.metrics import moved_metrics
from tbframe._copy.modes import restrict
from tbframe._copy.selection import Request, Selection, warn_of_clashes
from tbframe._copy.transfer import transfer
from tbframe._index import Pieces, Store
from tbframe._kinds import Entry
from tbframe._lineage import Lineage, Run, kept, pieces_of, subfolders_of
from tbframe._query import (
    Diagnostics,
    Problem,
    Scan,
    Snapshot,
    open_scan,
    picked,
    report,
    select_pieces,
)
from tbframe._sources import Source
from tbframe._storage import LOCAL
from tbframe._util.messages import warn
from tbframe._util.threads import default_workers
from tbframe.errors import SelectionWarning

_MOST_REMOTE_WORKERS = 8


class Copied(NamedTuple):
    path: Path
    runs: int
    #: The sizes of the event files.
    source_bytes: int
    copied_bytes: int
    #: What could not be read, and so is not in the copy.
    lost: list[Problem]


class _Written(NamedTuple):
    """The event files of one run."""

    size: int
    #: The records that proved unsound.
    lost: list[Problem]
    is_empty: bool


def copy_logs(
    snapshot: Snapshot, dest: str | os.PathLike[str], request: Request, *, first: bool = False
) -> Copied:
    """``first`` is as for ``open_scan``."""
    assert isinstance(snapshot.source, Source)
    path = checked(dest, snapshot.source)
    with open_scan(snapshot, request.query, first=first) as scan:
        if not len(scan.lineage):
            raise ValueError("No run is selected, so there is nothing to copy. Choose other runs.")
        _check_links(path, list(scan.lineage))
        if snapshot.options.on_corrupt == "raise":
            report(scan.problems(), "raise")
        return scan.compute(partial(_copy, path, request))


def _copy(path: Path, request: Request, scan: Scan) -> Copied:
    snapshot, lineage, store, runs = scan.snapshot, scan.lineage, scan.store, list(scan.lineage)
    embeddings: dict[str, list[Entry]] = {}
    problems: list[Problem] = []
    if "embeddings" in request.kinds:
        embeddings, problems = snapshot.projector.embeddings(
            lineage, request.query, snapshot.options.exclude
        )
    tags = {entry.tag for entries in embeddings.values() for entry in entries}
    selection = Selection.of(request, lineage, tags)
    pieces, diagnostics = select_pieces(lineage, selection.series, request.query, store)
    warn_of_clashes(selection, runs, pieces)
    hparams = kept(pieces_of(lineage, selection.hparams, store))
    roots = set(lineage.inventory.roots)

    with drafted(path) as draft:
        folders, stop = Folders(draft, roots), threading.Event()
        folders.make(runs)
        selection = replace(selection, new_metrics=moved_metrics(runs, selection, folders))
        shares = runs, lineage.starts.tolist(), _by_run(pieces, lineage), _by_run(hparams, lineage)
        jobs = [
            partial(_copy_run, run, row, own, settings, selection, store, folders, stop)
            for run, row, own, settings in zip(*shares, strict=False)
        ]
        waiting = min(max(root.storage.concurrency for root in roots), _MOST_REMOTE_WORKERS)
        results = _run_all(jobs, snapshot.options.workers or waiting or default_workers(), stop)
        problems += [problem for written in results for problem in written.lost]
        is_empty = all(written.is_empty for written in results)
        problems += copy_configs(runs, folders)
        for name, entries in embeddings.items():
            chosen = picked(
                [e for e in entries if e.tag in selection.embedding_tags], request.query
            )
            problems += copy_embeddings(name, chosen, selection.new_tags, folders)
            is_empty = is_empty and not chosen
        if is_empty:
            message = "No value is selected, so the copy's runs are empty. Check the filters."
            warn(SelectionWarning(message))
        complete_hparams(scan.hparam_values(), runs, folders)
        scan.report(
            diagnostics | Diagnostics(tuple(problems))
        )  # Before the copy appears, as it may raise.
    source_bytes = int(
        lineage.inventory.manifests.size_bytes[np.unique(lineage.all_files()[1])].sum()
    )
    copied_bytes = sum(written.size for written in results)
    return Copied(path, len(runs), source_bytes, copied_bytes, scan.problems() + problems)


def _copy_run(
    run: Run,
    first_row: int,
    pieces: Pieces,
    hparams: Pieces,
    selection: Selection,
    store: Store,
    folders: Folders,
    stop: threading.Event,
) -> _Written:
    chooser = Chooser(run, first_row, pieces, hparams, selection, store)
    time, size, lost = run.logs[0].opened_time, 0, []
    name = f"events.out.tfevents.{int(time) if 0 < time < 1e10 else 0}"
    for suffix, group in _files_of(run, selection.keeps_all).items():
        with open(path := folders.of(run.name) / f"{name}{suffix}", "xb") as target:
            restrict(path, (run.logs[at].file for at in group))
            lost += transfer(list(map(chooser.records, group)), chooser.needs_sorting, target, stop)
            size += target.tell()
    problems = [Problem(run.name, log.file.location, damage) for log, damage in lost]
    return _Written(size, problems, chooser.is_empty())


def _files_of(run: Run, keeps_all: bool) -> dict[str, list[int]]:
    """The places of the logs that go into each new file, by how its name ends."""
    if not keeps_all:
        return {RUN_MARK: list(range(len(run.rows)))}
    # To keep every attempt, a copy needs the files and START markers that tell them apart.
    parts, digits = subfolders_of(run.rows, run.inventory.manifests), len(str(len(run.rows) - 1))
    return {f".{at:0{digits}}{PART_MARK}{part}": [at] for at, part in enumerate(parts)}


def _run_all(
    jobs: Sequence[Callable[[], _Written]], workers: int, stop: threading.Event
) -> list[_Written]:
    """After a failure or Ctrl-C, the jobs under way end with their next batch."""
    pool = ThreadPoolExecutor(workers, thread_name_prefix="tbframe")
    try:
        futures = [pool.submit(job) for job in jobs]
        for future in as_completed(futures):
            future.result()
        return [future.result() for future in futures]
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


def _by_run(pieces: Pieces, lineage: Lineage) -> Iterator[Pieces]:
    bounds = pieces["run"].searchsorted(np.arange(len(lineage) + 1)).tolist()
    return (pieces.take(slice(bounds[at], bounds[at + 1])) for at in range(len(lineage)))


def _check_links(path: Path, runs: list[Run]) -> None:
    """Refuse a destination in a run that the source reaches through a link."""
    real = os.path.realpath(path)
    for storage, folder in {member.place for run in runs for member in run.members}:
        linked = os.path.realpath(folder) if storage is LOCAL else None
        if linked not in (None, os.path.abspath(folder)) and real.startswith(f"{linked}{os.sep}"):
            raise inside_source(path)
