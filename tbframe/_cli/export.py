"""``tbframe export``: from the index to a file, a few runs at a time."""

import os
import shutil
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import BinaryIO

import numpy as np
import pandas as pd

from tbframe._analysis.columns import free_name
from tbframe._analysis.reshaping import wide
from tbframe._cli.commands import unopened
from tbframe._cli.formats import FORMATS, Writer
from tbframe._hparams.parts import hparam_columns, with_run_columns
from tbframe._hparams.table import hparams_table
from tbframe._logs import Logs
from tbframe._query.problems import problems_in, report
from tbframe._query.query import Answer, Query, answer
from tbframe._query.rows import surviving
from tbframe._runs.catalog import Catalog
from tbframe._runs.source import is_event_name
from tbframe._storage.files import describe
from tbframe._util.messages import plural, printable, warn

#: Small runs are read together, and large ones written in slices, of about this many rows.
_BATCH_ROWS = 1 << 17
_BATCH_CELLS = 1 << 21
#: Rows that hold an image, a clip or a tensor.
_HEAVY_ROWS = 64


def export(arguments: Namespace) -> None:
    """Write rows to a Parquet, CSV, JSON Lines or Feather file.

    Memory follows the largest run. The file appears whole or not at all.
    """
    query = Query.parse(
        arguments.kind, arguments.runs, arguments.tags, arguments.steps,
        arguments.hparams or arguments.hparam or False, arguments.restarts, arguments.max_points,
    )  # fmt: skip
    if arguments.wide and (query.kind != "scalars" or query.restarts == "keep"):
        raise ValueError(
            "--wide has one number for each run, step and tag, so it goes with neither --kind nor "
            "--restarts keep. Leave one of them out."
        )
    writer_class, rows = _format_of(arguments.output), 0
    with _whole_or_not_at_all(arguments.output) as file:
        logs = unopened(arguments)
        with logs._snapshot.store.session():
            parts = _parts(logs, query, arguments.wide)
            with writer_class(file, next(parts), query.kind, arguments.wide) as writer:
                for part in parts:
                    writer.write(part)
                    rows += len(part)
    print(f"Wrote {plural(rows, 'row')} to {printable(arguments.output)}", file=sys.stderr)


def _parts(logs: Logs, query: Query, is_wide: bool) -> Iterator[pd.DataFrame]:
    """Yield an empty frame, then the rows. All have the same columns, types and categories."""
    snapshot = logs._snapshot

    snapshot.refresh(required=True, narrow=query.runs_to_index)
    names, tags = query.select(snapshot)
    problems = problems_in(logs._runs(names))
    if logs._on_corrupt == "raise":
        report(problems, "raise")
    catalog, restarts = snapshot.use(
        lambda: surviving(
            Catalog.of(logs._runs(names), tags, snapshot.store), query.restarts, query.steps
        )
    )
    shape = _Shape(catalog, is_wide)
    empty, columns = shape(answer(snapshot, query, [], []).frame), None
    if query.hparams:
        columns = hparam_columns(empty, hparams_table(snapshot, names), query.hparams)
    yield with_run_columns(empty, columns)

    def read(batch: list[str]) -> Answer:
        return answer(snapshot, query, logs._runs(batch), tags)

    width = len(empty.columns) + (0 if columns is None else len(columns.columns))
    is_heavy = query.kind in ("images", "audio", "tensors")
    height = _HEAVY_ROWS if is_heavy else max(1, min(_BATCH_ROWS, _BATCH_CELLS // width))
    for batch in _batches(catalog, query.kind):
        frame, failed, _ = snapshot.use(partial(read, batch))
        problems += failed
        if is_wide and len(frame):
            frame = wide(frame)
        for start in range(0, len(frame), height):
            yield with_run_columns(shape(frame.iloc[start : start + height]), columns)
    report(problems, logs._on_corrupt)
    if warning := restarts.warning():
        warn(warning)


class _Shape:
    """Gives a part the categories, or the tag columns, of the whole."""

    def __init__(self, catalog: Catalog, is_wide: bool) -> None:
        filled = catalog.pieces["count"] > 0
        runs, tags = (np.unique(catalog.pieces[name][filled]) for name in ("run", "tag"))
        self._runs = pd.Index([catalog.runs[at].name for at in runs], dtype=str)
        self._tags = pd.Index([catalog.tags[at][1] for at in tags], dtype=str)
        self._is_wide = is_wide

    def __call__(self, part: pd.DataFrame) -> pd.DataFrame:
        if not self._is_wide:
            part = part.assign(tag=part["tag"].cat.set_categories(self._tags))
        else:
            if not len(part):
                part = part[["run", "step"]].set_index(["run", "step"])
            taken = ["run", "step", *self._tags]
            clashes = {name: free_name(name, "tag", taken) for name in ("run", "step")}
            part = part.reindex(columns=self._tags).rename(columns=clashes).copy().reset_index()
        return part.assign(run=part["run"].cat.set_categories(self._runs))


def _batches(catalog: Catalog, kind: str) -> Iterator[list[str]]:
    """Only for scalars does the index tell how much memory a run will take."""
    batch, rows = [], 0
    for run, count in zip(catalog.runs, catalog.rows_per_run().tolist(), strict=True):
        if count:
            batch.append(run.name)
            rows += count
        if batch and (rows >= _BATCH_ROWS or kind != "scalars"):
            yield batch
            batch, rows = [], 0
    if batch:
        yield batch


def _format_of(output: str) -> type[Writer]:
    if "://" in output:
        raise ValueError("-o takes no URL. Write a local file, then upload it.")
    if is_event_name(os.path.basename(os.path.realpath(output))):
        raise ValueError(f"{output!r} would be taken for a log. Use a name without 'tfevents'.")
    if (writer := FORMATS.get(os.path.splitext(output)[1].lower())) is None:
        raise ValueError(f"{output!r} names no known format. End it in {', '.join(FORMATS)}.")
    return writer


@contextmanager
def _whole_or_not_at_all(output: str) -> Iterator[BinaryIO]:
    """Write beside the target, and take its place only once all is on the disk."""
    target = os.path.realpath(os.path.expanduser(output))
    draft = os.path.join(os.path.dirname(target), f".tbframe-{os.urandom(6).hex()}.tmp")
    if os.path.isdir(target):
        raise IsADirectoryError(f"{output!r} is a folder. Name a file.")
    try:
        try:
            file = open(draft, "xb")  # noqa: SIM115 - closed below
        except OSError as error:
            cause = f"{describe(error)}. Name a file in a folder that you can write to."
            raise OSError(f"{output!r} cannot be written: {cause}") from None
        with file:
            with suppress(OSError):
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    finally:
        with suppress(OSError):
            os.unlink(draft)
