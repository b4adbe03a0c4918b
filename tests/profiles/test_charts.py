import io
import json

import matplotlib
import pytest
from matplotlib import pyplot

from tbframe.profiles import compare, plot_comparison, read_perf_report, read_trace
from tests.profiles.traces import DATA, record, recorded, span, write

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


def texts(items):
    return [item.get_text() for item in items]


def test_the_timeline_marks_the_peak():
    peak = json.loads((DATA / "plugin.json").read_text())["wide"]["peak"] / 2**20
    [axes] = read_trace(recorded("wide")).plot_memory().axes

    assert max(axes.lines[0].get_ydata()) == axes.collections[0].get_offsets()[0][1] == peak
    assert f"cpu: peak {peak:.2f} MiB in aten::" in texts(axes.get_legend().get_texts())[0]
    assert axes.get_ylabel() == "allocated (MiB)"


def test_without_totals_each_device_sums_its_records(tmp_path):
    events = [
        span(r"$\bad$", 0, 1500),
        record(1000, 5),
        record(2000, 7, device=(1, 1)),
        record(3000, -5),
    ]
    trace = read_trace(write(tmp_path / "t.json", events))
    figure = trace.plot_memory()
    figure.savefig(io.BytesIO())

    [axes] = figure.axes
    assert [line.get_xydata().tolist() for line in axes.lines] == [[[1, 5], [3, 0]], [[2, 7]]]
    labels = texts(axes.get_legend().get_texts())
    assert labels == [r"cpu: peak 5 bytes in $\bad$", "cuda:1: peak 7 bytes"]

    own_figure, own_axes = pyplot.subplots()
    assert trace.plot_memory(device="cuda:1", ax=own_axes) is own_figure
    assert len(own_axes.lines) == 1
    with pytest.raises(ValueError, match="'cpu', 'cuda:1'"):
        trace.plot_memory(device="cuda:0")


def test_a_trace_without_memory_says_how_to_get_it(tmp_path):
    with pytest.raises(ValueError, match="profile_memory=True"):
        read_trace(write(tmp_path / "t.json", [span("mm", 0, 1)])).plot_memory()


def test_bars_show_absolute_amounts_and_names_as_written():
    before = read_perf_report(DATA / "perf" / "before.txt")
    after = before.replace({"name": {"add": r"$\bad$" + "x" * 500}})
    after["self_amount"] /= 2
    figure = plot_comparison(compare(before, after), top=3)
    figure.savefig(io.BytesIO())

    [axes] = figure.axes
    assert [[bar.get_width() for bar in bars] for bars in axes.containers] == [
        [63_501_900, 13_498_100, 0],
        [31_750_950, 0, 6_749_050],
    ]
    assert [name[:8] for name in texts(axes.get_yticklabels())] == ["multiply", "add", r"$\bad$xx"]
    assert texts(axes.texts) == ["-50%", "only in a", "only in b"]
    with pytest.raises(TypeError, match="compare"):
        plot_comparison(before)
