"""Tables of what the logs hold, made from segment headers."""

import numpy as np
import pandas as pd

from tbframe._index.store import Store
from tbframe._kinds.table import KINDS
from tbframe._query.rows import surviving
from tbframe._runs.catalog import Catalog, series_in
from tbframe._runs.snapshot import Run
from tbframe._util.arrays import Array, Columns, group_starts, to_microseconds
from tbframe._util.frames import categorical, frame_of, strings, timestamps
from tbframe._util.names import natural_key


def run_table(runs: list[Run], store: Store) -> pd.DataFrame:
    catalog = _surviving(runs, store)
    totals = _totals(_totals(catalog.pieces, "run", "tag"), "run")

    def spread(name: str) -> Array:
        column = np.zeros(len(runs), np.int64)
        column[totals["run"]] = totals[name]
        return column

    def times(reduce: np.ufunc, name: str) -> object:
        seconds = [reduce.reduce([getattr(log, name) for log in run.logs]) for run in runs]
        return timestamps(to_microseconds(np.array(seconds, np.float64)))

    damage = [[each for file in run.files for each in file.damage] for run in runs]
    is_empty = spread("count") == 0
    return frame_of(
        {
            "run": categorical([run.name for run in runs], np.arange(len(runs))),
            "tags": spread("members"),
            "count": spread("count"),
            "first_step": pd.arrays.IntegerArray(spread("min_step"), is_empty.copy()),
            "last_step": pd.arrays.IntegerArray(spread("max_step"), is_empty.copy()),
            "first_time": times(np.fmin, "first_time"),
            "last_time": times(np.fmax, "last_time"),
            "files": np.array([len(run.files) for run in runs], np.int64),
            "size_bytes": np.array(
                [sum(f.stamp.size for f in run.files) for run in runs], np.int64
            ),
            "problems": np.array(
                [sum(each.is_fault for each in found) for found in damage], np.int64
            ),
        }
    )


def tag_table(runs: list[Run], store: Store, by_run: bool) -> pd.DataFrame:
    catalog = _surviving(runs, store)
    totals = _totals(catalog.pieces, "run", "tag")
    if not by_run:
        totals = _totals(totals, "tag")
    series = [catalog.tags[number] for number in totals["tag"].tolist()]
    names = {tag: place for place, tag in enumerate(dict.fromkeys(t for _, t in catalog.tags))}
    columns = {
        "tag": categorical(list(names), np.array([names[tag] for _, tag in series], np.int64)),
        "kind": strings([kind for kind, _ in series]),
        "count": totals["count"],
        "first_step": totals["min_step"],
        "last_step": totals["max_step"],
    }
    if by_run:
        return frame_of({"run": categorical([run.name for run in runs], totals["run"]), **columns})
    return frame_of({**columns, "runs": totals["members"]})


def _surviving(runs: list[Run], store: Store) -> Catalog:
    series = [each for each in series_in(runs) if each[0] in KINDS]
    series.sort(key=lambda each: (natural_key(each[1]), list(KINDS).index(each[0])))
    return surviving(Catalog.of(runs, series, store), "drop", None)[0]


def _totals(table: Columns, *keys: str) -> Columns:
    """Group by keys: the count, the range of steps, and how many ``members`` each group had."""
    order = np.lexsort([table[key] for key in reversed(keys)])
    starts = group_starts(*(table[key][order] for key in keys))
    totals = {key: table[key][order[starts]] for key in keys}
    for name, reduce in (("count", np.add), ("min_step", np.minimum), ("max_step", np.maximum)):
        totals[name] = reduce.reduceat(table[name][order], starts)
    return totals | {"members": np.diff(starts, append=len(order))}
