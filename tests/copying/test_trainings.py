"""The plain call on a copy gives the trainings that were copied, and finds nothing to judge."""

import random
from functools import partial
from pathlib import Path

import pandas as pd
import pytest

import tbframe
from tests.copying import checks
from tests.copying.test_copy import events_in
from tests.events import append, event, tensor
from tests.hparams.runs import plugin
from tests.trainings.folders import Disk, by_step, points
from tests.trainings.test_any_history import history
from tests.trainings.test_one_folder import CASES, ultralytics

FRAMEWORKS = Path(__file__).parents[1] / "data" / "frameworks"
OPTIONS = [{}, {"restarts": "keep"}, {"restarts": "split"}, {"join": False}, {"max_points": 3}]
OPTIONS += [{"steps": slice(5, 130)}, {"steps": slice(1, None, 2)}, {"steps": "last"}]

copy_and_compare = partial(checks.copy_and_compare, compared=["scalars"])


@pytest.fixture
def disk(tmp_path):
    return Disk(tmp_path / "logs")


@pytest.fixture
def dest(tmp_path):
    return tmp_path / "copy"


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    """Each case in a folder of its own, whose settings keep it apart from the others."""
    disk = Disk(tmp_path_factory.mktemp("cases"))
    for number, (launches, *_) in enumerate(CASES.values()):
        for rows in launches:
            is_steps = isinstance(rows[0], int)
            disk.launch(f"case{number}", iter(rows) if is_steps else rows, case=number)
    return disk.root


@pytest.fixture(scope="module")
def histories(tmp_path_factory):
    root, chance = tmp_path_factory.mktemp("histories"), random.Random(1)
    for job in range(40):
        for _, path, record, _ in history(chance, f"job{job}"):
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            append(root / path, record)
    return root


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_every_case_in_one_folder(cases, dest, options):
    copy_and_compare(cases, dest, **options)


@pytest.mark.filterwarnings("ignore::tbframe.RestartWarning")
def test_a_copy_that_keeps_every_row_can_be_judged_like_its_source(cases, dest):
    copy = tbframe.Logs(cases).copy(dest, restarts="keep")
    pd.testing.assert_frame_equal(tbframe.read_tfevents(copy), tbframe.read_tfevents(cases))


@pytest.mark.parametrize("options", OPTIONS[:5], ids=str)
def test_random_histories(histories, dest, options):
    copy_and_compare(histories, dest, **options)


@pytest.mark.parametrize(
    "options",
    [{}, {"join_by": "run_name"}, {"join": False}, {"restarts": "keep"}, {"exclude": "*1/*"}],
    ids=str,
)
def test_the_cluster_study(tool, tmp_path, dest, options):
    tool("studies").cluster(logs := tmp_path / "logs", 0, True)
    copy_and_compare(logs, dest, **options)


def test_names_as_written_select_what_a_read_does(dest):
    copy = copy_and_compare(FRAMEWORKS / "keras", dest, runs="*/validation", tags="epoch_loss")
    assert copy.tags()["tag"].tolist() == ["validation/epoch_loss"]


def test_what_the_selection_leaves_of_the_evidence_joins_nothing(disk, dest):
    disk.launch("stopped", range(5))
    disk.launch("one", range(5, 10))
    disk.launch("other", range(5, 9))
    assert tbframe.Logs(disk.root, exclude="other").runs()["run"].tolist() == ["one", "stopped"]
    runs = copy_and_compare(disk.root, dest, exclude="other").runs().set_index("run")
    assert runs.loc["one", ["parent", "fork_step"]].tolist() == ["stopped", 4]
    assert len(tbframe.Logs(dest, join={"both": "*"}).runs()) == 1


def test_a_job_may_go_on_from_a_copy(disk, dest):
    disk.launch("first", range(5))
    tbframe.Logs(disk.root).copy(dest)
    disk.root = dest
    disk.launch("second", range(5, 10))
    assert disk.steps() == {"first": {"loss": list(range(10))}}


def test_a_closing_score_is_set_apart_once(disk, dest):
    """Cut at step 4, the score ends one step past the loss, as a closing score does."""
    rows = ultralytics(range(1, 6), [6])
    disk.launch("a", [row for row in rows if row[:2] != ("train/box_loss", 4)])
    counts = copy_and_compare(disk.root, dest, steps=slice(5)).tags().set_index("tag")["count"]
    assert counts.to_dict() == {"metrics/mAP50(B)": 4, "train/box_loss": 3}


def together(step, time, **values):
    """One record. As in TensorFlow 1, only the first of a file says that they are scalars."""
    metadata = (
        {} if values.pop("later") else {"metadata": {"plugin_data": {"plugin_name": "scalars"}}}
    )
    listed = [
        {"tag": tag, "tensor": {"dtype": 1, "float_val": [value]}, **metadata}
        for tag, value in values.items()
    ]
    return event(step, time, summary={"value": listed})


@pytest.mark.parametrize("is_sorted", [False, True])
def test_a_record_whose_values_move_by_different_steps_is_split(disk, dest, is_sorted):
    first = [partial(together, step, later=step, batch_a=step, batch_b=step) for step in range(3)]
    first += points("batch_b", range(3, 20)) + points("loss", range(50))
    second = [partial(together, step, later=step, batch_a=7, batch_b=8) for step in range(3)]
    disk.launch("a", first + points("late", [2, 1] if is_sorted else [1, 2]))
    disk.launch("a", second + points("loss", range(50, 60)))
    frame = copy_and_compare(disk.root, dest).read()
    assert frame.query("value == 7")["step"].tolist() == [3, 4, 5]
    assert frame.query("value == 8")["step"].tolist() == [20, 21, 22]
    written = [
        (value.tag, each.step) for each in events_in(dest / "a") for value in each.summary.value
    ]
    assert sorted(written, key=lambda each: each[0]) == sorted(written)


def test_a_tag_that_is_set_apart_takes_its_metadata_along(disk, dest):
    def launch(step, time, later):
        values = {"train/box_loss": 1} if step < 6 else {}
        return together(step, time, later=later, **values, **{"metrics/mAP50(B)": step})

    disk.launch("a", [partial(launch, step, later=step > 1) for step in range(1, 7)])
    assert copy_and_compare(disk.root, dest).read(tags="*#1")["value"].tolist() == [6]


def stating_text(text):
    return lambda time: tensor("args", 0, time, plugin="text", dtype=7, string_val=[text])


@pytest.mark.parametrize("source", ["plugin", "text", "config"])
def test_each_training_keeps_its_own_settings_and_an_evaluation_changes_none(disk, dest, source):
    def stating(**values):
        text = str(values).replace("'", '"').encode()
        return stating_text(text) if source == "text" else partial(plugin, **values)

    for lr in (1, 2):
        rows = by_step(points("loss", range(10), lr))
        if source == "config":
            disk.launch("a", rows, lr=lr)
        else:
            disk.launch("a", [stating(lr=lr), *rows])
        disk.launch("a", [stating(lr=0, beams=4), *points("test", [0], lr)])
    copy = copy_and_compare(disk.root, dest)
    found = copy.hparams().set_index("run")["lr"].to_dict()
    assert found == {"a": 2, "a#1": 2 if source == "config" else 1}
    again = copy_and_compare(dest, dest.with_name("again"))
    pd.testing.assert_frame_equal(again.hparams(), copy.hparams())


def test_the_config_of_a_job_that_only_evaluates_is_not_the_runs(disk, dest):
    disk.launch("trained", range(10), lr=1)
    disk.launch("scored", points("test", [0]), lr=0, beams=4, resume="trained/last.ckpt")
    copy = copy_and_compare(disk.root, dest)
    assert copy.hparams().to_dict("records") == [{"run": "trained", "lr": 1}]
    assert [path.read_text() for path in dest.rglob("*.json")] == ['{"lr": 1}']


def test_a_frame_that_is_written_is_read_back_with_its_runs(tmp_path):
    frame = pd.DataFrame({"run": ["a/train", "a/val"], "tag": "loss", "step": 0, "value": 1.0})
    found = tbframe.read_tfevents(frame.tb.to_tfevents(tmp_path))
    assert found[list(frame)].to_numpy().tolist() == frame.to_numpy().tolist()
