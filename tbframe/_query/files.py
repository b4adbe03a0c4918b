"""The lineage as a table for people: a row for each event file in each run."""

import numpy as np
import pandas as pd

from tbframe._index import Manifests, Pieces, Store
from tbframe._kinds import KINDS
from tbframe._lineage import Fate, Lineage, pieces_of
from tbframe._sources import as_text
from tbframe._util.arrays import HIGHEST, LOWEST, Array, to_microseconds
from tbframe._util.frames import categorical, frame_of, objects, strings, timestamps
from tbframe._util.messages import plural, some

_COPY = "it is a copy of another file, whose rows are read in its place"


def file_table(lineage: Lineage, store: Store) -> pd.DataFrame:
    pieces = pieces_of(lineage, [each for each in lineage.series if each[0] in KINDS], store)
    lost = pieces.take(pieces["fate"] != Fate.KEPT)
    dropped = np.bincount(lost["file"], lost["count"], len(lineage.run)).astype(np.int64)
    reasons = lineage.reason.copy()
    for row in dropped.nonzero()[0].tolist():
        by = some(sorted({as_text(edit.by) for edit in lineage.edits[row] if edit.by}))
        reasons[row] += f"; it loses {plural(int(dropped[row]), 'value')} to {by}"

    copies, beside = lineage.copies
    order = np.append(lineage.run, lineage.run[beside]).argsort(kind="stable")

    def with_copies(column: Array, filler: object) -> Array:
        return np.asarray(np.append(column, objects([filler]).repeat(len(copies)))[order])

    runs, files = lineage.all_files()
    inventory = lineage.inventory
    logs = inventory.manifests.take(files)
    first_step, last_step = _step_bounds(logs, store)
    return frame_of(
        {
            "run": categorical(lineage.names, runs),
            "folder": strings([inventory.names[at] for at in inventory.folder[files].tolist()]),
            "file": strings([as_text(log.file.location) for log in logs]),
            "role": strings(
                with_copies(
                    np.where(lineage.role == "evaluation", "extra", lineage.role), "extra"
                ).tolist()
            ),
            "first_step": first_step,
            "last_step": last_step,
            "first_time": timestamps(to_microseconds(logs.first_time)),
            "last_time": timestamps(to_microseconds(logs.last_time)),
            "dropped": with_copies(dropped, 0).astype(np.int64),
            "reason": strings(with_copies(reasons, _COPY).tolist()),
        }
    )


def _step_bounds(logs: Manifests, store: Store) -> tuple[object, object]:
    """Of a file's scalars if it has any: a config at step 0 would hide a resume."""
    series = list({each for listed in logs.series[0] for each in listed if each[0] in KINDS})
    pieces = Pieces.of(logs, series, store)
    is_scalar = np.array([kind == "scalars" for kind, _ in series], bool)[pieces["written"]]
    has_scalars = np.bincount(pieces["file"][is_scalar], minlength=len(logs)) > 0
    pieces = pieces.take(is_scalar | ~has_scalars[pieces["file"]])
    low, high = np.full(len(logs), HIGHEST), np.full(len(logs), LOWEST)
    np.minimum.at(low, pieces["file"], pieces["min_step"])
    np.maximum.at(high, pieces["file"], pieces["max_step"])
    return pd.arrays.IntegerArray(low, low > high), pd.arrays.IntegerArray(high, low > high)
