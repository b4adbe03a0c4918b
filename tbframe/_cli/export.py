"""``tbframe export``: from the index to a file, a few runs at a time."""

import os
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from functools import partial

import pandas as pd

from tbframe._analysis import final_points, free_name, wide
from tbframe._cli.commands import query_of, unopened
from tbframe._cli.formats import FORMATS, Writer
from tbframe._cli.output import local_file, whole_or_not_at_all
from tbframe._health import status_table
from tbframe._hparams import Wanted, hparam_columns, with_run_columns
from tbframe._kinds import KINDS
from tbframe._query import Query, Scan, open_scan
from tbframe._util.messages import plural, printable
from tbframe._write import save

#: A wide table is written in slices of about this many cells.
_WIDE_CELLS = 1 << 19


def export(arguments: Namespace) -> None:
    query = replace(query_of(arguments), hparams=arguments.hparam or bool(_wanted(arguments)))
    output, is_final = arguments.output, arguments.final
    is_wide = arguments.wide or is_final
    if is_wide and (not KINDS[query.kind].is_number or query.restarts == "keep"):
        raise ValueError(
            f"{'--final' if is_final else '--wide'} has one number for each run, step and tag, so "
            "it goes with neither --kind nor --restarts keep. Leave one of them out."
        )
    if _is_for_folder(output, query):
        _export_files(arguments, query)
        return
    if arguments.gif:
        raise ValueError("--gif writes a file for each series. Give --kind images and -o FOLDER/.")
    writer_class, rows = FORMATS[".csv"] if output == "-" else _format_of(output), 0
    with (
        nullcontext(sys.stdout.buffer) if output == "-" else whole_or_not_at_all(output) as file,
        open_scan(unopened(arguments), query, first=True) as scan,
    ):
        parts = _parts(scan, query, _wanted(arguments), is_wide, is_final)
        with writer_class(file, next(parts), query.kind, is_wide) as writer:
            for part in parts:
                writer.write(part)
                rows += len(part)
    if output != "-":
        print(f"Wrote {plural(rows, 'row')} to {printable(output)}", file=sys.stderr)


def _wanted(arguments: Namespace) -> list[Wanted]:
    """The choices of hyperparameters, which add up."""
    wanted: list[Wanted] = ["varying" if arguments.varying else arguments.hparams, arguments.hparam]
    return [each for each in wanted if each]


def _is_for_folder(output: str, query: Query) -> bool:
    has_files = KINDS[query.kind].is_media or query.kind == "text"
    is_folder = os.path.isdir(os.path.expanduser(output)) or not os.path.splitext(output)[1]
    return has_files and output not in ("-", "") and is_folder


def _export_files(arguments: Namespace, query: Query) -> None:
    if arguments.gif and query.kind != "images":
        raise ValueError("--gif needs --kind images.")
    with open_scan(unopened(arguments), replace(query, hparams=False), first=True) as scan:
        frame = scan.frame()
    count = save(frame, arguments.output, gif=arguments.gif)["path"].nunique()
    print(f"Wrote {plural(count, 'file')} to {printable(arguments.output)}", file=sys.stderr)


def _parts(
    scan: Scan, query: Query, wanted: list[Wanted], is_wide: bool, is_final: bool
) -> Iterator[pd.DataFrame]:
    """Yield an empty frame, then the rows. All have the same columns, types and categories."""
    schema = scan.schema()
    shape = partial(_widened, schema) if is_wide else pd.DataFrame
    empty, columns = shape(schema), None
    if wanted:
        table = scan.hparams()
        columns = pd.concat([hparam_columns(empty, table, each) for each in wanted], axis=1)
        columns = columns.loc[:, ~columns.columns.duplicated(keep="last")]
    if is_final:
        statuses = status_table(scan).set_index("run")[["status"]]
        taken = list(with_run_columns(empty, columns))
        statuses.columns = [free_name("status", "run", taken)]
        columns = statuses if columns is None else columns.join(statuses)
    yield (empty := with_run_columns(empty, columns))

    if not is_wide:
        yield from (with_run_columns(each, columns) for each in scan.batches(len(empty.columns)))
        return
    height = max(1, _WIDE_CELLS // len(empty.columns))
    for frame in scan.whole_runs():
        if len(frame):
            frame = _final(frame) if is_final else wide(frame)
        for start in range(0, len(frame), height):
            yield with_run_columns(shape(frame.iloc[start : start + height]), columns)


def _final(frame: pd.DataFrame) -> pd.DataFrame:
    """A wide row for each run, with each tag's final value at the run's highest step."""
    frame = final_points(frame)
    frame = frame.assign(step=frame.groupby("run", observed=True)["step"].transform("max"))
    return wide(frame).groupby(level=["run", "step"], observed=True, sort=False).first()


def _widened(schema: pd.DataFrame, part: pd.DataFrame) -> pd.DataFrame:
    """Give some rows of a wide frame the tags and the runs of the whole."""
    runs, tags = (schema[name].cat.categories for name in ("run", "tag"))
    if not len(part):
        part = part[["run", "step"]].set_index(["run", "step"])
    clashes = {name: free_name(name, "tag", ["run", "step", *tags]) for name in ("run", "step")}
    part = part.reindex(columns=tags).rename(columns=clashes).copy().reset_index()
    return part.assign(run=part["run"].cat.set_categories(runs))


def _format_of(output: str) -> type[Writer]:
    if (writer := FORMATS.get(os.path.splitext(local_file(output))[1].lower())) is None:
        raise ValueError(
            f"{output!r} names no known format. End it in {', '.join(FORMATS)}. For a folder, "
            "give --kind images, audio or text, and end the name in a slash."
        )
    return writer
