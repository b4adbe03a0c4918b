"""Joining and splitting in every command, on the frameworks' own logs."""

import csv
import io
from pathlib import Path

import pytest

import tbframe
from tests.events import T0, curve, write

FRAMEWORKS = Path(__file__).parents[1] / "data" / "frameworks"
LIGHTNING, KERAS = FRAMEWORKS / "lightning-hydra", FRAMEWORKS / "keras"


def table(done):
    return list(csv.DictReader(io.StringIO(done.out)))


@pytest.mark.parametrize(
    ("words", "runs"),
    [
        ([KERAS], 3),
        ([KERAS, "--no-join"], 9),
        ([KERAS, "--exclude", "run-0"], 2),
        ([KERAS, "--join-by", "units"], 3),
        (["--join", KERAS], 3),
        ([KERAS, "--join"], 3),
        (["--join", "subfolders", KERAS], 3),
        ([KERAS, "--join=resumes"], 9),
    ],
)
def test_join_is_bare_or_has_a_value(cli, words, runs):
    assert len(cli("ls", *words, "--runs").rows) == 1 + runs


def test_best_counts_a_resumed_training_once(cli):
    done = cli("best", LIGHTNING, "val_loss", "min", "--by", "lr")
    first = dict(zip(*done.rows[:2], strict=True))
    assert (first["lr"], first["n"], round(float(first["mean"]), 4)) == ("0.01", "2", 0.3735)


@pytest.mark.parametrize("words", ["best val_loss min", "plot --tags val_loss"])
def test_averaging_the_parts_of_one_training_gets_one_warning(cli, words):
    command, *rest = words.split()
    said = cli(command, LIGHTNING, *rest, "--by", "lr", "--join", "subfolders").err
    assert said.count("beginning later than the others") == 1


def test_advice_is_in_the_shells_terms(cli):
    said = cli("export", KERAS, "-o", "-", "--runs", "run-0", "--no-join").err
    assert "--runs 'run-0/*'" in said


def test_final_gives_each_training_a_row_with_the_hyperparameters_that_vary(cli):
    rows = table(cli("export", LIGHTNING, "-o", "-", "--final", "--varying"))
    assert sorted((row["lr"], row["seed"]) for row in rows) == [
        ("0.001", "0"),
        ("0.001", "1"),
        ("0.01", "0"),
        ("0.01", "1"),
    ]
    assert all(row["test_acc"] and row["val_loss"] and row["train_loss_step"] for row in rows)
    everything = table(cli("export", LIGHTNING, "-o", "-", "--final", "--hparams"))
    assert set(rows[0]) < set(everything[0])


def test_the_other_commands_join_too(cli):
    tag = "--tags", "validation/epoch_loss"
    assert len(cli("tail", KERAS, *tag, "--timeout", 0).rows) == 1 + 3
    assert "** run-0  oo run-1  ++ run-2" in cli("plot", KERAS, *tag).out
    assert " in 3 runs" in cli("verify", KERAS).out
    assert cli("copy", KERAS, "joined").status == 0
    assert len(tbframe.read_tfevents("joined", tags=tag[1], steps="last")) == 3


@pytest.fixture
def rerun(cli):
    write(Path("logs/a"), curve(range(5)), name="first.tfevents")
    write(Path("logs/a"), curve(range(3), plus=9, time=T0 + 99), name="second.tfevents")


def test_split_makes_a_run_of_each_training(cli, rerun):
    split = "--restarts", "split"
    assert [row[0] for row in cli("ls", "logs", *split, "--runs").rows] == ["run", "a#1", "a#2"]
    assert [row[0] for row in cli("best", "logs", "loss", "max", *split).rows[1:]] == ["a#2", "a#1"]
    rows = table(cli("export", "logs", "-o", "-", "--final", *split))
    assert [(row["run"], row["loss"]) for row in rows] == [("a#1", "4"), ("a#2", "11")]


def test_ls_files_says_what_became_of_each_file(cli, rerun):
    header, *rows = cli("ls", "logs", "--files").rows
    assert header == list(tbframe.Logs("logs").files().columns)
    assert [row[:4] for row in rows] == [
        ["a", "a", "second.tfevents", "rerun"],
        ["a#1", "a", "first.tfevents", "start"],
    ]
