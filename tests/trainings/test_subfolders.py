"""Which subfolders are parts of one job."""

import pytest
from tensorboardX import SummaryWriter

from tests.events import T0, curve, read_every_way, scalar, version, write
from tests.hparams.runs import plugin
from tests.trainings.folders import Disk, apart, by_step, points

pytestmark = pytest.mark.filterwarnings("ignore::tbframe.RestartWarning")


@pytest.fixture
def disk(tmp_path):
    return Disk(tmp_path)


def joined(path):
    """Each run's folders. The index must make no difference."""
    read_every_way(path)
    return Disk(path).folders()


@pytest.mark.parametrize(
    "names",
    [
        ["test", "baseline", "bigger"],
        ["test", "a/x", "b/y/z"],
        ["train", "train2", "val"],
        ["train_resnet", "train_vit"],
        ["test_1", "test_2"],
        ["eval_steps=10", "eval_steps=50"],
    ],
    ids=" ".join,
)
def test_experiments_that_are_named_like_phases(disk, tmp_path, names):
    for name in names:
        disk.launch(name, range(3))
    assert joined(tmp_path) == apart(*names)
    assert joined(tmp_path / names[0]) == apart(names[0])


@pytest.mark.parametrize("beams", [1, 2])
def test_evaluations_with_no_training_are_a_sweep_if_their_values_differ(tmp_path, beams):
    for name, value in (("eval_a", 1), ("eval_b", beams)):
        write(tmp_path / "x" / name, plugin(T0, beams=value), curve(range(3)))
    assert list(joined(tmp_path)) == (["x"] if beams == 1 else ["x/eval_a", "x/eval_b"])


def test_phases_go_under_their_parent_and_prefix_their_tags(disk, tmp_path):
    for name in ("a/train", "a/validation", "b", "b/eval_x", "b/other", "b/valid1", "test"):
        disk.launch(name, range(3))
    frame = read_every_way(tmp_path, join="subfolders", steps=0)
    assert frame[["run", "tag"]].to_numpy().tolist() == [
        ["a", "train/loss"],
        ["a", "validation/loss"],
        ["b", "eval_x/loss"],
        ["b", "loss"],
        ["b", "valid1/loss"],
        ["b/other", "loss"],
        ["test", "loss"],
    ]
    assert joined(tmp_path / "a") == {"a": ["train", "validation"]}
    assert joined({"x": tmp_path / "a"}) == {"x": ["x/train", "x/validation"]}
    assert set(read_every_way(tmp_path, join={"x": "a/*"}, runs="x")["tag"]) == {
        "train/loss",
        "validation/loss",
    }


def test_a_keras_training_that_was_resumed_elsewhere_or_run_again(disk, tmp_path):
    for number, (run, steps) in enumerate([("1", range(5)), ("2", range(3, 9))]):
        for phase in ("train", "validation"):
            disk.launch(f"fit/{run}/{phase}", steps, at=100 * number - 1000)
    assert read_every_way(tmp_path)["step"].tolist() == [*range(9)] * 2
    write(
        tmp_path / "fit/2/train",
        version(T0 + 999),
        curve(range(2), time=T0 + 999),
        name="tfevents.9",
    )
    assert read_every_way(tmp_path)["run"].value_counts().to_dict() == {"fit/1": 18, "fit/2": 2}


def test_an_evaluation_that_is_run_again_does_not_erase_the_training(disk, tmp_path):
    disk.launch("a", range(3))
    disk.launch("a/eval", range(10))
    write(tmp_path / "a/eval", curve(range(10), time=T0 + 10**6), name="tfevents.9")
    assert read_every_way(tmp_path)["tag"].value_counts().to_dict() == {
        "eval/loss": 10,
        "eval/loss#1": 10,
        "loss": 3,
    }


def test_the_folders_of_tensorboardx(tmp_path):
    with SummaryWriter(str(tmp_path / "a")) as writer:
        for step in range(3):
            writer.add_scalars("loss", {"train": 1, "val": 2}, step)
            writer.add_scalars("top 1/acc", {"x": 3}, step)
        writer.add_hparams({"lr": 0.5}, {"score": 4})
    frame = read_every_way(tmp_path, steps=0, hparams=True)
    assert set(zip(frame["run"], frame["lr"], strict=True)) == {("a", 0.5)}
    assert dict(zip(frame["tag"], frame["value"], strict=True)) == {
        "loss/train": 1,
        "loss/val": 2,
        "top_1/acc/x": 3,
        "hparams/score": 4,
    }


def test_trials_that_each_call_add_hparams_stay_apart(tmp_path):
    write(tmp_path / "sweep", version())
    for lr in (1, 2):
        write(tmp_path / f"sweep/17.{lr}", plugin(lr=lr), scalar("score", 0, lr))
    assert joined(tmp_path) == apart("sweep", "sweep/17.1", "sweep/17.2")
    assert "differ in 'lr'" in Disk(tmp_path).reason("sweep/17.1")


def test_ranks_are_the_parallel_writers_of_their_job(disk):
    for seed in range(2):
        for rank in range(4):
            disk.launch(f"seed{seed}/rank_{rank}", range(5))
    for rank in (4, 8):
        disk.launch(f"lora/rank_{rank}", range(5))
    found = disk.steps()
    assert list(found) == ["lora/rank_4", "lora/rank_8", "seed0", "seed1"]
    assert found["seed0"] == {"loss": sorted([*range(5)] * 4)}
    assert disk.steps(runs="*/rank_0") == {run: {"loss": [*range(5)]} for run in ("seed0", "seed1")}


def test_a_lone_train_is_a_run_of_its_own_unless_keras_wrote_it(disk):
    for steps, model in (
        (range(1, 6), "yolo11n.pt"),
        (range(6, 9), "detect/train/weights/last.pt"),
    ):
        rows = by_step(points("train/box_loss", steps), points("metrics/mAP50(B)", steps))
        disk.launch("detect/train", rows, model=model)
    disk.launch("fit/train", points("epoch_loss", range(3)))
    assert disk.steps(hparams=True) == {
        "detect/train": {"metrics/mAP50(B)": [*range(1, 9)], "train/box_loss": [*range(1, 9)]},
        "fit": {"train/epoch_loss": [0, 1, 2]},
    }


def test_keras_goes_on_for_one_epoch(disk):
    for at, epochs in ((0, range(3)), (1000, [3])):
        trained = points("batch_loss", range(6)) + points("epoch_loss", epochs)
        disk.launch("fit/train", trained, at=at)
        disk.launch("fit/validation", points("epoch_loss", epochs), at=at + 3)
    assert disk.steps(tags="epoch_loss") == {
        "fit": {"train/epoch_loss": [*range(4)], "validation/epoch_loss": [*range(4)]}
    }


def test_names_as_tensorboard_shows_them_still_select(disk):
    for name in ("a/train", "a/validation", "b/train", "b/validation"):
        disk.launch(name, points("epoch_loss", range(2)) + points("epoch_acc", range(2)))
    expected = {run: {"validation/epoch_loss": [0, 1]} for run in "ab"}
    assert disk.steps(runs="*/validation", tags="epoch_loss") == expected
    assert disk.steps(exclude="*/train", tags="epoch_l*") == expected
    assert disk.steps(runs="a", tags="validation/epoch_loss") == {"a": expected["a"]}


def test_a_script_with_add_scalars_that_is_run_twice(tmp_path):
    for value in (1, 2):
        with SummaryWriter(str(tmp_path / "a"), filename_suffix=f".{value}") as writer:
            for step in range(3):
                time = T0 + 100 * value + step
                writer.add_scalars("loss", dict.fromkeys("xyz", value), step, walltime=time)
        for file in tmp_path.glob("a/loss/*/events*"):  # They are named by the second.
            file.rename(file.with_name(f"tfevents.{value}"))
    frame = read_every_way(tmp_path)
    assert frame.groupby("run", observed=True)["value"].agg(list).to_dict() == {
        "a": [2] * 9,
        "a#1": [1] * 9,
    }
