"""Where the drop-in has promises of its own: samples, errors and what it reads."""

import subprocess
import sys

import pandas as pd
import pytest

import tbframe
from tbframe.compat import EventAccumulator
from tbframe.errors import SamplingWarning
from tests import events


@pytest.mark.parametrize(("size", "steps"), [(1, [99]), (2, [0, 99]), (4, [0, 33, 66, 99])])
def test_a_sample_has_the_size_asked_ends_with_the_newest_and_is_mentioned_once(
    tmp_path, size, steps
):
    events.write(tmp_path, events.version(), events.curve(range(100)))
    accumulator = EventAccumulator(tmp_path, {"scalars": size}).Reload()
    with pytest.warns(SamplingWarning, match=r"size_guidance=\{'scalars': 0\}"):
        assert [event.step for event in accumulator.Scalars("loss")] == steps
    assert [event.value for event in accumulator.scalars.Items("loss")] == steps


def test_default_guidance_samples_images_but_not_a_short_curve(tmp_path):
    images = [events.image("x", step, b"%d" % step) for step in range(10)]
    events.write(tmp_path, events.version(), events.curve(range(100)), images)
    accumulator = EventAccumulator(tmp_path).Reload()
    assert len(accumulator.Scalars("loss")) == 100
    with pytest.warns(SamplingWarning, match="'images'"):
        sample = accumulator.Images("x")
    assert [event.encoded_image_string for event in sample] == [b"0", b"3", b"6", b"9"]


def test_results_make_a_frame(tmp_path):
    events.write(tmp_path, events.scalar("loss", 3, 0.5, 7.0))
    frame = pd.DataFrame(EventAccumulator(tmp_path).Reload().Scalars("loss"))
    assert frame.to_dict("records") == [{"wall_time": 7.0, "step": 3, "value": 0.5}]


def test_reload_reads_only_what_was_appended(tmp_path):
    path = events.write(tmp_path, events.version(), events.image("x", 0, bytes(1_000_000)))
    accumulator = EventAccumulator(tmp_path).Reload()
    events.append(path, events.scalar("loss", 1, 2))
    assert [event.value for event in accumulator.Reload().Scalars("loss")] == [2]
    assert accumulator._snapshot.indexer.stats.bytes_read < 20_000
    assert tbframe.Logs(tmp_path).stats.bytes_read == 0


def test_damage_is_reported_once_and_later_records_are_read(tmp_path):
    first, second, third = events.curve(range(3))
    events.write(tmp_path, first, events.flipped(second, -6), third)
    accumulator = EventAccumulator(tmp_path)
    with pytest.warns(tbframe.CorruptLogWarning, match="bad_checksum"):
        accumulator.Reload()
    assert [event.step for event in accumulator.Reload().Scalars("loss")] == [0, 2]


def test_a_rewritten_log_is_an_error_until_reloaded(tmp_path):
    def write(time, value):
        tensor = events.tensor("t", 1, time, plugin="scalars", dtype=1, float_val=[value])
        events.write(tmp_path, events.version(), tensor, events.image("x", 1, b"%d" % value))

    write(1.0, 1)
    accumulator = EventAccumulator(tmp_path).Reload()
    write(2.0, 2)
    for getter, tag in [(accumulator.Tensors, "t"), (accumulator.Images, "x")]:
        with pytest.raises(tbframe.LogChangedError):
            getter(tag)
    assert accumulator.Reload().Tensors("t")[0].tensor_proto.float_val == [2]


def test_an_unknown_tag_says_where_to_look(tmp_path):
    tensor = events.tensor("t", 1, plugin="scalars", dtype=1, float_val=[1])
    events.write(tmp_path, tensor, events.scalar("loss", 1, 1))
    accumulator = EventAccumulator(tmp_path)
    with pytest.raises(KeyError, match=r"call Reload\(\)"):
        accumulator.Scalars("loss")
    with pytest.raises(KeyError, match=r"use Tensors\(\)"):
        accumulator.Reload().Scalars("t")
    with pytest.raises(KeyError, match=r"The tags there are .*loss"):
        accumulator.Scalars("los")


def test_bad_arguments(tmp_path):
    with pytest.raises(ValueError, match="path=''"):
        EventAccumulator("")
    with pytest.raises(ValueError, match=r"size_guidance\['scalars'\]=-1"):
        EventAccumulator(tmp_path, {"scalars": -1})
    events.write(tmp_path, events.version())
    for missing in ("absent", "*"):
        with pytest.raises(FileNotFoundError, match="does not exist"):
            EventAccumulator(tmp_path / missing).Reload()


def test_a_url(tmp_path):
    import fsspec

    url = f"memory://{tmp_path.name}/run"
    fsspec.filesystem("memory").pipe(f"{url}/{events.NAME}", events.scalar("loss", 1, 2))
    fsspec.filesystem("memory").pipe(f"{url}/below/{events.NAME}", events.scalar("loss", 2, 3))
    assert [event.value for event in EventAccumulator(url).Reload().Scalars("loss")] == [2]
    assert EventAccumulator(url.removesuffix("/run")).Reload().Tags()["scalars"] == []
    with pytest.raises(FileNotFoundError):
        EventAccumulator(f"{url}/absent").Reload()


def test_only_tensorboards_own_messages_need_tensorboard(tmp_path):
    events.write(tmp_path, events.scalar("loss", 1, 2), events.event(graph_def=b""))
    script = (
        "import sys; sys.modules['tensorboard'] = None\n"
        "from tbframe.compat import EventAccumulator\n"
        "run = EventAccumulator(sys.argv[1]).Reload()\n"
        "print(run.Tags()['graph'], run.Scalars('loss')[0].value)\n"
        "run.Graph()"
    )
    done = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True, text=True)
    assert done.stdout == "True 2.0\n"
    assert "pip install tensorboard" in done.stderr
