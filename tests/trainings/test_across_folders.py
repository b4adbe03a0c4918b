"""Which jobs are one training, which are forks, and above all which are neither."""

import json
import pickle
import random
from itertools import accumulate

import pytest
from pandas.testing import assert_frame_equal

import tbframe
from tests.events import T0, curve, image, read_every_way, version, write
from tests.trainings.folders import apart, by_step, points

pytestmark = pytest.mark.filterwarnings("ignore::tbframe.RestartWarning")


def test_a_chain_of_resumes_takes_the_first_name_and_loses_its_abandoned_branches(disk):
    disk.launch("v0", range(0, 100, 10), lr=1, max_epochs=1, output_dir="a")
    disk.launch("v1", range(60, 200, 10), lr=1, max_epochs=2, output_dir="b", ckpt_path="last.ckpt")
    disk.launch("v2", range(200, 300, 10), lr=1, max_epochs=3, output_dir="c", ckpt_path="x.ckpt")
    assert disk.folders() == disk.folders(join="resumes") == {"v0": ["v0", "v1", "v2"]}
    assert disk.folders(join="subfolders") == disk.folders(join=False) == apart("v0", "v1", "v2")
    frame = read_every_way(disk.root, hparams=True)
    assert frame["step"].tolist() == [*range(0, 300, 10)]
    assert set(frame["max_epochs"]) == {3}
    assert "resumes 'v0'" in disk.reason("v1")
    assert tbframe.Logs(disk.root).stats.bytes_read == 0
    assert disk.steps(runs="v1") == {"v0": {"loss": [*range(60, 200, 10)]}}
    assert disk.steps(runs="v0") == disk.steps()
    assert disk.steps(exclude="v2")["v0"]["loss"][-1] == 190
    assert list(
        tbframe.read_tfevents({"a": disk.root / "v0", "b": disk.root / "v1"})["run"].unique()
    ) == ["a", "b"]


def lagging(first, last):
    """Stable-Baselines3 logs its losses only from the second rollout of each call."""
    steps = range(first, last + 1, 2048)
    return by_step(
        points("rollout/ep_rew_mean", steps), *(points(f"train/{t}", steps[1:]) for t in "abc")
    )


@pytest.mark.parametrize(
    ("names", "first", "second"),
    [
        (
            ["20260101_120000/vis_data", "20260102_090000/vis_data"],
            range(50, 501, 50),
            range(550, 1001, 50),
        ),
        (["PPO_3", "PPO_4"], lagging(2048, 20480), lagging(22528, 40960)),
        (["part1/PPO_0", "part2/PPO_0"], lagging(2048, 20480), lagging(22528, 40960)),
        (["x/1/tb/version_0", "y/2/tb/version_0"], range(100), range(90, 200)),
        (["v0", "v1"], range(10, 2000, 10), [("loss", 2000, 1)]),
    ],
    ids=["MMEngine", "SB3", "cousins", "far cousins", "one point"],
)
def test_jobs_that_go_on(disk, names, first, second):
    disk.launch(names[0], first)
    disk.launch(names[1], second)
    assert disk.folders() == {names[0]: names}
    assert disk.forks() == {}


def test_steps_that_start_over_in_a_new_folder_while_the_epoch_goes_on(disk):
    for name, steps, first in (("v0", range(30), 0), ("v1", range(20), 3)):
        epochs = [("epoch", step, first + step // 10) for step in steps]
        disk.launch(name, by_step(points("loss", steps), epochs))
    assert disk.steps() == {"v0": {"epoch": [*range(50)], "loss": [*range(50)]}}


def test_a_seamless_parent_beats_one_that_overlaps(disk):
    for name, steps in (
        ("continuous", range(1, 11)),
        ("stopped", range(1, 6)),
        ("resumed", range(6, 11)),
    ):
        disk.launch(name, steps)
    assert disk.folders() == {"continuous": ["continuous"], "stopped": ["resumed", "stopped"]}


def test_a_probe_erases_nothing(disk):
    disk.launch("reference", range(1, 101))
    disk.launch("probe", range(51, 71))
    assert disk.steps() == {
        "probe": {"loss": [*range(51, 71)]},
        "reference": {"loss": [*range(1, 101)]},
    }
    assert disk.forks() == {"probe": ("reference", 50)}
    assert "a fork of 'reference'" in disk.reason("probe")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (range(100), range(60, 100)),
        (range(40, 100), range(80, 150)),
        (
            points("a", range(99)) + points("b", range(99)),
            points("a", range(80, 150)) + points("c", range(80, 150)),
        ),
    ],
    ids=["the same end", "no beginning", "other tags"],
)
def test_an_overlap_that_any_run_could_have_drops_nothing(disk, first, second):
    disk.launch("x", first)
    disk.launch("y", second)
    assert disk.folders() == apart("x", "y")
    (disk.root / "x" / f"checkpoint-{disk.forks()['y'][1]}").touch()
    assert disk.folders() == {"x": ["x", "y"]}


def test_a_later_experiment_leaves_a_chain_alone(disk):
    disk.launch("first", range(100))
    disk.launch("second", range(95, 400))
    disk.launch("cooldown", range(70, 120))
    assert disk.folders() == {"first": ["first", "second"], "cooldown": ["cooldown"]}
    assert disk.forks() == {"cooldown": ("first", 69)}


def test_forks_are_left_apart_unless_they_are_named(disk):
    disk.launch("trunk", range(100))
    for name, end in (("straight", 150), ("curves", 200), ("longest", 250)):
        disk.launch(name, range(100, end))
    assert disk.folders() == apart("curves", "longest", "straight", "trunk")
    assert disk.forks() == dict.fromkeys(["curves", "longest", "straight"], ("trunk", 99))
    assert "one of several that go on from 'trunk'" in disk.reason("straight")
    join = {"a": ["trunk", "straight"], "b": ["trunk", "curves"]}
    assert tbframe.Logs(disk.root, join=join).runs()["count"].tolist() == [150, 200, 150]
    lazy = pytest.importorskip("tbframe.dask").read_tfevents(disk.root, join=join, npartitions=3)
    assert lazy.map_partitions(len).compute().tolist() == [150, 200, 150]


@pytest.mark.parametrize("order", ["rising", "shuffled"])
def test_versions_that_begin_anywhere_but_at_epoch_0(disk, order):
    firsts = [49 + 50 * (number * 80 // 32) for number in range(33)]
    if order == "shuffled":
        random.Random(0).shuffle(firsts)
    for number, first in enumerate(firsts):
        steps = range(first, first + 150, 50)
        epochs = [("epoch", step, epoch) for epoch, step in enumerate(steps)]
        disk.launch(f"version_{number}", by_step(points("loss", steps), epochs))
    assert len(disk.folders()) == 33
    assert disk.forks() == {}


@pytest.mark.parametrize(
    ("one", "other", "runs"),
    [
        ({"drop_path": 0.1}, {"drop_path": 0.2}, 2),
        ({"data_path": "/data/a"}, {"data_path": "/data/b"}, 2),
        ({"run_name": "small"}, {"run_name": "large"}, 2),
        ({"resume": False, "load_from": None}, {"resume": False, "load_from": "x.pth"}, 2),
        ({"master_addr": "node17"}, {"master_addr": "node4"}, 1),
        ({"act": "<function gelu at 0x7f01a2>"}, {"act": "<function gelu at 0x7f9bc4>"}, 1),
        ({"consumed_train_samples": 0}, {"consumed_train_samples": 6400}, 1),
    ],
    ids=lambda value: str(value) if isinstance(value, int) else next(iter(value)),
)
def test_seamless_jobs_whose_settings_differ(disk, one, other, runs):
    disk.launch("a", range(100), lr=1, **one)
    disk.launch("b", range(100, 200), lr=1, **other)
    assert len(disk.folders()) == runs


@pytest.mark.parametrize(
    "path", ["/scratch/exp/j1/checkpoints/step_300.pt", "../j1/last.ckpt", r"D:\exp\j1"]
)
def test_a_declared_parent_is_believed_among_look_alikes_and_over_a_gap(disk, path):
    for job in ("j1", "j2"):
        disk.launch(f"{job}/tensorboard", range(0, 300 if job == "j2" else 250, 10), lr=1)
    disk.launch("j3/tensorboard", range(300, 500, 10), lr=1, resume_from=path)
    disk.launch("j4/tensorboard", points("accuracy", [0]), lr=0, mode="test", resume_from=path)
    assert disk.folders()["j1/tensorboard"] == [f"j{job}/tensorboard" for job in (1, 3, 4)]
    assert tbframe.Logs(disk.root).hparams(["lr"])["lr"].tolist() == [1, 1]
    assert "mode" not in tbframe.Logs(disk.root).hparams()


def test_declared_forks(disk):
    disk.launch("base", range(100), lr=1)
    disk.launch("slower", range(100, 200), lr=0.1, resume_from="base/checkpoint-100")
    disk.launch("tuned", range(50), lr=1, resume_from="base/checkpoint-80")
    assert disk.folders() == apart("base", "slower", "tuned")
    assert disk.forks() == {"slower": ("base", 99), "tuned": ("base", 80)}
    assert "differs in 'lr'" in disk.reason("slower")


def test_isaac_labs_pattern_names_the_last_run_that_matches(disk):
    for name in ("2026-01-01_a", "2026-01-02_b"):
        disk.launch(name, range(100), resume=False, load_run=".*")
    disk.launch("2026-01-03_c", range(100, 200), resume=True, load_run=".*_a")
    assert disk.folders()["2026-01-01_a"] == ["2026-01-01_a", "2026-01-03_c"]


@pytest.mark.parametrize("sign", ["none", "it ended last", "fine steps", "a checkpoint"])
def test_among_look_alikes_steps_alone_could_be_chance(disk, sign):
    stride = 1 if sign == "fine steps" else 50
    ends = {"a": 3000, "b": 2000, "c": 1000}
    for name in "acb" if sign == "it ended last" else "abc":
        disk.launch(name, range(stride, ends[name] + 1, stride))
    if sign == "a checkpoint":
        (disk.root / "b" / "checkpoint-2000").touch()
    disk.launch("d", range(2000 + stride, 2501, stride))
    assert disk.folders()["b"] == (["b"] if sign == "none" else ["b", "d"])


@pytest.mark.parametrize("evidence", ["none", "a checkpoint", "repeated values", "a seed"])
def test_a_resume_with_two_possible_parents(disk, evidence):
    seeds = [{"data_seed": number} if evidence == "a seed" else {} for number in range(2)]
    disk.launch("v0", range(4, 110, 5), seed="v0", **seeds[0])
    disk.launch("v1", range(4, 200, 5), **seeds[1])
    disk.launch("v2", range(84, 200, 5), seed="v0" if "values" in evidence else None, **seeds[0])
    if evidence == "a checkpoint":
        for name in ("v0/checkpoints/epoch=3-step=80.ckpt", "v1/checkpoints/epoch=9-step=200.ckpt"):
            (disk.root / name).parent.mkdir()
            (disk.root / name).touch()
    if evidence == "none":
        assert disk.folders() == apart("v0", "v1", "v2")
        assert "could resume any of 'v0', 'v1'" in disk.reason("v2")
    else:
        assert disk.folders() == {"v0": ["v0", "v2"], "v1": ["v1"]}


@pytest.mark.parametrize(
    "steps", [range(20), range(1, 21), range(49, 1000, 50), range(512, 2048, 256)]
)
def test_versions_with_equal_configs_that_each_start_from_the_beginning(disk, steps):
    for number in range(5):
        disk.launch(f"version_{number}", steps[: 1 + number], lr=1)
    assert disk.folders() == apart(*(f"version_{number}" for number in range(5)))


@pytest.mark.parametrize("steps", [[500, 1000, 1500], [500, 501, 502], [500, 900], [10, 20, 30]])
def test_a_run_that_begins_long_after_its_sibling_ended(disk, steps):
    disk.launch("a", range(4))
    disk.launch("b", iter(steps))
    assert (disk.folders(), disk.forks()) == (apart("a", "b"), {})


@pytest.mark.parametrize("sweep", range(6))
def test_seeds_whose_episodes_shorten_as_they_learn(disk, sweep):
    chance, names = random.Random(sweep), [f"DQN_{number}" for number in range(8)]
    for name in names:
        lengths = [int(chance.uniform(0.4, 1.5) * (90 + 350 * 0.97**n)) for n in range(400)]
        disk.launch(name, iter([*accumulate(lengths)][3::4]))
    assert (disk.folders(), disk.forks()) == (apart(*names), {})


@pytest.mark.parametrize(("warm_up", "stride"), [(1000, 800), (10_000, 800), (10_000, 100)])
def test_a_run_whose_training_tags_wait_for_a_warm_up(disk, warm_up, stride):
    for name, first in (("SAC_1", 0), ("SAC_2", warm_up)):
        later = [step for step in range(stride, 20_001, stride) if step > first]
        rewards = points("reward", range(800, 20_001, 800))
        disk.launch(name, by_step(rewards, points("actor_loss", later), points("q_loss", later)))
    assert (disk.folders(), disk.forks()) == (apart("SAC_1", "SAC_2"), {})


@pytest.mark.parametrize("validated", [[599], [0, 599], [599, 699], [0, 599, 699], [500, 699]])
def test_a_resume_that_has_hardly_validated(disk, validated):
    for name, first, steps in (("v0", 9, range(99, 500, 100)), ("v1", 509, validated)):
        trained = points("loss", range(first, steps[-1] + 1, 10))
        disk.launch(name, trained + points("val", steps) + points("acc", steps), lr=1)
    assert disk.folders() == {"v0": ["v0", "v1"]}


@pytest.mark.parametrize("broken", [["v0"], ["v1"], ["v0", "v1"]], ids=" ".join)
def test_values_that_cannot_be_read_do_not_agree(disk, broken):
    disk.launch("v0", range(70), lr=1)
    disk.launch("v1", range(50, 90), lr=2)
    for name in broken:
        (disk.root / name / "config.json").write_text('{"lr": [')
    assert disk.folders() == apart("v0", "v1")
    assert "those of 'v0' could not be read" in disk.reason("v1")


def test_siblings_that_overlap_in_time_or_differ_in_a_setting(disk):
    disk.launch("x/a", range(100), at=0)
    disk.launch("x/b", range(60, 150), at=10)
    disk.launch("y/a", points("other_loss", range(100)), lr=1)
    disk.launch("y/b", points("other_loss", range(60, 150)), lr=2)
    assert disk.folders() == apart("x/a", "x/b", "y/a", "y/b")
    assert "differs from 'y/a' in 'lr'" in disk.reason("y/b")


@pytest.mark.parametrize("ends", [[105, 200], [120, 200], [140, 120, 200], [140, 120, 130, 200]])
def test_further_attempts_from_the_same_checkpoint(disk, ends):
    disk.launch("version_0", range(110))
    for number, end in enumerate(ends, 1):
        disk.launch(f"version_{number}", range(100, end))
    assert disk.steps() == {"version_0": {"loss": [*range(200)]}}


def test_a_resume_joins_once_it_or_its_own_resume_has_got_as_far(disk):
    disk.launch("v0", range(150))
    disk.launch("v1", range(100, 120))
    assert disk.forks() == {"v1": ("v0", 99)}
    disk.launch("v2", range(120, 200))
    assert disk.steps() == {"v0": {"loss": [*range(200)]}}


@pytest.mark.parametrize("second", [100, 120])
def test_numbered_forks_that_differ_in_a_value_their_trunk_lacks(disk, second):
    disk.launch("pretrain", range(130))
    disk.launch("tune1", range(100, 140), lr=1)
    disk.launch("tune2", range(second, 200), lr=2)
    assert disk.folders() == apart("pretrain", "tune1", "tune2")


def test_a_resume_elsewhere_of_a_folders_latest_training(disk):
    disk.launch("a", range(30))
    disk.launch("a", range(100))
    disk.launch("b", range(100, 150))
    assert disk.steps() == {"a": {"loss": [*range(150)]}, "a#1": {"loss": [*range(30)]}}


def test_nemos_earlier_attempts_are_parts_of_their_parent(disk):
    disk.launch("exp/run_0", range(50))
    disk.launch("exp/run_1", range(40, 90))
    disk.launch("exp", range(80, 120))
    for folder in ("seeds/run_0", "seeds/run_1", "seeds"):
        disk.launch(folder, range(50))
    assert disk.folders() == {
        "exp": ["exp", "exp/run_0", "exp/run_1"],
        **apart("seeds", "seeds/run_0", "seeds/run_1"),
    }


def test_join_by_names_a_run_after_a_setting(disk):
    disk.launch("1", range(10), run_name="x", lr=1)
    disk.launch("2", range(50), run_name="x", lr=1)
    disk.launch("3", range(80, 120), run_name="x", lr=1)
    disk.launch("4", range(50), run_name="y", lr=1)
    disk.launch("5", range(5))
    expected = {"5": ["5"], "x": ["2", "3"], "x#1": ["1"], "y": ["4"]}
    assert disk.folders(join_by="run_name") == expected
    assert list(disk.steps(join_by="run_name", runs="y")) == ["y"]
    with pytest.warns(tbframe.SelectionWarning, match="matches 'runname'. Did you mean 'run_name'"):
        tbframe.read_tfevents(disk.root, join_by="runname")
    with pytest.raises(TypeError, match=r"join_by=\['lr'\] is not valid"):
        tbframe.Logs(disk.root, join_by=["lr"])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"runs": "v1"},
        {"runs": "*#1", "hparams": True},
        {"exclude": "other", "hparams": "varying"},
        {"join_by": "lr"},
        {"restarts": "keep"},
    ],
    ids=str,
)
def test_dask_makes_the_same_runs_and_still_divides_them(disk, options):
    for name, steps, lr in [("v0", range(20), 1), ("v0", range(90), 1), ("v1", range(80, 200), 1)]:
        disk.launch(name, steps, lr=lr)
    disk.launch("other", range(200), lr=2)
    lazy = pytest.importorskip("tbframe.dask").read_tfevents(disk.root, npartitions=2, **options)
    expected = tbframe.read_tfevents(disk.root, **options)
    assert_frame_equal(lazy.compute().reset_index(drop=True), expected, check_categorical=False)
    assert lazy.npartitions == min(2, expected["run"].nunique())


@pytest.mark.parametrize("is_resumed", [False, True])
def test_one_run_of_many_needs_only_the_heads_of_the_others(tmp_path, is_resumed):
    for number in range(6):
        first = 200 if is_resumed and number == 5 else 0
        began, steps = T0 + 10**4 * number, range(first, first + (200 if number == 4 else 100))
        pictures = [image("i", step, bytes(40_000), began + at) for at, step in enumerate(steps)]
        rows = zip(curve(steps, time=began), pictures, strict=True)
        write(tmp_path / f"run{number}", version(began), [each for pair in rows for each in pair])
    assert len(tbframe.read_tfevents(tmp_path, runs="run4")) == (300 if is_resumed else 200)
    assert tbframe.cache_info().files == (6 if is_resumed else 1)


def test_bad_arguments_are_named(disk):
    disk.launch("a", range(2))
    disk.launch("b", range(2))
    with pytest.raises(ValueError, match=r"join='all' is not valid.*'resumes'"):
        tbframe.Logs(disk.root, join="all")
    with pytest.raises(ValueError, match="'a' to other runs"):
        tbframe.read_tfevents(disk.root, join={"a": "b"})
    with pytest.warns(tbframe.SelectionWarning, match="No run matches 'c'"):
        assert set(tbframe.read_tfevents(disk.root, join={"x": ["b", "c"]})["run"]) == {"a", "x"}
    with pytest.warns(tbframe.SelectionWarning, match="No run matches 'c'"):
        assert set(tbframe.read_tfevents(disk.root, exclude=["b", "c"])["run"]) == {"a"}


def test_pickled_logs_keep_their_options(disk):
    disk.launch("a", range(5))
    disk.launch("b", range(5, 9))
    disk.launch("c", range(5))
    logs = pickle.loads(pickle.dumps(tbframe.Logs(disk.root, join=False, exclude="c")))
    assert (logs.runs()["count"].tolist(), logs.stats.bytes_read) == ([5, 4], 0)


def test_a_config_that_changes_is_judged_anew(disk):
    disk.launch("a", range(50), lr=1)
    disk.launch("b", range(50, 90), lr=2)
    follower = tbframe.Logs(disk.root).follow()
    (disk.root / "b" / "config.json").write_text(json.dumps({"lr": 1, "note": "mended"}))
    assert set(follower.poll().added["run"]) == {"a"}


@pytest.mark.parametrize("names", [("decay_0.1", "decay_0.01"), ("seed1", "seed2")])
def test_numbered_experiments_are_no_attempts_at_one(disk, names):
    disk.launch("trunk", range(1, 51))
    disk.launch(names[0], range(51, 81))
    disk.launch(names[1], range(51, 101))
    assert disk.forks() == dict.fromkeys(names, ("trunk", 50))


def test_a_later_score_in_the_parents_folder_undoes_no_join(disk):
    disk.launch("a", range(100))
    disk.launch("b", range(100, 200))
    disk.launch("a", points("test", [99]))
    assert disk.steps() == {"a": {"loss": [*range(200)], "test": [99]}}


@pytest.mark.parametrize(
    ("key", "values"), [("arch", ["node2vec", "ip2p"]), ("config_file", ["a.yaml", "b.yaml"])]
)
def test_real_settings_that_look_incidental(disk, key, values):
    disk.launch("a", range(10), **{key: values[0]})
    disk.launch("b", range(10, 20), **{key: values[1]})
    assert disk.folders() == apart("a", "b")


def test_a_checkpoint_in_a_shared_output_folder_is_of_the_latest_job_that_reached_it(disk):
    disk.launch("out/runs/1", range(10, 201, 10), lr=1)
    disk.launch("out/runs/2", range(10, 131, 10), lr=1)
    disk.launch("out/runs/3", range(110, 201, 10), lr=1, resume="out/checkpoint-100")
    assert disk.folders() == apart("out/runs/1") | {"out/runs/2": ["out/runs/2", "out/runs/3"]}


def test_a_head_that_ends_within_a_late_epoch_may_go_on(disk):
    for name, first in (("a", 0), ("b", 3)):
        epochs = [("epoch", step, first + step // 5000) for step in range(15_000)]
        disk.launch(name, by_step(points("loss", range(15_000)), epochs))
    assert tbframe.read_tfevents(disk.root, runs="a", cache=False)["step"].max() == 29_999
