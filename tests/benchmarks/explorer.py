"""The explorer on the ``scalars`` workload, warm: the kernel's time until the page is sent all."""

import sys
from functools import partial
from pathlib import Path

import tbframe
from tests.benchmarks import workloads
from tests.benchmarks.measure import duration, print_table
from tests.benchmarks.peers import best_seconds

_ALLOWANCE_SECONDS = 0.5
_REPEATS = 3


def changing(widget, trait, values) -> float:
    """The time of a change to ``values[1]``, always made from ``values[0]``."""
    times = []
    for _ in range(_REPEATS):
        setattr(widget, trait, values[0])
        times.append(best_seconds(partial(setattr, widget, trait, values[1]), 1))
    return min(times)


def run(work: Path) -> None:
    folder = workloads.ensure("scalars", work)
    tbframe.read_tfevents(folder)
    whole = best_seconds(lambda: tbframe.read_tfevents(folder))

    imported = "ipywidgets" in sys.modules
    first = best_seconds(lambda: tbframe.explore(folder).close(), 1)
    cases = {"Build": best_seconds(lambda: tbframe.explore(folder).close())}
    view = tbframe.explore(folder)
    some_runs, some_tags = view.runs.value, view.tags.value
    cases["Smooth 20 runs, 4 tags"] = changing(view, "smoothing", (0, 0.9))
    cases["Select all 100 runs, smoothed"] = changing(view.runs, "value", (some_runs, None))
    cases["Then all 10 tags, smoothed"] = changing(view.tags, "value", (some_tags, None))
    cases["Smooth all 10M points"] = changing(view, "smoothing", (0.8, 0.9))
    view.close()

    limit = whole + _ALLOWANCE_SECONDS
    print_table(
        ["Explorer on `scalars`", "tbframe", "Warm read of all + 0.5 s", "Ratio", "Target"],
        [
            [name, duration(seconds), duration(limit), f"{limit / seconds:.1f}x", "1x"]
            for name, seconds in cases.items()
        ],
    )
    if not imported:
        print(f"The first build in a process, with its imports, took {duration(first)}.")
