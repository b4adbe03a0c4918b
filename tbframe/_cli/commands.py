"""The short commands. ``arguments`` has their help."""

import sys
from argparse import Namespace
from dataclasses import asdict
from typing import cast

import pandas as pd

from tbframe import _cache
from tbframe._cli.tables import Table, print_table
from tbframe._cli.terminal import complain
from tbframe._follow import Follower
from tbframe._query import Options, Query, Snapshot, open_scan, problem_table
from tbframe._sources import EVENT_FILES, Source
from tbframe._util.messages import plural, printable
from tbframe._util.names import match_names


def unopened(arguments: Namespace) -> Snapshot:
    names = "on_corrupt", "checksum", "cache", "workers", "join", "join_by", "exclude"
    options = Options(**{name: getattr(arguments, name) for name in names})
    return Snapshot(Source(arguments.paths, dict(arguments.storage_options)), options)


def query_of(arguments: Namespace) -> Query:
    """The query that a command's filters make up. Each command has some of them."""
    names = "kind", "runs", "tags", "steps", "restarts", "max_points"
    return Query.parse(**{name: getattr(arguments, name) for name in names if name in arguments})


def follower_of(arguments: Namespace, query: Query, snapshot: Snapshot | None = None) -> Follower:
    """Follow logs that may not have begun."""
    snapshot = snapshot or unopened(arguments)
    snapshot.refresh()
    source = cast(Source, snapshot.source)
    if snapshot.inventory.names:  # What matches nothing is waited for, but may be a misspelling.
        with open_scan(snapshot, query) as scan:
            _ = scan.tags
    else:
        if not source.exists():
            source.find(required=EVENT_FILES)
        # No error, as a job may start another logger before TensorBoard's.
        if found := source.other_logs():
            complain("warning", found)
        print(f"Waiting for logs in {printable(source)}", file=sys.stderr)
    return Follower(snapshot, query, arguments.interval, arguments.timeout)


def ls(arguments: Namespace) -> None:
    snapshot, as_json = unopened(arguments), arguments.json
    query = Query.parse(runs=arguments.runs, restarts=arguments.restarts)
    with open_scan(snapshot, query, first=True) as scan:
        scan.report()
        if arguments.files:
            files = scan.files()
            if not as_json:
                files["file"] = [each.rpartition("/")[2] for each in files["file"]]
            print_table(files, as_json=as_json)
            return
        if not arguments.tags:
            runs = scan.runs()
            print_table(runs if as_json else runs.drop(columns="first_time"), as_json=as_json)
            if arguments.runs or as_json:
                return
            print()
        tags = scan.tag_table()
    wanted = match_names(list(tags["tag"].cat.categories), arguments.tags, "tag")
    print_table(tags[tags["tag"].isin(wanted)], as_json=as_json)


def tail(arguments: Namespace) -> None:
    table = Table(as_json=arguments.json)

    def show(rows: pd.DataFrame) -> None:
        rows = rows.sort_values("wall_time", kind="stable")
        table.print(rows[["wall_time", *rows.columns.drop(["wall_time", "value"]), "value"]])

    with follower_of(arguments, query_of(arguments)) as follower:
        show(follower.frame.groupby(["run", "tag"], observed=True).tail(arguments.points))
        for update in follower:
            # Rows that only changed their name, as to `a#1` on a rerun, are not news.
            old, new = (
                pd.MultiIndex.from_frame(rows[["step", "wall_time"]])
                for rows in (update.rewound, update.added)
            )
            is_moved = new.isin(old)
            for run in update.added["run"][is_moved].unique():
                complain("note", f"some earlier values are now in {run!r}")
            if arguments.steps != "last":  # There, every new point takes back the one before.
                lost = update.rewound[~old.isin(new)]
                for run, steps in lost.groupby("run", observed=True)["step"]:
                    taken = f"{plural(len(steps), 'value')} from step {steps.min()} on"
                    complain("note", f"{run!r} restarted or was removed, which takes back {taken}")
            show(update.added[~is_moved])


def verify(arguments: Namespace) -> bool:
    snapshot = unopened(arguments)
    snapshot.refresh(required=True, rescan=True)
    with open_scan(snapshot) as scan:
        runs, problems = scan.lineage, scan.problems()
    damage = sum(problem.damage.is_fault for problem in problems)
    if arguments.json:
        print_table(problem_table(problems), as_json=True)
        return damage > 0
    for problem in problems:
        print(problem)
    files = runs.inventory.manifests.size_bytes.tolist()
    print(
        f"Checked {plural(len(files), 'file')} in {plural(len(runs), 'run')}, "
        f"{plural(sum(files), 'byte')}: {plural(damage, 'problem') if damage else 'no damage'}."
    )
    return damage > 0


def cache_info(arguments: Namespace) -> None:
    info = _cache.cache_info(cache=arguments.cache)
    if arguments.json:
        print_table(pd.DataFrame([asdict(info)]), as_json=True)
        return
    print(f"path    {printable(info.path)}")
    print(f"files   {info.files:,}")
    print(f"size    {plural(info.size_bytes, 'byte')}")
    print(f"limit   {plural(info.limit_bytes, 'byte')}")
    print(f"format  {info.format_version}")


def cache_clear(arguments: Namespace) -> None:
    paths, cache = arguments.paths, arguments.cache
    before = _cache.cache_info(cache=cache)
    options = dict(arguments.storage_options)
    _cache.clear_cache(paths or None, cache=cache, storage_options=options)
    forgotten = before.files - _cache.cache_info(cache=cache).files
    print(f"Removed {plural(forgotten, 'log file')} from the index in {printable(before.path)}")


def demo(arguments: Namespace) -> None:
    from tbframe._demo import run_demo

    run_demo(arguments.folder)
