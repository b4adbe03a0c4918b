"""``tbframe status``, ``diff`` and ``check``."""

import math
import time
from argparse import Namespace
from collections.abc import Iterator

import pandas as pd

from tbframe import _analysis
from tbframe._analysis import Estimate, Grouping, Measure, Tasks
from tbframe._cli.best import read_for_scoring
from tbframe._cli.commands import follower_of, unopened
from tbframe._cli.drawing import Screen
from tbframe._cli.tables import print_table
from tbframe._cli.terminal import CLEAR
from tbframe._health import by_urgency, difference_table, status_table
from tbframe._query import Query, Snapshot, open_scan
from tbframe._util.messages import duration, printable, warnings_to
from tbframe._util.names import match_quietly, split_number, suggest

#: A run, or "" for the logs as a whole; a word for the finding; and the rest in words.
_Finding = tuple[str, str, str]


def status(arguments: Namespace) -> None:
    if arguments.follow:
        _follow(arguments)
        return
    with open_scan(unopened(arguments), first=True) as scan:
        scan.report()
        _show(_chosen(status_table(scan), arguments.runs), arguments.json)


def _follow(arguments: Namespace) -> None:
    """Print again whenever a run moves on or changes its status."""
    timeout = math.inf if arguments.timeout is None else arguments.timeout
    snapshot, shown, changed = unopened(arguments), None, time.monotonic()
    # It follows no rows, but looks at the files as the other commands do.
    with follower_of(arguments, Query.parse(tags=[]), snapshot) as follower:
        while True:
            with open_scan(snapshot) as scan:
                table = _chosen(status_table(scan), arguments.runs, required=False)
            state = table[["run", "status", "last_step", "last_time"]].astype(str)
            if shown is None or not state.equals(shown):
                if not arguments.json and (Screen.of_stdout().height or shown is not None):
                    print(CLEAR if Screen.of_stdout().height else "\n", end="")
                _show(table, arguments.json)
                shown, changed = state, time.monotonic()
            if (left := changed + timeout - time.monotonic()) <= 0:
                return
            time.sleep(min(arguments.interval, left))
            follower.poll()


def _chosen(table: pd.DataFrame, runs: list[str] | None, *, required: bool = True) -> pd.DataFrame:
    """Runs are judged among all the others, and only then chosen."""
    names = table["run"].tolist()
    chosen, unmatched = match_quietly(names, runs, "run")
    if unmatched and required:
        raise ValueError(f"No run matches {unmatched[0]!r}. {suggest(unmatched[0], names, 'run')}")
    return by_urgency(table[table["run"].isin(chosen)])


def _show(table: pd.DataFrame, as_json: bool) -> None:
    if not as_json:
        rates = table["steps_per_second"].map("{:.3g}".format).astype(float).astype("Float64")
        lost = [duration(seconds) if seconds else "-" for seconds in table["seconds_lost"]]
        table = table.assign(steps_per_second=rates, seconds_lost=lost)
        table = table.rename(columns={"seconds_lost": "time_lost"})
        table = table.drop(columns="eta") if table["eta"].isna().all() else table
    print_table(table, as_json=as_json)


def diff(arguments: Namespace) -> None:
    snapshot = unopened(arguments)
    snapshot.refresh(required=True)
    table = difference_table(snapshot, arguments.a, arguments.b, arguments.tolerance)
    if len(table) or arguments.json:
        print_table(table, as_json=arguments.json)
    else:
        print("No setting or scalar differs.")


def check(arguments: Namespace) -> bool:
    measure = _measure(arguments)
    snapshot = unopened(arguments)
    with open_scan(snapshot, first=True) as scan:
        scan.report()
        table = _chosen(status_table(scan), arguments.runs)
    findings = list(_failures(table))
    if measure:
        findings += _regressions(arguments, snapshot, table, measure)
    if arguments.json:
        print_table(pd.DataFrame(findings, columns=["run", "finding", "reason"]), as_json=True)
    else:
        for run, finding, reason in findings:
            print(printable(f"{run}: {finding}: {reason}" if run else f"{finding}: {reason}"))
    return bool(findings)


def _measure(arguments: Namespace) -> Measure | None:
    if not arguments.baseline and not arguments.tag:
        if arguments.tolerance is not None:
            raise ValueError("--tolerance needs --baseline PATH and --tag TAG min|max.")
        return None
    if not arguments.baseline or not arguments.tag:
        raise ValueError("--baseline PATH and --tag TAG min|max go together. Give both.")
    tag, mode = arguments.tag
    if mode not in ("min", "max"):
        raise ValueError(f"--tag takes a tag, then min or max for its better end, not {mode!r}.")
    if not 0 <= (arguments.tolerance or 0) < math.inf:
        raise ValueError(f"--tolerance {arguments.tolerance} is not valid. Use 0 or more.")
    return Measure(tag, mode, arguments.window)


def _failures(table: pd.DataFrame) -> Iterator[_Finding]:
    has_failed = table["status"].isin(["diverged", "unfinished"])
    well = set(table["run"][~has_failed].tolist())
    for run, status, reason in table.loc[has_failed, ["run", "status", "reason"]].to_numpy():
        # What went wrong with name#1 is over once the folder's latest training is well.
        if split_number(run)[0] not in well:
            yield run, status, reason
    if table["last_step"].isna().all():
        yield "", "missing", "no run has logged a scalar"


def _regressions(
    arguments: Namespace, snapshot: Snapshot, table: pd.DataFrame, measure: Measure
) -> Iterator[_Finding]:
    """Compare the mean of the runs' best values with that of the baseline's runs."""
    tag, tolerance = measure.tag, arguments.tolerance or 0
    baseline = unopened(Namespace(**vars(arguments) | {"paths": [arguments.baseline]}))
    try:
        theirs = _mean_score(read_for_scoring(baseline, Query.parse(), tag), measure)
    except ValueError as error:
        raise ValueError(f"In the baseline: {error}") from error
    if math.isnan(theirs):
        raise ValueError(f"No finished run of the baseline has a finite score of {tag!r}.")

    runs = table["run"].tolist()
    with open_scan(snapshot) as scan:
        has_tag = ("scalars", tag) in scan.lineage.series
    frame = read_for_scoring(snapshot, Query.parse(), tag) if has_tag else None
    if frame is None or not (frame["run"].isin(runs) & (frame["tag"] == tag)).any():
        yield "", "missing", f"no run has logged {tag}"
        return
    frame = frame[frame["run"].isin(runs)]
    scores = _analysis.score(frame, measure, Grouping(tasks=Tasks(False)), Estimate())
    is_sound = (scores["status"] != "diverged") & scores["value"].notna()
    scored = set(scores["run"][is_sound].tolist())
    for run in table["run"][(table["status"] == "finished") & table["last_step"].notna()]:
        if run not in scored and split_number(run)[0] not in scored:
            yield run, "missing", f"it has no finite score of {tag}"
    with warnings_to(lambda _: None):  # The runs that it leaves out are findings already.
        ours = _mean_score(frame, measure)
    loss = ours - theirs if measure.how == "min" else theirs - ours
    if math.isnan(ours):
        yield "", "missing", f"no finished run has a finite score of {tag}"
    elif loss > tolerance:
        reason = (
            f"{tag} is {ours:.6g} against the baseline's {theirs:.6g}, which is worse by "
            f"{loss:.3g}, beyond the tolerance of {tolerance:g}"
        )
        yield "", "worse", reason


def _mean_score(frame: pd.DataFrame, measure: Measure) -> float:
    return float(_analysis.score(frame, measure, Grouping([], Tasks(False)), Estimate())["mean"][0])
