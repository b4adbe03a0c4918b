"""A row for each event file: what the restart rule made of it, and why."""

from collections import Counter, defaultdict
from collections.abc import Callable

import numpy as np
import pandas as pd

from tbframe._index.manifest import Manifest
from tbframe._index.store import Store
from tbframe._kinds import KINDS
from tbframe._runs.pieces import pieces_of, superseded
from tbframe._runs.restarts import verdict_of
from tbframe._runs.run import Run, series_in
from tbframe._sources import as_text
from tbframe._util.arrays import to_microseconds
from tbframe._util.frames import categorical, frame_of, strings, timestamps
from tbframe._util.messages import plural, some


def file_table(runs: list[Run], store: Store, note: Callable[[Run, str], str]) -> pd.DataFrame:
    """``note`` says why a run's folder of some name was joined or not."""
    tags = [series for series in series_in(runs) if series[0] in KINDS]
    lost = superseded(pieces_of(runs, tags, store))
    dropped: Counter[tuple[int, int]] = Counter()
    causes: dict[tuple[int, int], set[int]] = defaultdict(set)
    for run, file, by, count in zip(
        *(lost[n].tolist() for n in ("run", "file", "by", "count")), strict=True
    ):
        dropped[run, id(lost.files[file])] += count
        causes[run, id(lost.files[file])].add(by)

    rows = []
    for number, run in enumerate(runs):
        verdict = verdict_of(run, store)
        for log, owner, role, reason in zip(
            run.logs, run.owners, verdict.roles, verdict.reasons, strict=True
        ):
            reasons, count = [reason, note(run, owner.folder.name)], dropped[number, id(log)]
            if count:
                by = some(
                    [as_text(run.logs[at].file.name) for at in sorted(causes[number, id(log)])]
                )
                reasons.append(f"it loses {plural(count, 'value')} to {by}")
            rows.append(
                (number, owner.folder.name, log, role, count, "; ".join(filter(None, reasons)))
            )
        for folder, _ in run.members:
            counted = set(map(id, folder.logs))
            copies = [file for file in folder.files if id(file) not in counted]
            reason = "it is a copy of another file, whose rows are read in its place"
            rows += [(number, folder.name, file, "extra", 0, reason) for file in copies]

    numbers, folders, logs, roles, counts, reasons_ = (
        (list(c) for c in zip(*rows, strict=True)) if rows else [[]] * 6
    )
    bounds = list(map(_step_bounds, logs))
    return frame_of(
        {
            "run": categorical([run.name for run in runs], np.array(numbers, np.int64)),
            "folder": strings(folders),
            "file": strings([as_text(log.file.location) for log in logs]),
            "role": strings(roles),
            "first_step": pd.array([low for low, _ in bounds], "Int64"),
            "last_step": pd.array([high for _, high in bounds], "Int64"),
            "first_time": timestamps(to_microseconds(np.array([f.first_time for f in logs]))),
            "last_time": timestamps(to_microseconds(np.array([f.last_time for f in logs]))),
            "dropped": np.array(counts, np.int64),
            "reason": strings(reasons_),
        }
    )


def _step_bounds(log: Manifest) -> tuple[int | None, int | None]:
    """Of its scalars if it has any: a config or a placeholder at step 0 would hide a resume."""
    ranges = [each for each in log.step_ranges() if each.series[0] in KINDS]
    ranges = [each for each in ranges if each.series[0] == "scalars"] or ranges
    return min((r.low for r in ranges), default=None), max((r.high for r in ranges), default=None)
