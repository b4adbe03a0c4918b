"""Which folders are one training, and above all which are not."""

import json
import pickle
import random
from itertools import accumulate

import pytest
from tensorboardX import SummaryWriter

import tbframe
from tests.events import T0, curve, read_every_way, scalar, version, write
from tests.hparams.runs import plugin

pytestmark = pytest.mark.filterwarnings("ignore::tbframe.RestartWarning")


@pytest.fixture
def train(tmp_path):
    """Write a folder's loss at some steps, after all the folders so far unless ``at`` says when.

    Steps may also be given for each tag, as a dict.
    """
    clock = iter(range(0, 10**6, 1000))

    def write_run(name, steps, *, seed=None, at=None, **config):
        began = T0 + (next(clock) if at is None else at)
        tags = steps if isinstance(steps, dict) else {"loss": steps}
        records = [
            scalar(tag, step, random.Random(f"{seed or name}{step}").random(), began + n)
            for n, (tag, step) in enumerate((tag, step) for tag in tags for step in tags[tag])
        ]
        write(tmp_path / name, version(began), records)
        if config:
            (tmp_path / name / "config.json").write_text(json.dumps(config))

    return write_run


def joined(path, join=True):
    """Each run's folders. The index must make no difference."""
    read_every_way(path, join=join)
    files = tbframe.Logs(path, join=join).files()
    return {run: sorted(set(rows["folder"])) for run, rows in files.groupby("run", observed=True)}


def apart(*names):
    return {name: [name] for name in names}


def reason(path, folder):
    return tbframe.Logs(path, join=True).files().set_index("folder")["reason"][folder]


def test_a_chain_of_resumes_takes_the_first_name_and_loses_its_abandoned_branches(train, tmp_path):
    train("v0", range(0, 100, 10), lr=1, max_epochs=1, output_dir="a")
    train("v1", range(60, 200, 10), lr=1, max_epochs=2, output_dir="b", ckpt_path="last.ckpt")
    train("v2", range(200, 300, 10), lr=1, max_epochs=3, output_dir="c", ckpt_path="later.ckpt")
    assert joined(tmp_path) == joined(tmp_path, "resumes") == {"v0": ["v0", "v1", "v2"]}
    assert joined(tmp_path, "subfolders") == joined(tmp_path, False) == apart("v0", "v1", "v2")
    frame = read_every_way(tmp_path, join=True, hparams=True)
    assert frame["step"].tolist() == [*range(0, 300, 10)]
    assert set(frame["max_epochs"]) == {3}
    assert "resumes 'v0'" in reason(tmp_path, "v1")
    assert tbframe.Logs(tmp_path, join=True).stats.bytes_read == 0


@pytest.mark.parametrize(
    "steps", [range(20), range(1, 21), range(49, 1000, 50), range(512, 2048, 256)]
)
def test_versions_with_equal_configs_that_each_start_from_the_beginning(train, tmp_path, steps):
    for number in range(6):
        train(f"version_{number}", steps[: 2 + number], lr=1)
    assert joined(tmp_path) == apart(*(f"version_{number}" for number in range(6)))
    tbframe.read_tfevents(tmp_path, hparams=True).tb.across_runs("lr")


@pytest.mark.parametrize("steps", [[500, 1000, 1500], [500, 501, 502], [500, 900], [10, 20, 30]])
def test_a_run_that_begins_long_after_its_sibling_ended(train, tmp_path, steps):
    train("a", range(4))
    train("b", steps)
    assert joined(tmp_path) == apart("a", "b")


@pytest.mark.parametrize("sweep", range(6))
def test_seeds_whose_episodes_shorten_as_they_learn(train, tmp_path, sweep):
    chance, names = random.Random(sweep), [f"DQN_{number}" for number in range(8)]
    for name in names:
        lengths = [int(chance.uniform(0.4, 1.5) * (90 + 350 * 0.97**n)) for n in range(400)]
        train(name, [*accumulate(lengths)][3::4])
    assert joined(tmp_path) == apart(*names)
    tbframe.read_tfevents(tmp_path).tb.across_runs()


@pytest.mark.parametrize("warm_up", [1000, 10_000])
def test_a_run_whose_training_tags_wait_for_a_warm_up(train, tmp_path, warm_up):
    steps = range(800, 20_001, 800)
    for name, first in (("SAC_1", 0), ("SAC_2", warm_up)):
        later = [step for step in steps if step > first]
        train(name, {"reward": steps, "actor_loss": later, "critic_loss": later})
    assert joined(tmp_path) == apart("SAC_1", "SAC_2")


@pytest.mark.parametrize("validated", [[599], [0, 599], [599, 699], [0, 599, 699], [500, 699]])
def test_a_resume_that_has_hardly_validated(train, tmp_path, validated):
    for name, first, steps in (("v0", 9, range(99, 500, 100)), ("v1", 509, validated)):
        train(name, {"loss": range(first, steps[-1] + 1, 10), "val": steps, "acc": steps}, lr=1)
    assert joined(tmp_path) == {"v0": ["v0", "v1"]}


@pytest.mark.parametrize("broken", [["v0"], ["v1"], ["v0", "v1"]], ids=" ".join)
def test_values_that_cannot_be_read_do_not_agree(train, tmp_path, broken):
    train("v0", range(70), lr=1)
    train("v1", range(50, 90), lr=2)
    for name in broken:
        (tmp_path / name / "config.json").write_text('{"lr": [')
    assert joined(tmp_path) == apart("v0", "v1")
    assert "those of 'v0' could not be read" in reason(tmp_path, "v1")


def test_siblings_that_overlap_in_time_or_differ_in_a_setting(train, tmp_path):
    train("x/a", range(100))
    train("x/b", range(50, 150), at=10)
    train("y/a", range(100), lr=1)
    train("y/b", range(50, 150), lr=2)
    assert joined(tmp_path) == apart("x/a", "x/b", "y/a", "y/b")
    assert "differs from 'y/a' in 'lr'" in reason(tmp_path, "y/b")


@pytest.mark.parametrize("evidence", ["none", "a checkpoint", "repeated values", "a seed"])
def test_a_resume_with_two_possible_parents(train, tmp_path, evidence):
    seeds = [{"data_seed": number} if evidence == "a seed" else {} for number in range(2)]
    train("v0", range(4, 110, 5), **seeds[0])
    train("v1", range(4, 200, 5), **seeds[1])
    train("v2", range(84, 200, 5), seed="v0" * (evidence == "repeated values"), **seeds[0])
    if evidence == "a checkpoint":
        for name in ("v0/checkpoints/epoch=3-step=80.ckpt", "v1/checkpoints/epoch=9-step=200.ckpt"):
            (tmp_path / name).parent.mkdir()
            (tmp_path / name).touch()
    if evidence == "none":
        assert joined(tmp_path) == apart("v0", "v1", "v2")
        assert "could resume any of 'v0', 'v1'" in reason(tmp_path, "v2")
    else:
        assert joined(tmp_path) == {"v0": ["v0", "v2"], "v1": ["v1"]}


@pytest.mark.parametrize("ends", [[120, 200], [140, 120, 200], [140, 120, 130, 200]])
def test_further_attempts_from_the_same_checkpoint(train, tmp_path, ends):
    train("version_0", range(110))
    for number, end in enumerate(ends, 1):
        train(f"version_{number}", range(100, end))
    assert list(joined(tmp_path)) == ["version_0"]
    assert read_every_way(tmp_path, join=True)["step"].tolist() == [*range(200)]


@pytest.mark.parametrize("second", [100, 120])
def test_numbered_forks_that_differ_in_a_value_their_trunk_lacks(train, tmp_path, second):
    train("pretrain", range(130))
    train("tune1", range(100, 140), lr=1)
    train("tune2", range(second, 200), lr=2)
    assert joined(tmp_path) == apart("pretrain", "tune1", "tune2")


def test_forks_are_left_apart_unless_they_are_named(train, tmp_path):
    train("trunk", range(100))
    for name, end in (("short", 150), ("long", 200), ("longest", 250)):
        train(name, range(100, end))
    assert joined(tmp_path) == apart("long", "longest", "short", "trunk")
    assert "one of several that go on from 'trunk'" in reason(tmp_path, "short")
    join = {"a": ["trunk", "short"], "b": ["trunk", "long"]}
    assert joined(tmp_path, join) == {
        "a": ["short", "trunk"],
        "b": ["long", "trunk"],
        "longest": ["longest"],
    }
    assert tbframe.Logs(tmp_path, join=join).runs()["count"].tolist() == [150, 200, 150]
    lazy = pytest.importorskip("tbframe.dask").read_tfevents(tmp_path, join=join, npartitions=3)
    assert lazy.map_partitions(len).compute().tolist() == [150, 200, 150]


def test_nemos_earlier_attempts_are_parts_of_their_parent(train, tmp_path):
    train("exp/run_0", range(50))
    train("exp/run_1", range(40, 90))
    train("exp", range(80, 120))
    for seed in range(2):
        train(f"seeds/run_{seed}", range(50))
    train("seeds", range(50))
    assert joined(tmp_path) == {
        "exp": ["exp", "exp/run_0", "exp/run_1"],
        **apart("seeds", "seeds/run_0", "seeds/run_1"),
    }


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
def test_experiments_that_are_named_like_phases(train, tmp_path, names):
    for name in names:
        train(name, range(3))
    assert joined(tmp_path) == apart(*names)
    assert joined(tmp_path / names[0]) == apart(names[0])


@pytest.mark.parametrize("beams", [1, 2])
def test_evaluations_with_no_training_are_a_sweep_if_their_values_differ(tmp_path, beams):
    for name, value in (("eval_a", 1), ("eval_b", beams)):
        write(tmp_path / "x" / name, plugin(T0, beams=value), curve(range(3)))
    assert list(joined(tmp_path)) == (["x"] if beams == 1 else ["x/eval_a", "x/eval_b"])


def test_phases_go_under_their_parent_and_prefix_their_tags(train, tmp_path):
    for name in ("a/train", "a/validation", "b", "b/eval_x", "b/other", "b/valid1", "test"):
        train(name, range(3))
    frame = read_every_way(tmp_path, join="subfolders", steps=0)
    assert frame[["run", "tag"]].to_numpy().tolist() == [
        ["a", "train/loss"], ["a", "validation/loss"], ["b", "eval_x/loss"], ["b", "loss"],
        ["b", "valid1/loss"], ["b/other", "loss"], ["test", "loss"],
    ]  # fmt: skip
    assert joined(tmp_path / "a") == {"a": ["train", "validation"]}
    assert joined({"x": tmp_path / "a"}) == {"x": ["x/train", "x/validation"]}
    assert set(read_every_way(tmp_path, join={"x": "a/*"}, runs="x")["tag"]) == {
        "train/loss",
        "validation/loss",
    }


def test_a_keras_training_that_was_resumed_elsewhere_or_run_again(train, tmp_path):
    for number, (run, steps) in enumerate([("1", range(5)), ("2", range(3, 9))]):
        for phase in ("train", "validation"):
            train(f"fit/{run}/{phase}", steps, at=100 * number)
    assert read_every_way(tmp_path, join=True)["step"].tolist() == [*range(9)] * 2
    write(
        tmp_path / "fit/2/train",
        version(T0 + 999),
        curve(range(2), time=T0 + 999),
        name="tfevents.2",
    )
    frame = read_every_way(tmp_path, join=True)
    assert frame[["tag", "step"]].to_numpy().tolist() == [["train/loss", 0], ["train/loss", 1]]
    split = read_every_way(tmp_path, join=True, restarts="split")
    assert split["run"].value_counts().to_dict() == {"fit/1#1": 18, "fit/1#2": 2}


def test_an_evaluation_that_is_run_again_does_not_erase_the_training(train, tmp_path):
    train("a", range(3))
    train("a/eval", range(10))
    write(tmp_path / "a/eval", curve(range(10), time=T0 + 10**5), name="tfevents.2")
    assert read_every_way(tmp_path, join=True)["tag"].value_counts().to_dict() == {
        "eval/loss": 10,
        "loss": 3,
    }


def test_the_folders_of_tensorboardx(tmp_path):
    with SummaryWriter(str(tmp_path / "a")) as writer:
        for step in range(3):
            writer.add_scalars("loss", {"train": 1, "val": 2}, step)
            writer.add_scalars("top 1/acc", {"x": 3}, step)
        writer.add_hparams({"lr": 0.5}, {"score": 4})
    frame = read_every_way(tmp_path, join=True, steps=0, hparams=True)
    assert set(zip(frame["run"], frame["lr"], strict=True)) == {("a", 0.5)}
    assert dict(zip(frame["tag"], frame["value"], strict=True)) == {
        "loss/train": 1, "loss/val": 2, "top_1/acc/x": 3, "hparams/score": 4,
    }  # fmt: skip


def test_trials_that_each_call_add_hparams_stay_apart(tmp_path):
    write(tmp_path / "sweep", version())
    for lr in (1, 2):
        write(tmp_path / f"sweep/17.{lr}", plugin(lr=lr), scalar("score", 0, lr))
    assert joined(tmp_path) == apart("sweep", "sweep/17.1", "sweep/17.2")
    assert "differ in 'lr'" in reason(tmp_path, "sweep/17.1")


def test_bad_arguments_are_named(train, tmp_path):
    train("a", range(2))
    train("b", range(2))
    with pytest.raises(ValueError, match=r"join='all' is not valid.*'resumes'"):
        tbframe.Logs(tmp_path, join="all")
    with pytest.raises(ValueError, match="'a' to other runs"):
        tbframe.read_tfevents(tmp_path, join={"a": "b"})
    with pytest.warns(tbframe.SelectionWarning, match="No run matches 'c'"):
        assert set(tbframe.read_tfevents(tmp_path, join={"x": ["b", "c"]})["run"]) == {"a", "x"}


def test_pickled_logs_keep_their_options(train, tmp_path):
    train("a", range(5))
    train("b", range(5, 9))
    logs = pickle.loads(pickle.dumps(tbframe.Logs(tmp_path, join=True)))
    assert (logs.runs()["count"].tolist(), logs.stats.bytes_read) == ([9], 0)
