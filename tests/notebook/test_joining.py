"""``join`` and ``restarts`` in the explorer, on logs of the real frameworks."""

from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from tensorboardX import SummaryWriter

import tbframe
from tests.events import T0, append, curve, version, write
from tests.notebook.page import change, lines, notices, panel, sent

FRAMEWORKS = Path(__file__).parents[1] / "data" / "frameworks"


@pytest.mark.parametrize(
    ("name", "trainings"), [("keras", 3), ("lightning-hydra", 4), ("trainer", 3), ("torch", 3)]
)
def test_joining_can_be_switched_on_and_every_panel_works(explore, name, trainings):
    view = explore(FRAMEWORKS / name, join=False)
    panel(view, "sweep")
    assert not sent(view, "notices")["failures"]
    change(view, join=True)
    assert len(sent(view, "catalog")["runs"]) == trainings
    for each in sent(view, "catalog")["panels"]:
        assert panel(view, each)
    assert "join=False" not in view.code
    assert "running" not in str(sent(view, "progress")["status"])


def test_a_logs_is_joined_as_it_was_opened_and_keeps_its_join(explore):
    logs = tbframe.Logs(FRAMEWORKS / "keras", join=True)
    view = explore(logs, tags="validation/epoch_loss")
    assert view.join is True
    assert_frame_equal(view.frame, logs.read(tags="validation/epoch_loss"))
    view.join = False
    assert len(sent(view, "catalog")["runs"]) > len(logs.runs()) == 3
    assert "read_tfevents(YOUR_PATH" in view.code


def test_named_joins(tmp_path, explore):
    write(tmp_path / "a", curve([0, 1]))
    write(tmp_path / "b", curve([2, 3], time=T0 + 9))
    view = explore(tmp_path, join={"both": ["a", "b"]}, runs="both")
    assert lines(view, "loss")["both"]["x"] == [0, 1, 2, 3]
    assert sent(view, "settings")["join"] == "named"
    change(view, join=False)
    assert view.runs.value == ("a", "b")
    change(view, join="named")
    assert (view.runs.value, notices(view)) == (("both",), "")


def test_split_makes_a_run_of_each_training(tmp_path, explore):
    write(tmp_path / "a", curve(range(5)))
    write(tmp_path / "a", curve(range(3), time=T0 + 99), name="events.out.tfevents.1700000099.host")
    view = explore(tmp_path)
    assert (view.runs.value, notices(view)) == (("a", "a#1"), "")
    change(view, restarts="split")
    assert {run: len(line["x"]) for run, line in lines(view, "loss").items()} == {
        "a#1": 5,
        "a#2": 3,
    }
    assert_frame_equal(view.frame, pd.read_tfevents(tmp_path, restarts="split"))


def test_curves_are_opened_before_final_scores(explore):
    view = explore(FRAMEWORKS / "lightning-hydra", join=True)
    assert view.tags.value == ("train_loss_epoch", "train_loss_step", "val_acc", "val_loss")


@pytest.mark.filterwarnings("ignore::tbframe.RestartWarning")
@pytest.mark.parametrize("name", ["keras", "lightning-hydra", "torch"])
def test_switching_keeps_every_chosen_value_and_switching_back_the_choice(explore, name):
    view = explore(FRAMEWORKS / name, join=False)
    for first in (False, True):
        view.join = first
        for run in sent(view, "catalog")["runs"][-2:]:
            view.runs.value, view.tags.value = [run], None
            tags = list(view.frame["tag"].unique()[-1:])
            view.tags.value = tags
            value = view.frame["value"].dropna().tolist()[:1]
            view.join = not first
            assert set(value) <= set(view.frame["value"])
            assert not sent(view, "notices")["failures"]
            view.join = first
            assert (view.runs.value, view.tags.value) == ((run,), tuple(tags))


def test_switching_renames_the_x_axis_and_the_overlay(explore):
    tags = ["validation/epoch_loss", "train/epoch_loss"]
    options = {"runs": "run-1", "tags": tags, "overlay": [tags], "x": "train/epoch_learning_rate"}
    view = explore(FRAMEWORKS / "keras", join=True, **options)
    view.join = False
    assert {"run-1/train", "run-1/validation"} <= set(view.runs.value)
    assert (view.tags.value, view.x) == (("epoch_loss",), "epoch_learning_rate")
    assert view.overlay == (("epoch_loss",),)
    assert not sent(view, "notices")["failures"]


def test_names_as_tensorboard_shows_them_still_select(explore):
    view = explore(FRAMEWORKS / "keras", runs="run-1/validation", tags="epoch_loss")
    assert view.runs.value == ("run-1",)
    assert view.tags.value == ("train/epoch_loss", "validation/epoch_loss")
    view.runs.value = "run-0/train"
    assert view.runs.value == ("run-0",)


def test_a_tag_does_not_bring_those_that_joining_made_of_it(tmp_path, explore):
    with SummaryWriter(tmp_path / "a") as writer:
        for step in range(3):
            writer.add_scalars("loss", {"train": 1.0, "val": 2.0}, step)
    with SummaryWriter(tmp_path / "b") as writer:
        writer.add_scalar("loss", 3.0, 0)
    view = explore(tmp_path, live=False)
    change(view, tags=["loss"])
    assert view.frame["tag"].tolist() == ["loss"]


def test_a_picked_job_stays_selected_when_it_turns_out_to_be_a_resume(tmp_path, explore):
    write(tmp_path / "version_0", curve(range(100)))
    path = write(tmp_path / "version_1", version(T0 + 200))
    view = explore(tmp_path)
    change(view, runs=["version_1"])
    append(path, curve(range(100, 110), time=T0 + 201))
    view.refresh()
    assert view.frame["step"].tolist() == list(range(110))


def test_exclude_outlives_a_switch(sweep, explore):
    view = explore(sweep, exclude="*sgd*", tags="val/loss")
    change(view, join=False)
    assert (len(view.runs.value), notices(view)) == (6, "")
    with pytest.raises(ValueError, match="Pass exclude= to read_tfevents"):
        explore(view.frame, exclude="*seed=0")
