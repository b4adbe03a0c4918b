"""The explorer on the ``scalars`` workload, warm: the kernel's time, and the browser's."""

import statistics
import sys
from contextlib import closing
from functools import partial
from pathlib import Path

import pandas as pd

import tbframe
from tests.benchmarks import workloads
from tests.benchmarks.measure import duration, print_table
from tests.benchmarks.peers import best_seconds
from tests.notebook.browser import Screen, chromium, find_chromium

_ALLOWANCE_SECONDS = 0.5
_REPEATS = 3

# Each waits for the frame after the one that shows its work.
_UNTIL_DRAWN = """async () => {
    const frame = () => new Promise(requestAnimationFrame);
    const plots = () => [...document.querySelectorAll(".tbframe-plot")];
    while (plots().filter(plot => plot.drawn().lines.length === 100).length < 12) await frame();
    await frame();
    return performance.now() / 1000;
}"""
_HIGHLIGHT_EACH = """async () => {
    const frame = () => new Promise(requestAnimationFrame);
    const times = [];
    await frame();
    for (const row of document.querySelectorAll(".tbframe-runs .tbframe-row")) {
        const start = performance.now();
        row.dispatchEvent(new PointerEvent("pointermove", { bubbles: true }));
        await frame();
        times.push((performance.now() - start) / 1000);
    }
    return times;
}"""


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
    in_browser(folder, work)


def in_browser(folder: Path, work: Path) -> None:
    """On a report, which has the notebook's front end and needs no server."""
    with closing(tbframe.explore(folder)) as view:
        print(f"The report of the default view takes {len(view.to_html()) / 1e6:.1f} MB.\n")
    if find_chromium() is None:
        print("Skipped the browser: install chromium.")
        return
    frame = tbframe.read_tfevents(folder)
    first_tags = frame["tag"].cat.categories[:2]
    copies = frame.tb.select(tags=list(first_tags)).tb.rename(tags=lambda tag: f"{tag} again")
    with closing(pd.concat([frame, copies]).tb.explore(runs="*", tags="*")) as view:
        page = Path(view.to_html(work / "explorer.html"))
    with chromium() as browser:
        screen = Screen(browser, viewport={"width": 1920, "height": 1080})
        screen.page.goto(page.resolve().as_uri(), wait_until="commit")
        drawn = screen.page.evaluate(_UNTIL_DRAWN)
        highlight = statistics.median(screen.page.evaluate(_HIGHLIGHT_EACH))
    cases = [("Open and draw", drawn, 2.0), ("Highlight a run in all, median", highlight, 0.05)]
    print_table(
        ["12 charts of 100 lines, in Chromium", "tbframe", "Limit", "Ratio", "Target"],
        [[name, duration(t), duration(most), f"{most / t:.1f}x", "1x"] for name, t, most in cases],
    )
