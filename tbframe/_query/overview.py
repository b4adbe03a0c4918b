"""Tables of what the logs hold, made without loading its rows."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from tbframe._events import Series
from tbframe._index import Pieces, Store
from tbframe._kinds import KINDS, Entry
from tbframe._lineage import Fork, Lineage, kept, pieces_of
from tbframe._util.arrays import Array, Columns, group_starts, to_microseconds
from tbframe._util.frames import categorical, frame_of, strings, timestamps
from tbframe._util.names import natural_key


def run_table(runs: Lineage, forks: list[Fork | None], store: Store) -> pd.DataFrame:
    totals = _totals(_series_totals(runs, store)[0], "run")

    def spread(name: str) -> Array:
        column = np.zeros(len(runs), np.int64)
        column[totals["run"]] = totals[name]
        return column

    def times(reduce: np.ufunc, name: str) -> object:
        seconds = reduce.reduceat(getattr(runs.logs, name), runs.starts[:-1])
        return timestamps(to_microseconds(seconds))

    def added(owners: Array, amounts: Array | None = None) -> Array:
        return np.bincount(owners, amounts, len(runs)).astype(np.int64)

    owners, files = runs.all_files()
    logs = runs.inventory.manifests.take(files)
    damaged = np.flatnonzero(logs.is_damaged)
    faults = [sum(each.is_fault for each in logs[at].damage) for at in damaged.tolist()]
    is_empty = spread("count") == 0
    return frame_of(
        {
            "run": categorical(runs.names, np.arange(len(runs))),
            "tags": spread("members"),
            "count": spread("count"),
            "first_step": pd.arrays.IntegerArray(spread("min_step"), is_empty.copy()),
            "last_step": pd.arrays.IntegerArray(spread("max_step"), is_empty.copy()),
            "first_time": times(np.fmin, "first_time"),
            "last_time": times(np.fmax, "last_time"),
            "files": added(owners),
            "size_bytes": added(owners, logs.size_bytes),
            "problems": added(owners[damaged], np.array(faults, np.int64)),
            "parent": pd.Series(strings([fork.parent if fork else "" for fork in forks])).mask(
                np.array([fork is None for fork in forks], bool)
            ),
            "fork_step": pd.array([fork.step if fork else None for fork in forks], "Int64"),
        }
    )


def tag_table(
    runs: Lineage,
    store: Store,
    by_run: bool = False,
    embeddings: Mapping[str, list[Entry]] | None = None,
) -> pd.DataFrame:
    """``embeddings``, by run, are listed with the runs' own series."""
    totals, tags = _series_totals(runs, store)
    run_names = runs.names
    if embeddings:
        totals, tags, run_names = _with_embeddings(totals, tags, run_names, embeddings)
    if not by_run:
        totals = _totals(totals, "tag")
    series = [tags[number] for number in totals["tag"].tolist()]
    names = {tag: place for place, tag in enumerate(dict.fromkeys(t for _, t in tags))}
    columns = {
        "tag": categorical(list(names), np.array([names[tag] for _, tag in series], np.int64)),
        "kind": strings([kind for kind, _ in series]),
        "count": totals["count"],
        "first_step": totals["min_step"],
        "last_step": totals["max_step"],
    }
    if by_run:
        return frame_of({"run": categorical(run_names, totals["run"]), **columns})
    return frame_of({**columns, "runs": totals["members"]})


def _series_totals(runs: Lineage, store: Store) -> tuple[Columns, list[Series]]:
    series = [each for each in runs.series if each[0] in KINDS]
    series.sort(key=_tag_order)
    return _totals(kept(pieces_of(runs, series, store)), "run", "tag"), series


def _with_embeddings(
    totals: Columns, tags: list[Series], runs: list[str], embeddings: Mapping[str, list[Entry]]
) -> tuple[Columns, list[Series], list[str]]:
    points = [
        (run, ("embeddings", e.tag), e.step) for run, each in embeddings.items() for e in each
    ]
    all_runs = sorted({*runs, *embeddings}, key=natural_key)
    all_tags = sorted({*tags, *(series for _, series, _ in points)}, key=_tag_order)
    run_at = {run: at for at, run in enumerate(all_runs)}
    tag_at = {series: at for at, series in enumerate(all_tags)}
    totals["run"] = np.array([run_at[run] for run in runs], np.int64)[totals["run"]]
    totals["tag"] = np.array([tag_at[series] for series in tags], np.int64)[totals["tag"]]
    rows = [(run_at[run], tag_at[series], 1, step, step) for run, series, step in points]
    names = "run", "tag", "count", "min_step", "max_step"
    added = zip(names, np.array(rows, np.int64).reshape(-1, len(names)).T, strict=True)
    table = {name: np.append(totals[name], column) for name, column in added}
    return _totals(table, "run", "tag"), all_tags, all_runs


def _tag_order(series: Series) -> tuple[object, int]:
    return natural_key(series[1]), list[str](KINDS).index(series[0])


def _totals(table: Columns | Pieces, *keys: str) -> Columns:
    """Group by keys: the count, the range of steps, and how many ``members`` each group had."""
    order = np.lexsort([table[key] for key in reversed(keys)])
    starts = group_starts(*(table[key][order] for key in keys))
    totals = {key: table[key][order[starts]] for key in keys}
    for name, reduce in (("count", np.add), ("min_step", np.minimum), ("max_step", np.maximum)):
        totals[name] = reduce.reduceat(table[name][order], starts)
    return totals | {"members": np.diff(starts, append=len(order))}
