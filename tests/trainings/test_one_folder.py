"""A later file in a folder is a resume, another training or an evaluation, and loses nothing."""

import random
import shutil
import warnings
from functools import partial

import pandas as pd
import pytest
from tensorboardX import SummaryWriter

import tbframe
from tests.events import (
    T0,
    curve,
    image,
    read_and_warnings,
    read_every_way,
    scalar,
    start,
    version,
    write,
)
from tests.hparams.runs import plugin
from tests.trainings.folders import by_step, points


def r(*bounds):
    return list(range(*bounds))


def epochs(steps, first=0, length=10):
    return points("epoch", steps, lambda step: first + step // length)


def fit(steps, first_epoch):
    """Ten steps an epoch, each of which ends in a validation."""
    ends = [step for step in steps if step % 10 == 9]
    return by_step(points("loss", steps), epochs(steps, first_epoch), points("val_loss", ends))


def ultralytics(steps, closing):
    trained = by_step(points("train/box_loss", steps), points("metrics/mAP50(B)", steps))
    return trained + points("metrics/mAP50(B)", closing, 0.9)


PLACEHOLDER = points("hp_metric", [0], -1)
VALIDATED = points("val", [3, 7, 11, 15, 19])
DROPPED, SHIFTED = "Dropped", "shifted"

# The launches; by run, the steps of each tag; the files' roles; what a warning says, if any.
CASES = {
    "three trainings": (
        [r(9)] * 3,
        {run: {"loss": r(9)} for run in ("a#1", "a#2", "a")},
        "rerun start rerun",
        None,
    ),
    "a resume": ([r(150), r(100, 200)], {"a": {"loss": r(200)}}, "start resume", "50 values"),
    "a resume that has got just as far": (
        [r(150), r(100, 150)],
        {"a": {"loss": r(150)}},
        "start resume",
        DROPPED,
    ),
    "a resume that has not got as far": (
        [r(150), r(100, 120)],
        {"a": {"loss": r(120)}, "a#1": {"loss": r(150)}},
        "start resume start",
        None,
    ),
    "a resume whose own resume gets further": (
        [r(150), r(100, 120), r(120, 200)],
        {"a": {"loss": r(200)}},
        "start resume resume",
        "50 values",
    ),
    "a resume that takes back half": (
        [r(150), r(75, 200)],
        {"a": {"loss": r(200)}, "a#1": {"loss": r(150)}},
        "start resume start",
        None,
    ),
    "a probe between a training and its resume": (
        [r(150), r(100, 120), r(150, 200)],
        {"a": {"loss": r(200)}, "a#1": {"loss": r(120)}},
        "start resume start resume",
        None,
    ),
    "a false start between a training and its resume": (
        [r(150), r(5), r(150, 200)],
        {"a": {"loss": r(200)}, "a#1": {"loss": r(5)}},
        "start resume rerun",
        None,
    ),
    "a history that is logged again": (
        [
            by_step(points("loss", r(10), lambda step: step / 8), points("lr", r(10))),
            by_step(points("loss", r(20), lambda step: step / 8), points("lr", r(10, 20))),
        ],
        {"a": {"loss": r(20), "lr": r(20)}},
        "start resume",
        None,
    ),
    "a resume that repeats its values exactly": (
        [points("loss", steps, lambda step: step / 8) for steps in (r(150), r(100, 200))],
        {"a": {"loss": r(200)}},
        "start resume",
        None,
    ),
    "steps that start over while the epoch goes on": (
        [fit(r(30), 0), fit(r(20), 3)],
        {"a": {"epoch": r(50), "loss": r(50), "val_loss": r(9, 50, 10)}},
        "start resume",
        SHIFTED,
    ),
    "the same twice, for one epoch": (
        [fit(r(30), 0), fit(r(10), 3), fit(r(10), 4)],
        {"a": {"epoch": r(50), "loss": r(50), "val_loss": r(9, 50, 10)}},
        "start resume resume",
        SHIFTED,
    ),
    "a resume from the middle of an epoch": (
        [fit(r(28), 0), fit(r(22, 40), 0)],
        {"a": {"epoch": r(40), "loss": r(40), "val_loss": r(9, 40, 10)}},
        "start resume",
        DROPPED,
    ),
    "an epoch that is back at the start": (
        [
            by_step(points("train/loss", steps), points("train/epoch", steps, epoch))
            for steps, epoch in ((r(9, 190, 10), lambda step: step / 63), ([500], 0.09))
        ],
        {
            "a": {"train/epoch": [500], "train/loss": [500]},
            "a#1": {"train/epoch": r(9, 190, 10), "train/loss": r(9, 190, 10)},
        },
        "rerun start",
        None,
    ),
    **{
        f"a counter of its own for {tag}": (
            [
                points("loss", steps) + points(tag, own)
                for steps, own in ((r(50), r(5)), (r(50, 80), r(3)))
            ],
            {"a": {"loss": r(80), tag: r(8)}},
            "start resume",
            SHIFTED,
        )
        for tag in ("val_loss", "Train/mean_reward/time", "batch_loss")
    },
    "one more epoch of Keras, and the start of another": (
        [points("batch_loss", r(3)) + points("epoch_loss", own) for own in ([0, 1], [2], [])],
        {"a": {"epoch_loss": r(3), "batch_loss": r(9)}},
        "start resume resume",
        SHIFTED,
    ),
    "one epoch of Keras again": (
        [points("batch_loss", r(3)) + points("epoch_loss", own) for own in ([0, 1], [0])],
        {
            "a": {"epoch_loss": [0], "batch_loss": r(3)},
            "a#1": {"epoch_loss": [0, 1], "batch_loss": r(3)},
        },
        "rerun start",
        None,
    ),
    "a validation at step 0": (
        [VALIDATED, points("val", [0])],
        {"a": {"val": r(3, 20, 4), "val#1": [0]}},
        "start extra",
        None,
    ),
    "the same, and then a resume": (
        [VALIDATED, points("val", [0]), points("val", [23, 27])],
        {"a": {"val": r(3, 28, 4), "val#1": [0]}},
        "start extra resume",
        None,
    ),
    "validations at the end, one step past it, and of a later checkpoint": (
        [VALIDATED, *(points("val", [step]) for step in (19, 20, 23))],
        {"a": {"val": r(3, 24, 4), "val#1": [19], "val#2": [20]}},
        "start extra extra extra",
        None,
    ),
    "a pass that only repeats a score": (
        [
            by_step(points("eval/loss", [10, 20], 0.5), points("eval/runtime", [10, 20])),
            points("eval/loss", [20], 0.5) + points("eval/runtime", [20]),
        ],
        {"a": {"eval/loss": [10, 20], "eval/runtime": [10, 20]}},
        "start extra",
        None,
    ),
    "a resume that validates first": (
        [VALIDATED, points("val", [0, 23, 27])],
        {"a": {"val": [0, *r(3, 28, 4)]}},
        "start resume",
        None,
    ),
    "a resume that validates first, and trains one epoch": (
        [
            points("loss", r(8)) + points("b", [3, 7]) + points("c", [3, 7]),
            points("loss", r(8, 12)) + points("b", [0, 11]) + points("c", [0, 11]),
        ],
        {"a": {"loss": r(12), "b": [0, 3, 7, 11], "c": [0, 3, 7, 11]}},
        "start resume",
        None,
    ),
    "another training whose first episodes are long": (
        [
            points("return", [100, 250, *r(300, 900, 20)]),
            points("return", [160, 290, *r(350, 600, 20)]),
        ],
        {
            "a": {"return": [160, 290, *r(350, 600, 20)]},
            "a#1": {"return": [100, 250, *r(300, 900, 20)]},
        },
        "rerun start",
        None,
    ),
    "checkpoints scored out of order, one of them twice": (
        [points("score", [step]) for step in (4, 2, 3, 1, 4)],
        {"a": {"score": r(1, 5), "score#1": [4]}},
        "start extra extra extra extra",
        None,
    ),
    "a new writer for each step": (
        [points("loss", [step]) for step in r(4)],
        {"a": {"loss": r(4)}},
        "start resume resume resume",
        None,
    ),
    "another training that logs its epoch less often": (
        [fit(r(20), 0), by_step(points("loss", r(40)), epochs([19, 39]))],
        {
            "a": {"epoch": [19, 39], "loss": r(40)},
            "a#1": {"epoch": r(20), "loss": r(20), "val_loss": [9, 19]},
        },
        "rerun start",
        None,
    ),
    "a lone score, again and again": (
        [points("score", [40])] * 2,
        {"a": {"score": [40]}, "a#1": {"score": [40]}},
        "rerun start",
        None,
    ),
    "an evaluator that is run again": (
        [r(10), points("score", [1, 2]), points("score", [1, 2, 3])],
        {"a": {"loss": r(10), "score": [1, 2, 3], "score#1": [1, 2]}},
        "start extra extra",
        None,
    ),
    "Lightning's placeholder": (
        [PLACEHOLDER + points("hp_metric", [0, 3, 7]), PLACEHOLDER],
        {"a": {"hp_metric": [0, 3, 7]}},
        "start extra",
        None,
    ),
    **{
        f"the score of best.pt at step {closing}": (
            [ultralytics(r(1, 6), [closing])],
            {
                "a": {
                    "train/box_loss": r(1, 6),
                    "metrics/mAP50(B)": r(1, 6),
                    "metrics/mAP50(B)#1": [closing],
                }
            },
            "start",
            None,
        )
        for closing in (5, 6)
    },
    "a START marker, which drops what it says": (
        [r(150), [partial(start, 20), *points("loss", r(20, 30))]],
        {"a": {"loss": r(30)}},
        "start resume",
        "130 values",
    ),
}


def launch_all(disk, launches):
    return [
        disk.launch("a", rows if isinstance(rows[0], tuple) or callable(rows[0]) else iter(rows))
        for rows in launches
    ]


@pytest.mark.parametrize("case", CASES)
def test_the_plain_call(disk, case):
    launches, expected, roles, message = CASES[case]
    launch_all(disk, launches)
    with (
        pytest.warns(tbframe.RestartWarning, match=message)
        if message
        else warnings.catch_warnings()
    ):
        assert disk.steps() == expected
    logs = tbframe.Logs(disk.root)
    assert sorted(logs.files()["role"]) == sorted(roles.split())
    counts = logs.tags(by_run=True).set_index(["run", "tag"])["count"].to_dict()
    assert counts == {
        (run, t): len(steps) for run in expected for t, steps in expected[run].items()
    }
    logged = sum(not callable(row) for rows in launches for row in rows)
    assert len(logs.read(restarts="keep")) == logged


@pytest.mark.filterwarnings("ignore::tbframe.RestartWarning")
def test_the_last_value_is_the_resumes(disk):
    disk.launch("reset", fit(r(30), 0))
    disk.launch(
        "reset", by_step(points("loss", r(20)), epochs(r(20), 3), points("val_loss", [9, 19], 7))
    )
    for closing in (5, 6):
        disk.launch(f"yolo{closing}", ultralytics(r(1, 6), [closing]))
    frame = read_every_way(disk.root, steps="last").set_index(["run", "tag"])["value"]
    assert (frame["reset", "val_loss"], frame["reset", "epoch"]) == (7, 4)
    for run in ("yolo5", "yolo6"):
        assert (
            frame[run, "metrics/mAP50(B)#1"] == pytest.approx(0.9) != frame[run, "metrics/mAP50(B)"]
        )
    assert disk.steps(tags="loss", steps=slice(28, 32))["reset"] == {"loss": r(28, 32)}


def test_an_earlier_training_keeps_its_scores_images_and_settings(disk):
    for lr in (1, 2):
        rows = [partial(plugin, lr=lr), *points("loss", r(10), lr), *points("test", [9], 10 * lr)]
        disk.launch("a", [*rows, partial(image, "i", lr, b"x")])
        disk.launch("a", [partial(plugin, lr=0, beams=4), *points("other", [0], lr)])
    frame = read_every_way(disk.root, hparams=True, steps="last")
    assert frame[["run", "tag", "value", "lr"]].to_numpy().tolist() == [
        [run, tag, lr * times, lr]
        for run, lr in (("a", 2), ("a#1", 1))
        for tag, times in (("loss", 1), ("other", 1), ("test", 10))
    ]
    assert "beams" not in frame
    assert disk.steps(kind="images") == {"a": {"i": [2]}, "a#1": {"i": [1]}}
    assert list(disk.steps(runs="a")) == ["a"]
    assert list(disk.steps(runs="*1")) == list(disk.steps(exclude="a")) == ["a#1"]


def test_a_launch_that_dies_before_its_first_step_relabels_nothing(disk):
    disk.launch("a", [partial(plugin, lr=1), *points("loss", r(5))])
    disk.launch("a", [partial(plugin, lr=2)])
    assert set(read_every_way(disk.root, hparams=True)["lr"]) == {1}


@pytest.mark.parametrize("order", ["before", "after"])
def test_settings_in_a_file_of_their_own_go_with_their_training(disk, order):
    for lr in (1, 2):
        launches = [[partial(plugin, lr=lr)], points("loss", r(5), lr)]
        for rows in launches if order == "before" else launches[::-1]:
            disk.launch("a", rows)
    frame = read_every_way(disk.root, hparams=True)
    assert frame["lr"].tolist() == frame["value"].tolist() == [2] * 5 + [1] * 5


def test_add_hparams_in_the_runs_own_folder_is_no_training(disk):
    disk.launch("a", range(4), at=0)
    with SummaryWriter(str(disk.root)) as writer:
        writer.add_hparams({"lr": 0.5}, {"loss": 1}, name="a")
    assert disk.steps(runs="a") == {"a": {"loss": r(4), "loss#1": [0]}}
    assert tbframe.Logs(disk.root).hparams(runs="a")["lr"].tolist() == [0.5]


def test_a_short_resume_has_nothing_from_after_its_checkpoint(disk):
    disk.launch("a", by_step(points("loss", r(150)), points("val", [50, 140])))
    disk.launch("a", range(100, 120))
    assert {run: tags["val"] for run, tags in disk.steps().items()} == {"a": [50], "a#1": [50, 140]}
    assert not tbframe.Logs(disk.root).files()["dropped"].any()


def test_numbers_pass_over_a_folder_that_is_called_so(disk):
    for folder in ("a", "a", "a#1"):
        disk.launch(folder, range(3))
    assert disk.folders() == {"a": ["a"], "a#1": ["a#1"], "a#2": ["a"]}


def test_writers_that_were_open_together_keep_a_score_each(tmp_path):
    write(tmp_path, version(T0), name="tfevents.0")
    follower = tbframe.Logs(tmp_path).follow()
    for rank in range(4):
        write(
            tmp_path, version(T0), scalar("loss", 9, rank, T0 + 9 + rank), name=f"tfevents.{rank}"
        )
        assert follower.poll().added["value"].tolist() == [rank]
    assert read_every_way(tmp_path)["value"].tolist() == [0, 1, 2, 3]


@pytest.mark.filterwarnings("ignore::tbframe.RestartWarning")
@pytest.mark.parametrize(("later", "runs"), [(r(8, 14), 1), (r(14), 2)])
def test_parallel_writers_resume_or_start_over_together(disk, later, runs):
    for at, steps in ((0, r(10)), (1000, later)):
        for rank in range(2):
            disk.launch("a", iter(steps), at=at + rank)
    found = disk.steps()
    assert (len(found), found["a"]["loss"]) == (runs, sorted(r(14) * 2))


def test_files_says_why_a_point_is_missing(disk):
    first = disk.launch("a", range(10), at=0)
    disk.launch("a", range(6, 12), at=100)
    disk.launch("a", points("other", [20]), at=1)
    shutil.copy(first, f"{first} (1)")
    files = tbframe.Logs(disk.root).files()
    assert files[["role", "first_step", "last_step", "dropped"]].to_numpy().tolist() == [
        ["start", 0, 9, 4],
        ["parallel", 20, 20, 0],
        ["resume", 6, 11, 0],
        ["extra", 0, 9, 0],
    ]
    assert files["first_time"][2] == pd.Timestamp(T0 + 101, unit="s", tz="UTC")
    assert "loses 4 values to 'tfevents.2'" in files["reason"][0]
    assert "from step 6" in files["reason"][2]
    assert "a copy" in files["reason"][3]
    [warning] = read_and_warnings(disk.root)[1]
    assert "4 values that later ones superseded. In 'a': 'loss' at steps 6 to 9" in str(warning)


def test_judging_files_loads_none_of_their_rows(tmp_path, index_reads):
    chance = random.Random(0)
    for number, first in enumerate([0, 0, 15_000, 30_000]):
        steps = sorted(chance.sample(range(first, first + 20_000), 6000))
        long = [curve(steps, tag, time=T0 + 10**5 * number) for tag in "abc"]
        write(tmp_path, *long, name=f"tfevents.{number}")
    write(tmp_path, scalar("test", 50_000, 1, T0 + 10**6), name="tfevents.4")
    index_reads.clear()
    opened = tbframe.Logs(tmp_path)
    assert len(opened.read(tags="test")) == 1
    assert sum(index_reads) < 1024
    assert opened.files()["role"].tolist() == ["rerun", "resume", "resume", "extra", "start"]


@pytest.mark.filterwarnings("ignore::tbframe.RestartWarning")
def test_split_numbers_the_latest_training_too(disk):
    disk.launch("a", [partial(plugin, lr=1), *points("loss", r(5), 1)])
    disk.launch("a", points("loss", r(3, 8), 1))
    disk.launch("a", [partial(plugin, lr=2), *points("loss", r(6), 2)])
    disk.launch("a", points("test", [0], 2))
    disk.launch("b", points("loss", r(2), 1))
    frame = read_every_way(disk.root, restarts="split", hparams=True)
    found = frame.groupby("run", observed=True).agg({"step": "size", "value": "mean", "lr": "max"})
    assert found.fillna(0).T.to_dict("list") == {"a#1": [8, 1, 1], "a#2": [7, 2, 2], "b": [2, 1, 0]}
    assert list(disk.steps(restarts="split", runs="a#2")) == ["a#2"]
    assert list(disk.steps(restarts="split", runs="a")) == ["a#1", "a#2"]


@pytest.mark.parametrize(("later", "restarts"), [(r(5), "keep"), (r(5, 9), "drop")])
def test_rows_logged_under_other_hyperparameters_are_not_labelled_in_silence(disk, later, restarts):
    disk.launch("a", [partial(plugin, lr=1, max_epochs=5), *points("loss", r(5), 1)])
    disk.launch("a", [partial(plugin, lr=2, max_epochs=9), *points("loss", later, 2)])
    with pytest.warns(tbframe.HparamsWarning, match="'a' .*differ in 'lr', .*restarts=\"split\""):
        read_every_way(disk.root, hparams=True, restarts=restarts)
    frame = read_every_way(disk.root, hparams=True, restarts="split")
    assert frame["lr"].tolist() == frame["value"].tolist()
    assert len(read_every_way(disk.root, hparams=True, steps=8)) == (restarts == "drop")


@pytest.mark.filterwarnings("ignore::tbframe.RestartWarning")
def test_a_loss_that_goes_on_outweighs_scores_whose_counter_was_reset(disk):
    scores = points("val_loss", range(5)) + points("val_acc", range(5))
    disk.launch("a", points("loss", range(110)) + scores)
    disk.launch("a", points("loss", range(100, 200)) + scores)
    assert disk.steps() == {"a": {"loss": r(200), "val_acc": r(10), "val_loss": r(10)}}


@pytest.mark.filterwarnings("ignore::tbframe.RestartWarning")
def test_a_batch_loss_on_the_trainings_steps_is_not_shifted(disk):
    for steps in (range(150), range(100, 200)):
        disk.launch("a", by_step(points("batch_loss", steps), points("lr", steps)))
    assert disk.steps() == {"a": {"batch_loss": r(200), "lr": r(200)}}


def test_scoring_some_checkpoints_again_leaves_the_training_whole(disk):
    disk.launch("a", by_step(points("loss", range(1000)), points("val", range(99, 1000, 100))))
    disk.launch("a", points("val", [299, 399]))
    assert disk.steps() == {"a": {"loss": r(1000), "val": r(99, 1000, 100), "val#1": [299, 399]}}


def test_a_validation_that_logs_each_batch_and_epoch_0_is_no_training(disk):
    disk.launch("a", fit(range(30), 0) + points("val_step", range(15)))
    disk.launch("a", points("val_step", range(5)) + points("epoch", [0], 0))
    [found] = disk.steps().values()
    assert (found["loss"], found["val_step"], found["val_step#1"]) == (r(30), r(15), r(5))
