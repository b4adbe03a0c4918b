from pathlib import Path

import pytest

from tests.events import curve, write


@pytest.fixture
def runs(cli):
    for lr, seed, plus in [(0.1, 0, 3), (0.1, 1, 5), (0.2, 0, 1), (0.2, 1, 2)]:
        write(Path(f"logs/net=a,lr={lr},seed={seed}"), curve(range(3), plus=plus), curve([1], "x"))


def test_runs_are_ranked_with_the_hyperparameters_that_differ(cli, runs):
    assert cli("best", "logs", "loss", "max", "-n", 2).rows == [
        ["run", "step", "value", "lr", "seed"],
        ["net=a,lr=0.1,seed=1", "2", "7", "0.1", "1"],
        ["net=a,lr=0.1,seed=0", "2", "5", "0.1", "0"],
    ]


def test_groups_are_ranked_by_their_mean(cli, runs):
    header, *rows = cli("best", "logs", "loss", "min", "--by", "lr").rows
    table = [dict(zip(header, row, strict=True)) for row in rows]
    assert [(row["lr"], row["mean"], row["n"]) for row in table] == [
        ("0.2", "1.5", "2"),
        ("0.1", "4", "2"),
    ]


@pytest.mark.parametrize(
    ("arguments", "hint"), [("los min", "'loss'"), ("loss min --by sed", "'seed'")]
)
def test_a_misspelled_name_gets_one_error_with_a_hint(cli, runs, arguments, hint):
    done = cli("best", "logs", *arguments.split())
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert f"Did you mean {hint}?" in done.err
