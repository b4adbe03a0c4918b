"""With unlimited guidance, the drop-in answers as TensorBoard's class does."""

import dataclasses
import os
import warnings
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tensorboard.backend.event_processing import event_accumulator as theirs

import tbframe
from tbframe import compat as ours
from tests import events
from tests.data.writers import logged

GETTERS = {
    "scalars": "Scalars",
    "histograms": "Histograms",
    "distributions": "CompressedHistograms",
    "images": "Images",
    "audio": "Audio",
    "tensors": "Tensors",
}


def plain(value):
    """Data that compares exactly, NaN and field names included."""
    if dataclasses.is_dataclass(value):
        return type(value).__name__, [(name, plain(each)) for name, each in vars(value).items()]
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if hasattr(value, "SerializeToString"):
        return type(value), value.SerializeToString(deterministic=True)
    return "nan" if value != value else value


def outcome(method, *arguments):
    try:
        return plain(method(*arguments))
    except (KeyError, ValueError) as error:
        return type(error)


def pair(path, **options):
    guidance = ours.STORE_EVERYTHING_SIZE_GUIDANCE
    return [module.EventAccumulator(str(path), guidance, **options) for module in (ours, theirs)]


def assert_same(mine, reference):
    assert mine.Reload() is mine
    tags = reference.Reload().Tags()
    assert mine.Tags() == tags
    calls = [(getter, tag) for key, getter in GETTERS.items() for tag in [*tags[key], "absent"]]
    calls += [("RunMetadata", tag) for tag in [*tags["run_metadata"], "absent"]]
    calls += [("SummaryMetadata", tag) for tag in [*reference.summary_metadata, "absent"]]
    plugins = {each.plugin_data.plugin_name for each in reference.summary_metadata.values()}
    calls += [("PluginTagToContent", plugin) for plugin in [*plugins, "absent"]]
    calls += [("Graph",), ("MetaGraph",), ("FirstEventTimestamp",), ("GetSourceWriter",)]
    for name, *arguments in calls:
        expected = outcome(getattr(reference, name), *arguments)
        assert outcome(getattr(mine, name), *arguments) == expected, (mine.path, name, arguments)
    for name in ("file_version", "most_recent_step", "most_recent_wall_time", "summary_metadata"):
        assert getattr(mine, name) == getattr(reference, name)
    assert mine.scalars.Keys() == reference.scalars.Keys()


@pytest.mark.parametrize("name", ["torch", "torch/final", "tensorboardx", "tf2", "tf1"])
def test_real_writers(name, scanner):
    assert_same(*pair(Path(logged.__file__).parent / name))


def test_every_corpus_run(corpus):
    folders = sorted({path.parent for path in (corpus / "events").rglob("*tfevents*")})
    assert len(folders) > 30
    for folder in folders:
        mine, reference = pair(folder)
        with warnings.catch_warnings(action="ignore", category=tbframe.CorruptLogWarning):
            assert_same(mine, reference)


STEPS, TAGS = st.integers(0, 6), st.sampled_from(["a", "b", "a/text_summary"])
TEXT = {"metadata": {"plugin_data": {"plugin_name": "text"}}}
VALUES = st.builds(
    lambda tag, fields: {"tag": tag, **fields},
    TAGS,
    st.sampled_from([{"simple_value": 1}, {"simple_value": 2}, {"image": {"width": 1}}]),
) | st.builds(
    lambda tag, text: {"tag": tag, "tensor": {"dtype": 7, "string_val": [text]}, **TEXT},
    st.sampled_from(["t", "t/text_summary"]),
    st.binary(max_size=1),
)
EVENTS = st.tuples(
    STEPS,
    st.builds(lambda values: {"summary": {"value": values}}, st.lists(VALUES, max_size=3))
    | st.builds(lambda value: {"summary": {"value": [value]}}, VALUES)
    | st.sampled_from(
        [{"session_log": {"status": status}} for status in ("START", "CHECKPOINT")]
        + [{"file_version": f"brain.Event:{version}"} for version in (1, 2)]
    ),
)


@settings(derandomize=True, max_examples=50, deadline=None, database=None)
@given(st.lists(st.lists(EVENTS, min_size=3, max_size=14), min_size=1, max_size=3), st.booleans())
def test_any_history_is_purged_alike(tmp_path_factory, files, purge):
    folder = tmp_path_factory.mktemp("run")
    accumulators = pair(folder, purge_orphaned_data=purge)
    for number, file in enumerate(files):
        records = [events.event(step, at, **fields) for at, (step, fields) in enumerate(file)]
        path = events.write(folder, records[:2], name=f"events.out.tfevents.{number}")
        assert_same(*accumulators)
        events.append(path, records[2:])
        assert_same(*accumulators)


def test_start_purges_all_but_tensors(tmp_path):
    tensors = [events.tensor("t", s, plugin="scalars", dtype=1, float_val=[s]) for s in range(4)]
    path = events.write(
        tmp_path, events.version(), events.curve(range(4)), tensors, events.start(2)
    )
    for place in (tmp_path, path):
        mine, reference = pair(place)
        assert_same(mine, reference)
        assert (len(mine.Scalars("loss")), len(mine.Tensors("t"))) == (2, 4)


def test_other_quantiles_and_empty_histograms(tmp_path):
    gaps = {"min": 1, "max": 9, "num": 4, "bucket_limit": [0, 2, 5, 20], "bucket": [0, 1, 0, 3]}
    events.write(tmp_path, [events.summary(1, tag="h", histo=each) for each in (gaps, {})])
    assert_same(*pair(tmp_path, compression_bps=(0, 2500, 3333, 10000)))


def test_subfolders_are_not_read(tmp_path):
    events.write(tmp_path / "below", events.curve(range(3)))
    assert_same(*pair(tmp_path))


def test_plugin_assets(tmp_path):
    os.makedirs(tmp_path / "plugins/projector")
    (tmp_path / "plugins/projector/config.txt").write_text("embeddings {}")
    for accumulator in pair(tmp_path):
        assert accumulator.PluginAssets("projector") == ["config.txt"]
        assert accumulator.PluginAssets("absent") == []
        assert accumulator.RetrievePluginAsset("projector", "config.txt") == "embeddings {}"
        assert outcome(accumulator.RetrievePluginAsset, "projector", "absent") is KeyError


def test_the_constants_are_tensorboards():
    names = [name for name in ours.__all__ if name.isupper()]
    assert [getattr(ours, name) for name in names] == [getattr(theirs, name) for name in names]


def test_the_tables_that_scripts_loop_over(tmp_path):
    path = str(events.write(tmp_path, events.curve(range(3))))
    assert list(ours.SUMMARY_TYPES.items()) == list(theirs.SUMMARY_TYPES.items())
    found = [
        {name: getattr(each, name).Keys() for name in each.accumulated_attrs}
        for each in (ours.EventAccumulator(path).Reload(), theirs.EventAccumulator(path).Reload())
    ]
    assert found[0] == found[1]
