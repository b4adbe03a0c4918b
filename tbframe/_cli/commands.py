"""The commands but ``export``. Their docstrings are their help. True means damage was found."""

import sys
from argparse import Namespace

import pandas as pd

from tbframe import _cache
from tbframe._cli.terminal import Table, complain
from tbframe._demo import run_demo
from tbframe._logs import Logs
from tbframe._query.overview import run_table, tag_table
from tbframe._query.problems import problems_in, report
from tbframe._runs.snapshot import EVENT_FILES
from tbframe._util.messages import plural, printable
from tbframe._util.names import match_names


def unopened(arguments: Namespace) -> Logs:
    return Logs._unopened(
        arguments.paths,
        on_corrupt=arguments.on_corrupt,
        checksum=arguments.checksum,
        cache=arguments.cache,
        workers=arguments.workers,
        storage_options=dict(arguments.storage_options),
    )


def ls(arguments: Namespace) -> None:
    """List runs and tags."""
    logs = unopened(arguments)
    snapshot = logs._snapshot
    snapshot.refresh(required=True)
    names = match_names(list(snapshot.runs), arguments.runs, "run")
    report(problems_in(logs._runs(names)), arguments.on_corrupt)
    if not arguments.tags:
        runs = snapshot.use(lambda: run_table(logs._runs(names), snapshot.store))
        Table().print(runs.drop(columns="first_time"))
        if arguments.runs:
            return
        print()
    tags = snapshot.use(lambda: tag_table(logs._runs(names), snapshot.store, False))
    wanted = match_names(list(tags["tag"].cat.categories), arguments.tags, "tag")
    Table().print(tags[tags["tag"].isin(wanted)])


def tail(arguments: Namespace) -> None:
    """Print values as they are logged, until Ctrl-C."""
    logs = unopened(arguments).refresh()
    source = logs._snapshot.source
    if not logs._runs():
        if not source.exists():
            source.find(required=EVENT_FILES)
        print(f"Waiting for logs in {printable(source)}", file=sys.stderr)
    filters = {n: getattr(arguments, n) for n in ("kind", "runs", "tags", "steps", "restarts")}
    table = Table()

    def show(rows: pd.DataFrame) -> None:
        rows = rows.sort_values("wall_time", kind="stable")
        table.print(rows[["wall_time", *rows.columns.drop(["wall_time", "value"]), "value"]])

    with logs.follow(arguments.interval, arguments.timeout, **filters) as follower:
        first = follower.frame.groupby(["run", "tag"], observed=True).tail(arguments.points)
        if logs._runs():  # What matches nothing is waited for, but may be a misspelling.
            follower._query.select(logs._snapshot)
        show(first)
        for update in follower:
            if arguments.steps != "last":  # There, every new point takes back the one before.
                for run, steps in update.rewound.groupby("run", observed=True)["step"]:
                    taken = f"{plural(len(steps), 'value')} from step {steps.min()} on"
                    complain("note", f"{run!r} restarted or was removed, which takes back {taken}")
            show(update.added)


def verify(arguments: Namespace) -> bool:
    """Read and check every byte again; exit with 1 if there is damage.

    The index is mended. A half-written last record is listed, but is not damage.
    """
    logs = unopened(arguments)
    logs._snapshot.refresh(required=True, rescan=True)
    runs = logs._runs()
    problems = problems_in(runs)
    for problem in problems:
        print(problem)
    damage = sum(problem.damage.is_fault for problem in problems)
    files = [manifest.stamp.size for run in runs for manifest in run.files]
    print(
        f"Checked {plural(len(files), 'file')} in {plural(len(runs), 'run')}, "
        f"{plural(sum(files), 'byte')}: {plural(damage, 'problem') if damage else 'no damage'}."
    )
    return damage > 0


def cache_info(arguments: Namespace) -> None:
    """Say where the index is and how large."""
    info = _cache.cache_info(cache=arguments.cache)
    print(f"path    {printable(info.path)}")
    print(f"files   {info.files:,}")
    print(f"size    {plural(info.size_bytes, 'byte')}")
    print(f"limit   {plural(info.limit_bytes, 'byte')}")
    print(f"format  {info.format_version}")


def cache_clear(arguments: Namespace) -> None:
    """Empty the index, or forget some logs. Only tbframe's own files are removed."""
    paths, cache = arguments.paths, arguments.cache
    before = _cache.cache_info(cache=cache)
    options = dict(arguments.storage_options)
    _cache.clear_cache(paths or None, cache=cache, storage_options=options)
    forgotten = before.files - _cache.cache_info(cache=cache).files
    print(f"Removed {plural(forgotten, 'log file')} from the index in {printable(before.path)}")


def demo(arguments: Namespace) -> None:
    """Write a small sweep, and time opening it cold, warm and after an append."""
    run_demo(arguments.folder)
