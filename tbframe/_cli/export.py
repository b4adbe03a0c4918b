"""``tbframe export``: from the index to a file, a few runs at a time."""

import os
import shutil
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import BinaryIO

import pandas as pd

from tbframe._analysis.columns import free_name
from tbframe._analysis.reshaping import wide
from tbframe._cli.commands import unopened
from tbframe._cli.formats import FORMATS, Writer
from tbframe._hparams.table import hparam_columns, with_run_columns
from tbframe._kinds.table import KINDS
from tbframe._query.plan import Plan, open_plan
from tbframe._query.query import Query
from tbframe._runs.source import is_event_name
from tbframe._storage.files import describe
from tbframe._util.messages import plural, printable

#: Small runs are read together, and large ones written in slices, of about this many rows.
_BATCH_ROWS = 1 << 17
_BATCH_CELLS = 1 << 21
#: Rows that hold an image, a clip or a tensor.
_LARGE_ROWS = 64


def export(arguments: Namespace) -> None:
    """Write rows to a Parquet, CSV, JSON Lines or Feather file.

    Memory follows the largest run. The file appears whole or not at all.
    """
    query = Query.parse(
        arguments.kind, arguments.runs, arguments.tags, arguments.steps,
        arguments.hparams or arguments.hparam or False, arguments.restarts, arguments.max_points,
    )  # fmt: skip
    if arguments.wide and (not KINDS[query.kind].is_number or query.restarts == "keep"):
        raise ValueError(
            "--wide has one number for each run, step and tag, so it goes with neither --kind nor "
            "--restarts keep. Leave one of them out."
        )
    writer_class, rows = _format_of(arguments.output), 0
    with (
        _whole_or_not_at_all(arguments.output) as file,
        open_plan(unopened(arguments), query, first=True) as plan,
    ):
        parts = _parts(plan, query, arguments.wide)
        with writer_class(file, next(parts), query.kind, arguments.wide) as writer:
            for part in parts:
                writer.write(part)
                rows += len(part)
    print(f"Wrote {plural(rows, 'row')} to {printable(arguments.output)}", file=sys.stderr)


def _parts(plan: Plan, query: Query, is_wide: bool) -> Iterator[pd.DataFrame]:
    """Yield an empty frame, then the rows. All have the same columns, types and categories."""
    schema = plan.schema()
    shape = partial(_widened, schema) if is_wide else pd.DataFrame
    empty, columns = shape(schema), None
    if query.hparams:
        columns = hparam_columns(empty, plan.hparams(), query.hparams)
    yield (empty := with_run_columns(empty, columns))

    height = max(1, min(_BATCH_ROWS, _BATCH_CELLS // len(empty.columns)))
    height = _LARGE_ROWS if KINDS[query.kind].is_large else height
    for frame in plan.batches(_BATCH_ROWS):
        if is_wide and len(frame):
            frame = wide(frame)
        for start in range(0, len(frame), height):
            yield with_run_columns(shape(frame.iloc[start : start + height]), columns)


def _widened(schema: pd.DataFrame, part: pd.DataFrame) -> pd.DataFrame:
    """Give some rows of a wide frame the tags and the runs of the whole."""
    runs, tags = (schema[name].cat.categories for name in ("run", "tag"))
    if not len(part):
        part = part[["run", "step"]].set_index(["run", "step"])
    clashes = {name: free_name(name, "tag", ["run", "step", *tags]) for name in ("run", "step")}
    part = part.reindex(columns=tags).rename(columns=clashes).copy().reset_index()
    return part.assign(run=part["run"].cat.set_categories(runs))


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
