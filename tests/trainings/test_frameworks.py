"""What the frameworks write by default, read as their users would."""

import json
import shutil

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy import stats

import tbframe
from tests.events import read_and_warnings, read_every_way

pytestmark = pytest.mark.filterwarnings("ignore::tbframe.RestartWarning")


def values(frame, run, tag):
    return frame.loc[(frame["run"] == run) & (frame["tag"] == tag), "value"].tolist()


def test_every_row_as_logged_is_what_tensorboard_finds(frameworks):
    answers = pd.read_csv(frameworks / "events.csv").query("kind == 'scalars'")
    for logdir, expected in answers.groupby("logdir"):
        frame = tbframe.read_tfevents(frameworks / logdir, join=False, restarts="keep")
        found = frame.groupby(["run", "tag"], observed=True).size()
        assert found.to_dict() == expected.set_index(["run", "tag"])["events"].to_dict()


def test_lightning_under_hydra(frameworks):
    frame = read_every_way(frameworks / "lightning-hydra", hparams=True)
    runs = [f"{job}/lightning_logs/version_0" for job in range(4)]
    assert [len(values(frame, run, "train_loss_step")) for run in runs] == [40] * 4
    assert frame.groupby("run", observed=False)["seed"].max().to_dict() == dict(
        zip(runs, [0, 1] * 2, strict=True)
    )
    best = frame.tb.best("val_loss", "min", by="lr").set_index("lr")
    assert (best["n"][0.01], best["mean"][0.01]) == (2, pytest.approx(0.3735, abs=1e-4))
    assert values(frame, runs[3], "hp_metric") == []
    reported = json.loads((frameworks / "lightning-hydra/3/truth.json").read_text())["val"]
    assert values(frame, runs[3], "val_loss") == [epoch["val_loss"] for epoch in reported.values()]


def test_a_new_trainers_test_or_validation_drops_nothing(frameworks):
    frame, said = read_and_warnings(frameworks / "lightning-evaluated")
    assert not said
    logged = tbframe.read_tfevents(frameworks / "lightning-evaluated", restarts="keep")
    assert len(frame) == len(logged.query("tag != 'hp_metric' or value != -1"))
    assert not tbframe.Logs(frameworks / "lightning-evaluated").files()["dropped"].any()


def test_the_hugging_face_trainer(frameworks):
    frame = read_every_way(frameworks / "trainer", hparams="varying")
    base, _, resumed = frame["run"].cat.categories
    assert values(frame, resumed, "eval/loss") == values(frame, base, "eval/loss")
    assert list(frame.columns[5:]) == ["output_dir", "per_device_train_batch_size", "learning_rate"]
    best = frame.tb.best("eval/loss", "min", by="learning_rate").set_index("learning_rate")
    assert (best["n"][0.01], best["mean"][0.01]) == (2, pytest.approx(1.1901, abs=1e-4))


def test_a_trainer_that_evaluates_on_other_data(frameworks):
    frame, said = read_and_warnings(frameworks / "trainer-evaluated", hparams="varying")
    assert not said
    last = frame.query("tag in ['eval/loss', 'eval/loss#1'] and step == 30")
    assert last["tag"].tolist() == ["eval/loss", "eval/loss", "eval/loss#1"]
    assert last["n_embd"].tolist() == [8, 32, 32]
    assert last["value"].tolist()[1:] == pytest.approx([0.2596, 6.732], abs=1e-3)


def test_keras(frameworks):
    frame = read_every_way(frameworks / "keras", hparams=True)
    assert list(frame["run"].cat.categories) == ["run-0", "run-1", "run-2"]
    best = frame.tb.best("validation/epoch_loss", "min", by=["units", "dropout"])
    chosen = best.set_index(["units", "dropout"]).loc[64, 0]
    assert (chosen["n"], chosen["mean"]) == (1, pytest.approx(0.5753, abs=1e-4))
    reported = json.loads((frameworks / "keras/truth.json").read_text())
    for run in frame["run"].cat.categories:
        assert values(frame, run, "train/epoch_loss") == reported[run]["loss"]
        assert values(frame, run, "validation/epoch_loss") == reported[run]["val_loss"]


@pytest.mark.parametrize("path", ["*/validation", ["run-0/validation", "run-1/validation"]])
def test_a_pattern_for_kerass_validation_keeps_the_values_of_the_parent(frameworks, path):
    root = frameworks / "keras"
    paths = root / path if isinstance(path, str) else [root / each for each in path]
    found = read_every_way(paths, hparams=True, tags="epoch_loss", steps=0)
    runs = [f"{run}/validation" for run in found["run"]]
    everything = tbframe.read_tfevents(root, hparams=True, runs=runs, tags="epoch_loss", steps=0)
    assert_frame_equal(found, everything)
    assert {"units", "dropout"} <= set(found.columns)


def test_a_keras_run_says_where_its_rows_are(frameworks):
    with pytest.warns(tbframe.SelectionWarning, match="'run-0/train', 'run-0/validation'"):
        assert read_every_way(frameworks / "keras", runs="run-0", join=False).empty
    assert len(read_every_way(frameworks / "keras", runs="run-0*", join=False))
    assert len(read_every_way(frameworks / "keras", runs="run-0"))


def test_stable_baselines(frameworks):
    last = read_every_way(frameworks / "sb3", tags="rollout/ep_rew_mean", steps="last")
    a2c, ppo = last["value"][:3], last["value"][3:]
    assert (len(last), ppo.mean(), a2c.mean()) == pytest.approx((6, 43.47, 28.95), abs=0.01)
    assert stats.ttest_ind(ppo, a2c, equal_var=False).pvalue == pytest.approx(0.0079, abs=1e-4)


def test_plain_torch(frameworks):
    logs = tbframe.Logs(frameworks / "torch")
    assert logs.runs()["run"].tolist() == ["exp_a", "exp_b", "video"]
    frame = read_every_way(frameworks / "torch", runs="exp_a", hparams=True)
    assert set(frame["tag"]) == {
        "accuracy",
        "lr",
        "loss/train",
        "loss/val",
        "metrics/acc/train",
        "metrics/acc/val",
        "hparams/accuracy",
        "hparam/loss",
    }
    assert min(values(frame, "exp_a", "loss/val")) == pytest.approx(0.19)
    assert len(frame.columns) > 5


@pytest.mark.parametrize(
    "folder", ["lightning-hydra", "trainer", "trainer-evaluated", "keras", "sb3", "torch"]
)
def test_joined_runs_are_pooled_without_a_warning(frameworks, folder):
    assert len(tbframe.read_tfevents(frameworks / folder).assign(g=1).tb.across_runs("g"))


@pytest.mark.parametrize("folder", ["lightning-hydra", "trainer", "keras", "torch"])
@pytest.mark.parametrize(
    "options", [{}, {"hparams": "varying", "runs": "*[3b2]*"}, {"restarts": "split"}], ids=str
)
def test_dask_joins_alike(frameworks, folder, options):
    lazy = pytest.importorskip("tbframe.dask").read_tfevents(
        frameworks / folder, npartitions=2, **options
    )
    expected = tbframe.read_tfevents(frameworks / folder, **options)
    assert_frame_equal(lazy.compute().reset_index(drop=True), expected, check_categorical=False)


@pytest.mark.parametrize("folder", ["lightning-hydra", "keras", "torch"])
def test_following_joins_the_files_as_they_appear(frameworks, folder, tmp_path):
    live = shutil.copytree(
        frameworks / folder, tmp_path / "live", ignore=shutil.ignore_patterns("events.*")
    )
    first, *rest = sorted((frameworks / folder).rglob("events.*"), key=lambda path: path.name)
    shutil.copy(first, live / first.relative_to(frameworks / folder))
    logs = tbframe.Logs(live)
    frame, follower = logs.read(), logs.follow()
    for path in rest:
        shutil.copy(path, live / path.relative_to(frameworks / folder))
        frame = update.apply(frame) if (update := follower.poll()) else frame
        assert_frame_equal(frame, tbframe.read_tfevents(live, cache=False))
    assert_frame_equal(frame, tbframe.read_tfevents(frameworks / folder))
