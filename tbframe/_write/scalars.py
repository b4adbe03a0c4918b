"""Write a frame as event files that TensorBoard opens."""

import os
import re
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from tbframe._analysis import (
    ESTIMATES,
    SCALAR_COLUMNS,
    STATISTICS,
    Floats,
    Integers,
    attempts_of,
    floats,
    group_name,
    is_statistics,
    lay_out,
    need_columns,
    positions,
    seconds,
    statistics_keys,
)
from tbframe._conventions import RUN_MARK
from tbframe._events import EventWriter
from tbframe._util.filenames import LONGEST_NAME_BYTES, UNSAFE_HERE, escaped, local_folder
from tbframe._write.undo import all_or_none, make_folder

# A backslash would change the meaning of a path once the folder is moved to Windows.
_UNSAFE = re.compile(rf"{UNSAFE_HERE.pattern}|\\", UNSAFE_HERE.flags)

#: A run to write: the parts of its path, its rows, and the column of values.
_Run = tuple[list[str], Integers, Floats]


def to_tfevents(frame: pd.DataFrame, folder: str | os.PathLike[str]) -> Path:
    """Write a folder per run below ``folder``, after checking that none holds a log already."""
    root = local_folder("folder", folder)
    of_groups = is_statistics(frame)
    need_columns(frame, ("tag", "step") if of_groups else SCALAR_COLUMNS, "to_tfevents")
    steps = _whole_steps(frame)
    runs = list(_statistics_runs(frame, steps) if of_groups else _scalar_runs(frame, steps))
    targets = _targets(root, [parts for parts, _, _ in runs])

    now = time.time()
    # TensorBoard abandons a file at the first wall time that is not a number.
    times = seconds(frame) if "wall_time" in frame.columns else np.full(len(frame), now)
    times = np.where(np.isfinite(times), times, now)
    tags = frame["tag"].array
    with all_or_none(folder) as made:
        for target, (_, rows, values) in zip(targets, runs, strict=True):
            with np.errstate(over="ignore"):
                rounded = values[rows].astype(np.float32).tolist()
            columns = map(str, tags[rows]), rounded, steps[rows].tolist(), times[rows].tolist()
            make_folder(target, made)
            made.append(path := target / f"events.out.tfevents.{int(now)}{RUN_MARK}")
            with EventWriter(path, wall_time=float(times[rows].min())) as writer:
                for tag, value, step, wall_time in zip(*columns, strict=True):
                    writer.scalar(tag, value, step, wall_time)
    return root


def _whole_steps(frame: pd.DataFrame) -> Integers:
    steps = positions(frame, "step")
    with np.errstate(invalid="ignore"):
        whole = steps.astype(np.int64)
    if len(wrong := steps[whole != steps]):
        raise ValueError(f"Event files hold whole steps, but the column 'step' has {wrong[0]}.")
    return whole


def _scalar_runs(frame: pd.DataFrame, steps: Integers) -> Iterator[_Run]:
    values, attempts = floats(frame, "value"), attempts_of(frame)
    for rows in lay_out(frame, ["run"], steps).groups():
        parts = str(frame["run"].iloc[rows[0]]).split("/")
        if len(distinct := np.unique(attempts[rows])) < 2:
            yield parts, rows, values
        else:  # In one run, TensorBoard would hide all but the last attempt.
            for attempt in distinct:
                yield [*parts, f"attempt_{attempt}"], rows[attempts[rows] == attempt], values


def _statistics_runs(frame: pd.DataFrame, steps: Integers) -> Iterator[_Run]:
    """A run per group and statistic, so that a tag's mean and interval share one chart."""
    keys, _ = statistics_keys(frame, "to_tfevents")
    names = [
        name for name in (*STATISTICS, *ESTIMATES) if name in frame.columns and name not in keys
    ]
    statistics = {name: floats(frame, name) for name in names}
    for rows in lay_out(frame, keys, steps).groups():
        group = [group_name(frame, keys, rows[0])] if keys else []
        for name, values in statistics.items():
            yield [*group, name], rows, values


def _targets(root: Path, runs: list[list[str]]) -> list[Path]:
    targets: dict[Path, str] = {}
    for parts in runs:
        name = "/".join(parts)
        folders = [escaped(part, _UNSAFE) for part in parts]
        if max(len(os.fsencode(folder)) for folder in folders) > LONGEST_NAME_BYTES:
            raise ValueError(
                f"Run {name!r} is too long to name a folder. Nothing was written. Rename it."
            )
        target = root.joinpath(*folders).resolve()
        if not target.is_relative_to(root.resolve()):
            raise ValueError(
                f"Run {name!r} would be written outside {str(root)!r}, through a link to "
                f"{str(target)!r}. Nothing was written. Use a new folder."
            )
        if target in targets:
            raise ValueError(
                f"Runs {targets[target]!r} and {name!r} would share the folder {str(target)!r}. "
                "Nothing was written. Rename one of them."
            )
        # A second file overwrites nothing, but readers would take it for a restart.
        if target.exists() and any("tfevents" in entry for entry in os.listdir(target)):
            raise FileExistsError(
                f"{str(target)!r} already holds event files. Nothing was written. Use a new folder."
            )
        targets[target] = name
    return list(targets)
