"""What a copy holds, on logs that are made for the case."""

import gzip
import os
import tracemalloc
from pathlib import Path

import pytest
from tensorboard.backend.event_processing.event_file_loader import RawEventFileLoader
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.plugins.hparams.plugin_data_pb2 import HParamsPluginData

import tbframe
from tests.copying.checks import copy_and_compare
from tests.events import (
    NAME,
    T0,
    append,
    curve,
    event,
    flipped,
    image,
    joined,
    start,
    summary,
    tensor,
    version,
    write,
)


@pytest.fixture
def logs(tmp_path):
    return tmp_path / "logs"


@pytest.fixture
def dest(tmp_path):
    return tmp_path / "copy"


def events_in(folder):
    [path] = folder.glob("*tfevents*")
    return [Event.FromString(data) for data in RawEventFileLoader(str(path)).Load()]


def points(logs, **query):
    return logs.read(**query)[["tag", "step", "value"]].values.tolist()


def test_an_event_loses_only_its_unwanted_values(logs, dest):
    picture = {"width": 1, "height": 1, "encoded_image_string": b"png"}
    values = [{"tag": "a", "simple_value": 1}, {"tag": "a", "image": picture}]
    values += [{"node_name": "b", "simple_value": 2}, {"tag": "c", "simple_value": 3}]
    write(logs / "run", version(), event(5, summary={"value": values}))
    copy_and_compare(logs, dest, kinds=["scalars"], tags=["a", "b"])
    expected = Event(wall_time=T0 + 5, step=5, summary={"value": [values[0], values[2]]})
    assert events_in(dest / "run")[1:] == [expected]


@pytest.mark.parametrize("filters", [{"steps": slice(1, None)}, {"steps": "last"}], ids=str)
def test_metadata_moves_from_a_first_record_that_is_left_out(logs, dest, filters):
    metadata = {"plugin_data": {"plugin_name": "mine", "content": b"!"}, "display_name": "Mine"}
    number = {"dtype": 1, "float_val": [1]}
    later = [summary(step, tag="t", tensor=number) for step in (1, 2)]
    write(logs / "run", version(), summary(0, tag="t", tensor=number, metadata=metadata), later)
    copy_and_compare(logs, dest, **filters)
    expected = Event(summary={"value": [{"metadata": metadata}]}).summary.value[0].metadata
    assert events_in(dest / "run")[1].summary.value[0].metadata == expected


def test_files_that_give_one_tag_different_plugins_can_be_merged(logs, dest):
    number, words = {"dtype": 1, "float_val": [1]}, {"dtype": 7, "string_val": [b"hi"]}
    write(logs / "run", tensor("t", 0, plugin="scalars", **number), tensor("t", 1, **number))
    later = tensor("t", 2, plugin="text", **words), tensor("t", 3, **words)
    write(logs / "run", later, name="later.tfevents")
    assert len(copy_and_compare(logs, dest).read(kind="text")) == 2


def test_events_and_plugins_that_we_do_not_know_come_through(logs, dest):
    odd = [
        event(1, log_message={"message": "hello"}),
        event(2, session_log={"status": "CHECKPOINT", "checkpoint_path": "here"}),
        summary(3, tag="layout", metadata={"plugin_data": {"plugin_name": "custom"}}),
        event(4, tagged_run_metadata={"tag": "step4", "run_metadata": b"\n\0"}),
    ]
    write(logs / "run", version(), odd, image("i", 0, b"png"))
    copy_and_compare(logs, dest, kinds=["scalars", "tensors", "graphs"])
    assert next(dest.glob("run/*")).read_bytes() == joined(version(), odd)


HISTORIES = {
    "resume": [curve(range(8)), curve(range(5, 12), plus=0.5, time=T0 + 99)],
    "rerun": [curve(range(8)), curve(range(4), plus=0.5, time=T0 + 99)],
    "marker": [[*curve(range(8)), start(3, T0 + 50), *curve(range(3, 6), plus=0.5, time=T0 + 99)]],
    "parallel": [curve(range(0, 8, 2)), curve([1, 2, 3, 7], plus=0.5, time=T0 + 0.5)],
    "backward": [curve([5, 6, 7, 1, 2, 6])],
    "extra": [curve([3, 7, 11]), curve([0], time=T0 + 99)],
    "reset counter": [
        [*curve([0, 1], "epoch"), *curve(range(8), "batch")],
        [*curve([2, 3], "epoch", time=T0 + 99), *curve(range(8), "batch", plus=9, time=T0 + 99)],
    ],
}


@pytest.mark.parametrize("filters", [{}, {"max_points": 3}, {"restarts": "keep"}], ids=str)
@pytest.mark.parametrize("history", HISTORIES)
def test_any_history_gives_the_same_rows_and_no_line_that_doubles_back(
    logs, dest, history, filters
):
    for number, records in enumerate(HISTORIES[history]):
        write(logs / "run", version(T0 + 99 * number), records, name=f"{NAME}.{number}")
    copy_and_compare(logs, dest, **filters)
    if "restarts" not in filters:
        values = [(v.tag, e.step) for e in events_in(dest / "run") for v in e.summary.value]
        by_tag = sorted(values, key=lambda each: each[0])
        assert by_tag == sorted(values)


def test_superseded_rows_are_left_out_with_the_warning_of_a_read(logs, dest):
    for number, records in enumerate(HISTORIES["resume"]):
        write(logs / "run", records, name=f"{NAME}.{number}")
    with pytest.warns(tbframe.RestartWarning):
        tbframe.Logs(logs).copy(dest)


def test_tags_are_renamed_and_may_merge(logs, dest):
    note = tensor("note/text_summary", 0, plugin="text", dtype=7, string_val=[b"hi"])
    write(logs / "run", curve([2, 3], "new"), curve([0, 1], "old"), note)
    rename = {"old": "new", "note": "remark"}
    copy = tbframe.Logs(tbframe.Logs(logs).copy(dest, rename=rename))
    assert points(copy) == [["new", step, step] for step in range(4)]
    tags = [value.tag for each in events_in(dest / "run") for value in each.summary.value]
    assert set(tags) == {"new", "remark/text_summary"}
    upper = tbframe.Logs(logs).copy(dest.with_name("upper"), tags="old", rename=str.upper)
    assert points(tbframe.Logs(upper)) == [["OLD", 0, 0], ["OLD", 1, 1]]
    with pytest.warns(tbframe.SelectionWarning, match="Did you mean 'old'"):
        tbframe.Logs(logs).copy(dest.with_name("typo"), rename={"olde": "new"})


@pytest.mark.usefixtures("scanner")
@pytest.mark.parametrize("checksum", [True, False])
@pytest.mark.parametrize("steps", [None, [0, 1, 2, 3]])
def test_a_damaged_log_comes_out_sound(logs, dest, checksum, steps):
    first, second, third, fourth = curve(range(4))
    write(logs / "run", first, flipped(second, -6), third, b"\0" * 99, fourth, first[:-3])
    with pytest.warns(tbframe.CorruptLogWarning, match="2 problems"):
        tbframe.Logs(logs, checksum=checksum).copy(dest, steps=steps)
    assert next(dest.glob("run/*")).read_bytes() == joined(version(), first, third, fourth)


@pytest.mark.parametrize("steps", [None, list(range(5))])
def test_records_of_any_size_cross_the_edges_of_chunks(logs, dest, steps):
    sizes = [700_000, 700_000, 3_000_000, 10, 1 << 20]
    path = write(
        logs / "run", version(), [image("i", *each) for each in enumerate(map(bytes, sizes))]
    )
    tbframe.Logs(logs).copy(dest, steps=steps)
    assert next(dest.glob("run/*")).read_bytes() == path.read_bytes()


def test_a_gzipped_log_and_its_duplicate_become_one_plain_file(logs, dest):
    data = joined(version(), curve(range(5)))
    write(logs / "run", gzip.compress(data), name=f"{NAME}.gz")
    write(logs / "run", gzip.compress(data), name=f"{NAME} (1).gz")
    tbframe.Logs(logs).copy(dest)
    assert [path.read_bytes() for path in dest.glob("run/*")] == [data]


def test_more_writers_than_files_may_be_open_are_interleaved(logs, dest):
    for rank in range(20):
        write(logs / "run", curve(range(rank, 60, 20), time=T0 + rank / 99), name=f"{NAME}.{rank}")
    assert len(copy_and_compare(logs, dest).read()) == 60


def test_a_snapshot_is_copied_as_it_was_or_not_at_all(logs, dest):
    path = write(logs / "run", version(), curve(range(3)))
    snapshot = tbframe.Logs(logs)
    append(path, curve([3]))
    assert len(tbframe.read_tfevents(snapshot.copy(dest))) == 3
    write(logs / "run", version(), curve(range(4), plus=0.5))
    with pytest.raises(tbframe.LogChangedError):
        snapshot.copy(dest.with_name("other"))
    assert sorted(os.listdir(dest.parent)) == ["copy", "logs"]


def test_config_files_come_along_from_a_runs_folder_and_above(logs, dest):
    write(logs / "job" / "version_0", curve(range(3)))
    (logs / "job" / ".hydra").mkdir()
    configs = {"job/.hydra/config.yaml": "seed: 1  # mine\n", "job/version_0/hparams.yaml": "a: 2"}
    for name, text in configs.items():
        (logs / name).write_text(text)
    copy_and_compare(logs, dest)
    others = [p for p in dest.rglob("*") if p.is_file() and "tfevents" not in p.name]
    assert {p.relative_to(dest).as_posix(): p.read_text() for p in others} == configs


def test_hyperparameters_outlive_the_sources_that_are_left_out(tmp_path, dest):
    args = tensor("args/text_summary", 0, plugin="text", dtype=7, string_val=[b'{"lr": 1.0}'])
    write(tmp_path / "width=8" / "run", args, curve(range(3)))
    copy = copy_and_compare(tmp_path / "width=8", dest, kinds=["scalars"])
    assert copy.hparams().iloc[0].to_dict() == {"run": "run", "lr": 1.0, "width": 8}


def stating(time, **values):
    content = HParamsPluginData()
    for name, value in values.items():
        content.session_start_info.hparams[name].number_value = value
    plugin = {"plugin_name": "hparams", "content": content.SerializeToString()}
    return summary(0, time, tag="_hparams_/session_start_info", metadata={"plugin_data": plugin})


def test_a_reruns_hyperparameters_do_not_mix_with_the_earlier_ones(logs, dest):
    write(logs / "run", stating(T0, lr=1, momentum=9), curve(range(5)))
    write(logs / "run", stating(T0 + 99, lr=2), curve(range(5), time=T0 + 99), name=f"{NAME}.2")
    found = copy_and_compare(logs, dest).hparams().fillna(0).set_index("run").T.to_dict()
    assert found == {"run": {"lr": 2, "momentum": 0}, "run#1": {"lr": 1, "momentum": 9}}
    parts = copy_and_compare(logs, dest.with_name("split"), restarts="split").hparams()
    assert parts[["run", "lr"]].values.tolist() == [["run#1", 1], ["run#2", 2]]


def test_hyperparameters_whose_sources_are_merged_stay_the_runs(logs, dest):
    for number, text in enumerate([b'{"lr": 1, "old": 1}', b'{"lr": 2}']):
        args = tensor("args", number, T0 + number, plugin="text", dtype=7, string_val=[text])
        write(logs / "run", args, name=f"{NAME}.{number}")
    assert copy_and_compare(logs, dest).hparams().values.tolist() == [["run", 2]]
    assert (dest / "run" / "tbframe-run.json").exists()


def test_a_folder_may_be_the_trunk_of_several_runs(logs, dest):
    write(logs / "trunk", curve(range(6)))
    for number, fork in enumerate("ab"):
        write(logs / fork, curve(range(4 + number, 9), plus=0.5, time=T0 + 99))
    copy = copy_and_compare(logs, dest, join={"A": ["trunk", "a"], "B": ["trunk", "b"]})
    assert copy.runs()["count"].tolist() == [9, 9]


def test_a_run_at_the_top_keeps_its_name(logs, tmp_path):
    write(logs, curve(range(3)))
    write(logs / "other", curve(range(2)))
    copy_and_compare(logs, tmp_path / "small")
    assert sorted(os.listdir(tmp_path / "small")) == ["logs", "other"]
    copy_and_compare(logs, tmp_path / "new" / "logs")
    assert len(list(tmp_path.glob("new/logs/*tfevents*"))) == 1


def test_no_run_name_leads_outside_the_copy(logs, dest):
    write(logs, curve(range(3)))
    tbframe.Logs({"../up": logs, "/root": logs}).copy(dest)
    assert sorted(os.listdir(dest.parent)) == ["copy", "logs"]
    assert len(list(dest.rglob("*tfevents*"))) == 2


def test_a_destination_that_exists_or_would_be_read_is_refused(logs, dest):
    write(logs / "run1", curve(range(3)))
    dest.mkdir()
    with pytest.raises(FileExistsError, match="exists already"):
        tbframe.Logs(logs).copy(dest)
    for source, inside in [(logs, "new"), (logs / "run*", "run2"), (logs / "run*", "run1/a/b")]:
        with pytest.raises(ValueError, match="inside the logs"):
            tbframe.Logs(source).copy(logs / inside)
    with pytest.raises(ValueError, match="no URL"):
        tbframe.Logs(logs).copy("s3://bucket/copy")
    assert [path.name for path in logs.rglob("*")] == ["run1", NAME]
    assert tbframe.Logs(logs / "run*").copy(logs / "small").is_dir()


@pytest.mark.skipif(os.name == "nt", reason="needs links")
def test_links_do_not_hide_that_a_destination_is_inside(logs, tmp_path):
    write(tmp_path / "elsewhere", curve(range(3)))
    logs.mkdir()
    (logs / "run").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "alias").symlink_to(logs)
    for inside in ("alias/new", "elsewhere/new"):
        with pytest.raises(ValueError, match="inside the logs"):
            tbframe.Logs(logs).copy(tmp_path / inside)


@pytest.mark.skipif(os.name == "nt", reason="needs a limit on the size of files")
def test_running_out_of_room_leaves_nothing(logs, dest, python):
    write(logs / "a", curve(range(3)))
    write(logs / "b", image("i", 0, bytes(200_000)))
    done = python(f"""
        import resource
        logs = tbframe.Logs({str(logs)!r})
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
        try:
            logs.copy({str(dest / "deeper")!r})
        except OSError as error:
            print(error)
    """)
    assert "could not be finished: File too large. Nothing is left of it" in done.stdout
    assert os.listdir(dest.parent) == ["logs"]


def test_memory_does_not_follow_the_payloads(logs, dest):
    write(logs / "run", [image("i", step, bytes(100_000)) for step in range(400)])
    snapshot = tbframe.Logs(logs)
    snapshot.copy(dest.with_name("imports"), steps=0)
    tracemalloc.start()
    try:
        snapshot.copy(dest)
        assert tracemalloc.get_traced_memory()[1] < 4_000_000
    finally:
        tracemalloc.stop()


def test_bad_arguments_are_named(logs, dest):
    write(logs, curve(range(3)))
    with pytest.raises(ValueError, match="kinds='image' is not valid"):
        tbframe.Logs(logs).copy(dest, kinds="image")
    with pytest.raises(ValueError, match="which is no tag"):
        tbframe.Logs(logs).copy(dest, rename={"loss": ""})
    with pytest.raises(ValueError, match="No run"), pytest.warns(tbframe.SelectionWarning):
        tbframe.Logs(logs).copy(dest, runs="none")
    assert not dest.exists()


@pytest.mark.parametrize("filters", [{"steps": slice(9, None)}, {"steps": [1]}, {"kinds": "audio"}])
def test_a_copy_of_nothing_gets_a_warning(logs, dest, filters):
    write(logs / "run", version(), curve([0, 2]))
    with pytest.warns(tbframe.SelectionWarning, match="No value is selected"):
        tbframe.Logs(logs).copy(dest, **filters)


@pytest.mark.parametrize("other", [curve([1, 2], "b"), image("b", 7, b"x")], ids=["step", "kind"])
def test_tags_that_do_not_merge_cleanly_get_a_warning(logs, dest, other):
    write(logs / "apart", curve([0, 1], "a"), curve([2, 3], "b"))
    write(logs / "run", curve([0, 1], "a"), other)
    with pytest.warns(tbframe.SelectionWarning, match="are both 'b' in the copy.* in 'run'\\."):
        tbframe.Logs(logs).copy(dest, rename={"a": "b"})


def test_a_detour_does_not_hide_that_a_destination_exists(logs, dest):
    write(logs / "run", curve([0, 1]))
    dest.mkdir()
    with pytest.raises(FileExistsError):
        tbframe.Logs(logs).copy(dest.parent / "missing" / ".." / dest.name)


def test_the_metrics_of_add_hparams_follow_their_tags(dest):
    logs = tbframe.Logs(Path(__file__).parents[1] / "data/frameworks/torch")
    logs.copy(dest, runs="exp_a", rename={"hparam/loss": "final"})
    values = [value for each in events_in(dest / "exp_a") for value in each.summary.value]
    [content] = [v.metadata.plugin_data.content for v in values if v.tag == "_hparams_/experiment"]
    experiment = HParamsPluginData.FromString(content).experiment
    assert [each.name.tag for each in experiment.metric_infos] == ["hparams/accuracy", "final"]
    assert experiment.hparam_infos
