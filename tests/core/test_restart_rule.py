"""A later file is judged as a whole: a test pass, a resume or a rerun."""

import random
import runpy
import shutil
import warnings

import pandas as pd
import pytest

import tbframe
from tests.events import (
    T0,
    append,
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


def points(tag, steps, value=1.0):
    return [(tag, step, value) for step in steps]


PLACEHOLDER = points("hp_metric", [0], -1)
EPOCHS = points("val", [3, 7, 11])

# The files; the steps left of each tag; the files' roles; what the warning says, if there is one.
CASES = {
    "a test pass with Lightning's placeholder": (
        [PLACEHOLDER + points("hp_metric", [3, 7]), PLACEHOLDER],
        {"hp_metric": [0, 3, 7]}, "start extra", None,
    ),
    "a validation pass at step 0": (
        [EPOCHS, points("val", [0])], {"val": [0, 3, 7, 11]}, "start extra", None,
    ),
    "the same, then a resume": (
        [EPOCHS, points("val", [0]), points("val", [15, 19])],
        {"val": [0, 3, 7, 11, 15, 19]}, "start extra resume", None,
    ),
    "a resume that validates first": (
        [EPOCHS, points("val", [0, 15, 19])], {"val": [0, 3, 7, 11, 15, 19]}, "start resume", None,
    ),
    "a resume that validates first, and trains one epoch": (
        [points("loss", range(8)) + points("a", [3, 7]) + points("b", [3, 7]),
         points("loss", range(8, 12)) + points("a", [0, 11]) + points("b", [0, 11])],
        {"loss": [*range(12)], "a": [0, 3, 7, 11], "b": [0, 3, 7, 11]}, "start resume", None,
    ),
    "a rerun whose first episodes are long": (
        [points("return", [100, 250, *range(300, 900, 20)]) + points("final", [900]),
         points("return", [160, 290, *range(350, 600, 20)])],
        {"return": [160, 290, *range(350, 600, 20)]}, "start rerun", "33 values .*by a rerun",
    ),
    "an evaluation on other data": (
        [points("eval/loss", [10, 20, 30]), points("eval/loss", [30], 6)],
        {"eval/loss": [10, 20, 30, 30]}, "start extra", None,
    ),
    "add_hparams in the run's own folder": (
        [points("loss", range(4)), [plugin(T0 + 100, lr=1), *points("loss", [0])]],
        {"loss": [0, 0, 1, 2, 3]}, "start extra", None,
    ),
    "checkpoints evaluated out of order": (
        [points("score", [step]) for step in (40, 20, 30, 10)],
        {"score": [10, 20, 30, 40]}, "start extra extra extra", None,
    ),
    "a checkpoint evaluated again": (
        [points("score", [40]), points("score", [40], 2)],
        {"score": [40]}, "start extra", "1 value .*'score' at step 40, by a later value",
    ),
    "a counter that is reset": (
        [points("epoch_loss", e) + points("batch_loss", range(8)) for e in ([0, 1], [2, 3])],
        {"epoch_loss": [0, 1, 2, 3], "batch_loss": sorted([*range(8)] * 2)}, "start resume", None,
    ),
    "one more epoch, which is no curve": (
        [points("epoch_loss", e) + points("batch_loss", range(3)) for e in ([0, 1], [2], [])],
        {"epoch_loss": [0, 1, 2], "batch_loss": sorted([*range(3)] * 3)}, "start resume resume",
        None,
    ),
    "one epoch again": (
        [points("epoch_loss", e) + points("batch_loss", range(3)) for e in ([0, 1], [0])],
        {"epoch_loss": [0], "batch_loss": [0, 1, 2]}, "start rerun", "5 values .*by a rerun",
    ),
    "a resume from a checkpoint": (
        [points("loss", range(10)), points("loss", range(6, 12))],
        {"loss": [*range(12)]}, "start resume",
        "4 values .*'logs': 'loss' at steps 6 to 9, by a resume",
    ),
    "a rerun that tests at another step": (
        [points("loss", range(10)) + points("test", [step]) for step in (8, 9)],
        {"loss": [*range(10)], "test": [9]}, "start rerun",
        "11 values .*'loss', 'test' .*by a rerun",
    ),
    "a rerun without the images": (
        [[*points("loss", range(10)), image("i", 9, b"x", T0 + 10)], points("loss", range(10))],
        {"loss": [*range(10)]}, "start rerun", 'by a rerun.*restarts="split"',
    ),
    "an evaluation that is repeated after a training": (
        [points("loss", range(10)), points("score", [1, 2]), points("score", [1, 2])],
        {"loss": [*range(10)], "score": [1, 2]}, "start extra rerun", "2 values .*'score'",
    ),
}  # fmt: skip


def write_files(folder, files, first=0):
    """One after another, a hundred seconds apart."""
    for number, rows in enumerate(files, first):
        began = T0 + 100 * number
        records = [
            row if isinstance(row, bytes) else scalar(*row, began + 1 + at)
            for at, row in enumerate(rows)
        ]
        write(folder, version(began), records, name=f"tfevents.{number}")


def steps_by_tag(frame):
    return {tag: rows["step"].tolist() for tag, rows in frame.groupby("tag", observed=True)}


@pytest.mark.parametrize("case", CASES)
def test_cold_warm_and_uncached(logs, case):
    files, expected, roles, message = CASES[case]
    write_files(logs, files)
    with (
        pytest.warns(tbframe.RestartWarning, match=message)
        if message
        else warnings.catch_warnings()
    ):
        assert steps_by_tag(read_every_way(logs)) == expected
    opened = tbframe.Logs(logs)
    assert opened.files()["role"].tolist() == roles.split()
    assert opened.files()["dropped"].any() == bool(message)
    assert opened.tags().set_index("tag")["count"].to_dict() == {
        t: len(s) for t, s in expected.items()
    }


@pytest.mark.filterwarnings("ignore::tbframe.RestartWarning")
@pytest.mark.parametrize("case", CASES)
def test_under_follow_a_record_at_a_time(logs, case):
    files, expected, _, message = CASES[case]
    write_files(logs, [[]])
    opened = tbframe.Logs(logs)
    frame, follower = opened.read(), opened.follow()
    with warnings.catch_warnings(action="ignore" if message else "error"):
        for number, rows in enumerate(files):
            for count in [*range(1, min(len(rows), 4)), len(rows)]:
                write_files(logs, [rows[:count]], number)
                frame = update.apply(frame) if (update := follower.poll()) else frame
    assert steps_by_tag(frame) == steps_by_tag(follower.frame) == expected


def test_writers_that_were_open_together_keep_a_score_each(logs):
    write(logs, version(T0), name="tfevents.0")
    follower = tbframe.Logs(logs).follow()
    for rank in range(4):
        write(
            logs, version(T0), scalar("score", 100, rank, T0 + 10 + rank), name=f"tfevents.{rank}"
        )
        assert follower.poll().added["value"].tolist() == [rank]
    assert read_every_way(logs)["value"].tolist() == [0, 1, 2, 3]


def test_a_rerun_takes_the_old_score_and_the_old_images_with_it(logs):
    first = [*points("loss", range(10)), *points("test", [8], 200), image("i", 9, b"x", T0 + 20)]
    write_files(logs, [first, points("loss", range(10)) + points("test", [9], 50)])
    with pytest.warns(tbframe.RestartWarning, match="rerun"):
        assert read_every_way(logs).tb.best("test", "max")["value"].tolist() == [50]
    with pytest.warns(tbframe.RestartWarning, match="'i' at step 9, by a rerun"):
        assert read_every_way(logs, kind="images").empty


def test_one_placeholder_is_kept_even_of_several_in_one_file(logs):
    write_files(logs, [PLACEHOLDER + points("hp_metric", [0, 3], 0.5)])
    follower = tbframe.Logs(logs).follow()
    append(logs / "tfevents.0", scalar(*PLACEHOLDER[0], T0 + 50))
    follower.poll()
    pd.testing.assert_frame_equal(follower.frame, frame := read_every_way(logs))
    assert frame["value"].tolist() == [-1, 0.5, 0.5]
    assert len(read_every_way(logs, restarts="keep")) == 4


def test_files_says_why_a_point_is_missing(logs):
    write_files(logs, [points("loss", range(10)), points("loss", range(6, 12))])
    write(logs, curve([20], "other", time=T0 + 2), name="tfevents.beside")
    shutil.copy(logs / "tfevents.0", logs / "tfevents.0 (1)")
    files = tbframe.Logs(logs).files()
    assert files[["role", "first_step", "last_step", "dropped"]].to_numpy().tolist() == [
        ["start", 0, 9, 4], ["parallel", 20, 20, 0], ["resume", 6, 11, 0], ["extra", 0, 9, 0],
    ]  # fmt: skip
    assert files["first_time"][2] == pd.Timestamp(T0 + 101, unit="s", tz="UTC")
    assert "loses 4 values to 'tfevents.1'" in files["reason"][0]
    assert "from step 6" in files["reason"][2]
    assert "a copy" in files["reason"][3]


def test_judging_files_loads_none_of_their_rows(logs, index_reads):
    chance = random.Random(0)
    for number, first in enumerate([0, 0, 15_000, 30_000]):
        steps = sorted(chance.sample(range(first, first + 20_000), 6000))
        long = [curve(steps, tag, time=T0 + 10**5 * number) for tag in "abc"]
        write(logs, long[0], long[1], long[2], name=f"tfevents.{number}")
    write(logs, scalar("test", 50_000, 1, T0 + 10**6), name="tfevents.4")
    opened = tbframe.Logs(logs)
    index_reads.clear()
    assert len(opened.read(tags="test")) == 1
    assert sum(index_reads) < 1024
    assert opened.files()["role"].tolist() == ["start", "rerun", "resume", "resume", "extra"]


def test_each_training_in_a_folder_can_be_a_run_of_its_own(logs):
    trainings = [
        [plugin(lr=1), *points("loss", range(5), 1)],
        points("loss", range(3, 8), 1),
        [plugin(T0 + 200, lr=2), *points("loss", range(6), 2)],
        points("test", [0], 2),
        [plugin(T0 + 400, lr=2), *points("loss", range(4), 3)],
    ]
    write_files(logs / "a", trainings)
    write_files(logs / "b", [points("loss", range(2))])
    with pytest.warns(tbframe.RestartWarning, match="2 values .*'a#1'"):
        frame = read_every_way(logs, restarts="split", hparams=True)
    found = frame.groupby("run", observed=True).agg({"step": "size", "value": "mean", "lr": "max"})
    assert found.fillna(0).T.to_dict("list") == {
        "a#1": [8, 1, 1], "a#2": [7, 2, 2], "a#3": [4, 3, 2], "b": [2, 1, 0],
    }  # fmt: skip
    assert set(read_every_way(logs, restarts="split", runs="a#2")["run"]) == {"a#2"}
    assert set(read_every_way(logs, restarts="split", runs="a", steps=0)["run"]) == {
        "a#1",
        "a#2",
        "a#3",
    }


@pytest.mark.parametrize(("later", "restarts"), [(range(5), "keep"), (range(5, 9), "drop")])
def test_rows_logged_under_other_hyperparameters_are_not_labelled_in_silence(logs, later, restarts):
    write_files(logs, [[plugin(T0, lr=1, max_epochs=5), *points("loss", range(5), 1)]])
    write_files(logs, [[plugin(T0 + 100, lr=2, max_epochs=9), *points("loss", later, 2)]], 1)
    with pytest.warns(
        tbframe.HparamsWarning, match="'logs' .*differ in 'lr', .*restarts=\"split\""
    ):
        read_every_way(logs, hparams=True, restarts=restarts)
    frame = read_every_way(logs, hparams=True, restarts="split")
    assert frame["lr"].tolist() == frame["value"].tolist()
    assert len(read_every_way(logs, hparams=True, steps=8)) == (restarts == "drop")


def random_files(chance, rule):
    """Runs of steps that begin at 0, near it, in the middle or at the end, and some odd ones."""
    files, clock = [], 0
    for _ in range(chance.randint(2, 5)):
        clock = opened = clock + chance.choice([-6, 1, 1, 1, 1])
        first, stride = chance.choice([0, 0, 1, 2, 4, 6, 9]), chance.choice([1, 2, 3])
        clock += chance.choice([0, 0, 3])
        rows = [(("scalars", "hp_metric"), 0, -1.0)] * (chance.random() < 0.3)
        for series in chance.sample(SERIES, chance.randint(1, 3)):
            steps = [first + stride * at for at in range(chance.choice([1, 1, 2, 3, 6]))]
            steps = (
                [0] * (chance.random() < 0.2)
                + steps
                + [chance.randint(-1, 8)] * (chance.random() < 0.1)
            )
            rows += [(series, step, chance.randrange(1000)) for step in steps]
        if chance.random() < 0.2:
            rows.insert(chance.randrange(len(rows)), (None, chance.randint(0, 9), 0))
        times = [clock + at + len(files) / 8 for at in range(len(rows))]
        rows = [
            rule["Row"](time, step, series, value)
            for time, (series, step, value) in zip(times, rows, strict=True)
        ]
        files.append(rule["File"](opened, rows))
        clock += len(rows)
    return sorted(files, key=lambda file: file.rows[0].wall_time)


SERIES = [("scalars", "a"), ("scalars", "b"), ("scalars", "hp_metric"), ("images", "i")]


def record_of(row):
    if row.series is None:
        return start(row.step, row.wall_time)
    if row.series[0] == "images":
        return image("i", row.step, b"", row.wall_time)
    return scalar(row.series[1], row.step, row.value, row.wall_time)


def skips_to_another_curve(file):
    """Whether a tag goes from step 0 straight to a step past another's beginning."""
    steps = [sorted({row.step for row in file.rows if row.series == each}) for each in SERIES]
    curves = [each for each in steps if len(each) > 1]
    return any(one[0] == 0 and 1 < other[0] < one[1] for one in curves for other in curves)


def test_any_folder_is_read_as_the_reference_rule_reads_it(logs, corpus, scanner):
    """Ours is better in three of the CASES, which are left out here.

    They are Keras's ``batch_*``, a long curve whose first interval is its longest, and a step 0
    that only another curve shows to be stray.
    """
    rule, chance = (
        runpy.run_path(str(corpus.parent / "tools" / "restart_rule.py")),
        random.Random(scanner),
    )
    drawn = (random_files(chance, rule) for _ in range(1000))
    drawn = (files for files in drawn if not any(map(skips_to_another_curve, files)))
    folders = {f"run{number}": next(drawn) for number in range(400)}
    for run, files in folders.items():
        for number, file in enumerate(files):
            write(
                logs / run,
                version(file.opened),
                map(record_of, file.rows),
                name=f"tfevents.{number}",
            )
    for kind in ("scalars", "images"):
        frame, _ = read_and_warnings(logs, kind=kind)
        values = frame["value"] if kind == "scalars" else [0] * len(frame)
        assert sorted(
            zip(frame["run"], frame["tag"], frame["step"], values, strict=True)
        ) == sorted(
            (run, tag, row.step, row.value * (kind == "scalars"))
            for run, files in folders.items()
            for (its_kind, tag), rows in rule["surviving"](files).items()
            for row in rows
            if its_kind == kind
        )


@pytest.mark.filterwarnings("ignore::tbframe.RestartWarning")
@pytest.mark.parametrize("restarts", ["drop", "keep", "split"])
def test_following_any_folder_equals_reading_it(logs, corpus, scanner, restarts):
    rule, chance = (
        runpy.run_path(str(corpus.parent / "tools" / "restart_rule.py")),
        random.Random(scanner),
    )
    records = [
        (row.wall_time, logs / f"run{run}" / f"tfevents.{number}", record_of(row))
        for run in range(40)
        for number, file in enumerate(random_files(chance, rule))
        for row in file.rows
    ]
    for folder in {path.parent for _, path, _ in records}:
        write(folder, version())
    opened = tbframe.Logs(logs)
    frame, follower = opened.read(restarts=restarts), opened.follow(restarts=restarts)
    for until in range(-6, 45, 3):
        for time, path, record in records:
            if until <= time < until + 3:
                append(path, record)
        frame = update.apply(frame) if (update := follower.poll()) else frame
        pd.testing.assert_frame_equal(frame, opened.read(restarts=restarts), check_exact=True)
    pd.testing.assert_frame_equal(
        frame, tbframe.read_tfevents(logs, cache=False, restarts=restarts)
    )


def test_a_value_that_is_only_logged_again_goes_without_a_warning(logs):
    """As by Lightning's ``fit``, ``validate`` and ``test``."""
    passes = [points(tag, [30], 0.5) + points("epoch", [30], 3) for tag in ("val", "test")]
    write_files(logs, [points("val", [9, 19, 29]) + points("epoch", [9, 19, 29]), *passes])
    expected = {"epoch": [9, 19, 29, 30], "test": [30], "val": [9, 19, 29, 30]}
    assert steps_by_tag(read_every_way(logs)) == expected
    write_files(logs, [points("test", [30], 0.7) + points("epoch", [30], 3)], first=3)
    with pytest.warns(tbframe.RestartWarning, match="Dropped 1 value .*'logs': 'test' at step 30"):
        read_every_way(logs)


def test_a_placeholder_never_hides_a_validation_that_came_before_it(logs):
    write_files(
        logs, [PLACEHOLDER + points("hp_metric", [0], 2), PLACEHOLDER + points("hp_metric", [3])]
    )
    assert read_every_way(logs).tb.wide()["hp_metric"].tolist() == [2, 1]
