"""``status``, ``diff`` and ``check``, in the shell and on ``Logs``."""

import json
import math
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

import tbframe
from tests.events import NAME, T0, append, curve, scalar, write

LOGS = Path("logs")
HOUR = 3600


def train(name, steps, *, begin=T0, pause=2.0, file=NAME, loss=lambda step: 9 / step, **settings):
    """Log a loss at these steps, ``pause`` seconds apart, and give the file its last time."""
    times = [begin + at * pause for at in range(len(steps))]
    records = [scalar("loss", s, loss(s), t) for s, t in zip(steps, times, strict=True)]
    path = write(LOGS / name, records, name=file)
    os.utime(path, (times[-1], times[-1]))
    if settings:
        (path.parent / "config.json").write_text(json.dumps(settings))
    return path


def status():
    return tbframe.Logs(LOGS).status().set_index("run")


@pytest.fixture
def sweep(cli):
    train("done", range(10, 1001, 10), max_steps=1000)
    train("killed", range(10, 301, 10), max_steps=1000)
    train("nan", range(10, 1001, 10), loss=lambda s: 2 if s < 500 else math.nan, max_steps=1000)
    train("zero", range(10, 1001, 10), loss=lambda s: 2 if s < 500 else 0, max_steps=1000)


def test_those_that_need_attention_come_first(cli, sweep):
    rows = json.loads(cli("status", LOGS, "--json").out)
    assert list(rows[0]) == list(tbframe.Logs(LOGS).status())
    assert [(row["run"], row["status"], row["reason"]) for row in rows] == [
        ("nan", "diverged", "loss ends in NaN"),
        ("zero", "diverged", "loss leaps to exactly 0 and stays"),
        ("killed", "unfinished", "ends at step 300 of the planned 1,000"),
        ("done", "finished", ""),
    ]
    assert cli("status", LOGS, "--runs", "killed").rows[1][:4] == [
        "killed",
        "unfinished",
        "300",
        "1000",
    ]


def test_best_and_export_say_so_too(cli, sweep):
    expected = {"done": "finished", "killed": "unfinished", "nan": "diverged", "zero": "diverged"}
    rows = json.loads(cli("best", LOGS, "loss", "min", "--json").out)
    assert [(row["run"], row["status"]) for row in rows] == list(expected.items())
    cli("export", LOGS, "--final", "-o", "final.csv")
    assert (
        dict(pd.read_csv("final.csv", keep_default_na=False)[["run", "status"]].values) == expected
    )
    done = cli("best", LOGS, "loss", "min", "--by", "max_steps")
    assert done.rows[0][-3:] + done.rows[1][-3:] == ["n", "nonfinite", "unfinished", "1", "2", "1"]
    assert "--unfinished keep" in done.err
    kept = cli("best", LOGS, "loss", "min", "--by", "max_steps", "--unfinished", "keep")
    assert (kept.rows[1][-2:], kept.err) == (["2", "2"], "")


def test_best_sees_a_loss_that_it_does_not_rank_by(cli):
    write(LOGS / "a", curve(range(3), "acc"), scalar("loss", 2, math.nan))
    assert cli("best", LOGS, "acc", "max").rows == [
        ["run", "step", "value", "status"],
        ["a", "2", "2", "diverged"],
    ]


def test_what_preemptions_cost(cli):
    train("a", range(10, 581, 10))
    train("a", range(510, 801, 10), begin=T0 + 1000, file=f"{NAME}.1", loss=lambda s: 8 / s)
    train("a", range(810, 1001, 10), begin=T0 + 2000, file=f"{NAME}.2")
    row = status().loc["a"]
    assert row[["last_step", "restarts", "steps_redone"]].tolist() == [1000, 2, 80]
    # Its 100 points span 198 seconds when nothing interrupts them.
    assert (row["steps_per_second"], row["seconds_lost"]) == (5, 2038 - 198)


def test_running_run_has_an_end_in_sight_and_shows_up_a_dead_one(cli):
    now = time.time()
    train("live", range(10, 501, 10), begin=now - 98, max_steps=1000)
    train("dead", range(10, 201, 10), begin=now - 2000, max_steps=1000)
    table = status()
    assert table["status"].to_dict() == {"dead": "unfinished", "live": "running"}
    assert table["eta"]["live"].timestamp() == pytest.approx(now + 100, abs=1)
    assert table["eta"].isna()["dead"]
    assert cli("check", LOGS, "--runs", "live") == (0, "", "")
    train("live", range(10, 1001, 10), begin=now - 198)
    assert status()["status"]["live"] == "finished"


@pytest.mark.parametrize(
    ("pause", "longest", "silence", "expected"),
    [(1, 1, 100, True), (1, 1, 1000, False), (900, 900, 2000, True), (1, 1500, 2000, True)],
    ids=["unflushed", "stopped", "slow", "evaluating"],
)
def test_running_goes_by_the_runs_own_rhythm(cli, pause, longest, silence, expected):
    last = time.time() - silence
    path = train("a", range(1, 51), begin=last - longest - 49 * pause, pause=pause)
    append(path, scalar("loss", 51, 0.1, last))
    os.utime(path, (last, last))
    assert (status()["status"]["a"] == "running") == expected


@pytest.mark.parametrize("zone", [-8, 5.5])
@pytest.mark.parametrize(("silence", "expected"), [(20, "running"), (2 * HOUR, "finished")])
def test_clock_in_another_time_zone(cli, zone, silence, expected):
    last = time.time() - silence
    path = train("a", range(1, 51), begin=last + zone * HOUR - 98, max_steps=100)
    os.utime(path, (last, last))
    row = status().loc["a"]
    assert row["status"] == expected
    assert expected == "finished" or row["eta"].timestamp() == pytest.approx(last + 100, abs=1)


def test_log_that_was_just_copied_is_not_running(cli):
    os.utime(train("old", range(1, 51)))
    os.utime(train("of today", range(1, 51), begin=time.time() - 3 * HOUR - 500))
    assert set(status()["status"]) == {"finished"}


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_job_script_learns_of_a_crash_at_once(cli):
    with subprocess.Popen(["true"]) as gone:
        pass
    train("done", range(1, 101), max_steps=100)
    for run, process in (("crashed", gone.pid), ("live", os.getpid())):
        file = f"events.out.tfevents.1700000000.{socket.gethostname()}.{process}.0"
        train(run, range(1, 11), begin=time.time() - 18, file=file, max_steps=100)
    assert cli("check", LOGS) == (
        1,
        "crashed: unfinished: ends at step 10 of the planned 100\n",
        "",
    )


def test_follow_prints_again_when_a_run_moves_on(cli, spawn):
    path = train("a", range(1, 11))
    process = spawn("status", LOGS, "-f", "--json", "--interval", 0.05)
    assert json.loads(process.stdout.readline())[0]["last_step"] == 10
    append(path, scalar("loss", 11, 0.1, time.time()))
    row = json.loads(process.stdout.readline())[0]
    assert (row["last_step"], row["status"]) == (11, "running")
    assert len(cli("status", LOGS, "-f", "--timeout", 0.1, "--interval", 0.02).rows) == 2


def test_logs_without_scalars(cli):
    write(LOGS / "empty")
    assert status().loc["empty", ["last_step", "expected_steps", "eta"]].isna().all()
    assert cli("check", LOGS) == (1, "missing: no run has logged a scalar\n", "")


def test_diff_gives_settings_and_where_each_curve_parts(cli):
    append(train("a", range(1, 21), lr=0.1, seed=0), curve(range(9), "same"), curve([3], "only"))
    drift = train("b", range(2, 41, 2), loss=lambda s: 9 / s + (s > 10) * s / 1000, lr=0.2, seed=0)
    append(drift, curve(range(0, 30, 3), "same"))
    logs = tbframe.Logs(LOGS)
    table = logs.diff("a", "b")
    assert list(table) == ["what", "name", "a", "b", "step"]
    assert table[["what", "name", "step"]].to_numpy().tolist() == [
        ["hparam", "lr", pd.NA],
        ["tag", "loss", 12],
        ["tag", "only", pd.NA],
    ]
    assert table.loc[:1, ["a", "b"]].to_numpy().ravel() == pytest.approx([0.1, 0.2, 0.75, 0.762])
    assert logs.diff("a", "b", tolerance=0.015)["step"][1] == 16
    assert json.loads(cli("diff", LOGS, "a", "b", "--json").out)[2]["b"] is None
    assert cli("diff", LOGS, "a", "a") == (0, "No setting or scalar differs.\n", "")
    assert cli("diff", LOGS, "a", "c").status == cli("diff", LOGS, "a", "*").status == 2


def test_diff_of_runs_with_no_step_in_common_and_with_nan(cli):
    train("even", range(2, 21, 2), loss=lambda s: s)
    train("odd", range(1, 21, 2), loss=lambda s: s + (s > 12))
    for name in ("nan", "nan too"):
        train(name, range(1, 21), loss=lambda s: s if s < 8 else math.nan)
    logs = tbframe.Logs(LOGS)
    assert logs.diff("odd", "even")["step"].tolist() == [13]
    assert logs.diff("nan", "even")["step"].tolist() == [8]
    assert logs.diff("nan", "nan too").empty


def test_check_prints_a_line_for_each_finding(cli, sweep):
    done = cli("check", LOGS)
    assert (done.status, [row[0] for row in done.rows]) == (1, ["nan:", "zero:", "killed:"])
    assert len(json.loads(cli("check", LOGS, "--json").out)) == 3
    assert cli("check", LOGS, "--runs", "done", "--json") == (0, "[]\n", "")


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        (
            "new --baseline logs/old --tag loss min",
            1,
            "worse: loss is 1.25 against the baseline's 1,",
        ),
        ("new --baseline logs/old --tag loss min --tolerance 0.25", 0, ""),
        ("new --baseline logs/old --tag loss max", 0, ""),
        ("old --baseline logs/new --tag loss max", 1, "worse by 0.25"),
        ("other --baseline logs/old --tag loss min", 1, "no run has logged loss"),
        ("[no][et]* --baseline logs/new --tag loss min", 1, "other: missing"),
        ("new --baseline logs/other --tag loss min", 2, "In the baseline"),
        ("new --baseline logs/nan --tag loss min", 2, "No finished run of the baseline"),
        ("new --baseline nowhere --tag loss min", 2, "nowhere"),
        ("new --baseline logs/old", 2, "go together"),
        ("new --tag loss min", 2, "go together"),
        ("new --baseline logs/old --tag loss low", 2, "min or max"),
        ("new --baseline logs/old --tag loss min --tolerance nan", 2, "not valid"),
        ("new --runs nothing", 2, "No run matches"),
    ],
)
def test_check_against_a_baseline(cli, words, status, said):
    for name, level in (("old", 1), ("new", 1.25), ("nan", math.nan)):
        train(name, range(1, 4), loss=lambda step, level=level: level + 3 - step)
    write(LOGS / "other", curve(range(1, 4), "acc"))
    done = cli("check", *f"logs/{words}".split())
    assert done.status == status
    assert said in (done.err if status == 2 else done.out)
