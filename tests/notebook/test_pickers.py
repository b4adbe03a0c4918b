import re
import subprocess
import sys
import time

import ipywidgets
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from traitlets import TraitError

import tbframe
from tests.events import curve, flipped, scalar, write
from tests.notebook.filter_cases import AWKWARD, BAD_CONDITIONS, CONDITIONS, FRAME, SEARCHES
from tests.notebook.page import click, control, listed, part, parts, text


def names(picker):
    return [name for _, name in part(picker, "list").options]


@pytest.mark.parametrize("opened", [str, tbframe.Logs, pd.read_tfevents])
def test_frame_holds_the_selected_rows_of_any_source(sweep, opened):
    runs = tbframe.RunPicker(opened("logs"), value="*sgd,seed=1")
    tags = tbframe.TagPicker(opened("logs"), value=re.compile("loss"))

    assert runs.value == ("lr=0.001,optimizer=sgd,seed=1", "lr=0.01,optimizer=sgd,seed=1")
    assert tags.value == ("train/loss", "val/loss")
    assert_frame_equal(runs.frame, pd.read_tfevents("logs", runs="*sgd,seed=1"))
    assert_frame_equal(tags.frame, pd.read_tfevents("logs", tags="*/loss"))
    runs.value = ()
    assert runs.frame.empty


def test_tags_of_another_kind(sweep):
    picker = tbframe.TagPicker("logs", kind="histograms")
    assert picker.value == ("weights",)
    assert_frame_equal(picker.frame, pd.read_tfevents("logs", kind="histograms"))


def test_value_works_with_interact_and_link():
    picker, twin, seen = tbframe.RunPicker(FRAME), tbframe.RunPicker(FRAME), []
    ipywidgets.link((picker, "value"), (twin, "value"))
    ipywidgets.interactive(lambda runs: seen.append(runs), runs=picker)

    click(picker, 1)
    twin.value = ["c", "b[1]"]

    assert seen[-2:] == [("a10",), ("b[1]", "c")]
    assert part(picker, "list").index == (2, 3)


def test_bad_arguments_say_what_is_wrong(tmp_path):
    with pytest.raises(TraitError, match=r"No tag matches 'los'\. Did you mean 'loss'"):
        tbframe.TagPicker(FRAME, value="los")
    with pytest.raises(ValueError, match=r"RunPicker\(\) needs the column 'run'"):
        tbframe.RunPicker(FRAME.drop(columns="run"))
    with pytest.raises(FileNotFoundError, match="tfevents"):
        tbframe.RunPicker(tmp_path)


@pytest.mark.parametrize(("search", "found"), SEARCHES)
def test_search_by_text_glob_or_regex_keeps_the_selection(search, found):
    picker = tbframe.RunPicker(AWKWARD)
    part(picker, "search").value = search
    assert names(picker) == found
    assert text(picker, "count") == f"Runs 4 of 4 selected, {4 - len(found)} hidden"


@pytest.mark.parametrize(("where", "found"), CONDITIONS)
def test_filter_by_hparam(where, found):
    assert names(tbframe.RunPicker(AWKWARD, where=where)) == found


def test_a_bad_filter_is_explained_in_the_widget():
    picker = tbframe.RunPicker(AWKWARD, where="layer=3")
    assert text(picker, "note") == "There is no hyperparameter 'layer'. Try 'layers'."
    for picker.where, message in BAD_CONDITIONS:
        assert message in text(picker, "note")


@pytest.mark.parametrize(
    ("button", "value"),
    [
        ("All", ("a2", "a10", "c")),
        ("None", ("c",)),
        ("Invert", ("a10", "c")),
        ("Only", ("a2", "a10")),
    ],
)
def test_buttons_act_on_the_matches(button, value):
    picker = tbframe.RunPicker(FRAME, value=["a2", "c"], search="a")
    control(picker, button).click()
    assert picker.value == value


def test_runs_show_their_last_step_and_the_hparams_that_differ():
    assert listed(tbframe.RunPicker(FRAME))[1::2] == [
        "a10 · step 1,200 · lr=0.01 · layers=3 · ema=False",
        "c · step 8 · layers=3 · ema=False",
    ]
    assert listed(tbframe.TagPicker(FRAME)) == ["acc · 1 of 4 runs", "loss · 3 of 4 runs"]


def test_damaged_and_growing_runs_are_marked(tmp_path):
    first, second, third = curve(range(3))
    write(tmp_path / "broken", first, flipped(second, 20), third)
    write(tmp_path / "done", curve(range(2)))
    write(tmp_path / "training", scalar("loss", 4, 1.0, time.time()))
    assert listed(tbframe.RunPicker(tmp_path)) == [
        "⚠ broken · step 2",
        "done · step 1",
        "● training · step 4",
    ]


def test_5000_runs_need_no_more_widgets_and_all_can_be_picked():
    runs = [f"run{n}" for n in range(5000)]
    frame = pd.DataFrame({"run": runs, "tag": "loss", "step": 0, "value": 1.0, "seed": range(5000)})
    picker = tbframe.RunPicker(frame, value=())
    assert len(list(parts(picker))) == len(list(parts(tbframe.RunPicker(FRAME))))
    assert text(picker, "note") == "The first 1,000 of 5,000 are listed."

    control(picker, "All").click()
    assert picker.value == tuple(runs)
    click(picker, *range(1, 1000))  # With Ctrl, on the first.
    assert picker.value == tuple(runs[1:])
    click(picker, *range(1000))
    assert picker.value == tuple(runs)
    click(picker, 3)
    assert picker.value == ("run3",)


def test_pickers_need_ipywidgets_alone_and_import_tbframe_not_even_that(sweep):
    script = """if True:
        import sys, tbframe
        assert "ipywidgets" not in sys.modules and "RunPicker" in dir(tbframe)
        sys.modules.update(dict.fromkeys(["anywidget", "matplotlib", "PIL"]))
        print(len(tbframe.RunPicker("logs").value), len(tbframe.TagPicker("logs").frame))
        print(tbframe.explore("logs"), file=sys.stderr)
    """
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.split() == ["12", str(12 * (2 * 401 + 2 * 41))]
    assert "install tbframe[notebook]" in done.stderr


def test_a_run_that_has_just_gone_gives_no_warning(tmp_path):
    paths = [write(tmp_path / run, curve([0])) for run in "ab"]
    logs = tbframe.Logs(tmp_path)
    picker = tbframe.RunPicker(logs)
    paths[1].unlink()
    logs.refresh()
    assert picker.frame["run"].tolist() == ["a"]
