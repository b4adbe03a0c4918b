import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from tensorboard.backend.event_processing.event_multiplexer import EventMultiplexer

from tests.analysis.frames import INF, NAN, series, stack


def load(folder):
    """Every point, as TensorBoard's own loader finds it."""
    loader = EventMultiplexer(size_guidance={"scalars": 0}).AddRunsFromDirectory(str(folder))
    loader.Reload()
    return {
        (run, tag): [(p.step, p.value, p.wall_time) for p in loader.Scalars(run, tag)]
        for run, contents in loader.Runs().items()
        for tag in contents["scalars"]
    }


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_tensorboard_reads_scalars_back(tmp_path):
    times = pd.to_datetime([12.5, 11.0, 10.0], unit="s", utc=True)
    frame = stack(
        series([NAN, 1e300, 0.1], [2**40, 1, 0], run="sweep/a", wall_time=times),
        series([-2], [-3], run="b", tag="val/é", wall_time=times[:1]),
    )
    points = load(frame.tb.to_tfevents(tmp_path / "out"))
    assert set(points) == {("sweep/a", "loss"), ("b", "val/é")}
    assert points["b", "val/é"] == [(-3, -2, 12.5)]
    assert_array_equal(
        points["sweep/a", "loss"],
        [(0, float(np.float32(0.1)), 10), (1, INF, 11), (2**40, NAN, 12.5)],
    )


def test_tensorboard_reads_statistics_back(tmp_path):
    frame = series([1, 3, 7], [5, 5, 5], run=list("abc"), data=["x/y", "x/y", None])
    points = load(frame.tb.across_runs("data").tb.to_tfevents(tmp_path))
    assert len(points) == 2 * 9
    assert points["data=x%2Fy/mean", "loss"][0][:2] == (5, 2)
    assert points["data=x%2Fy/ci_high", "loss"][0][1] == pytest.approx(14.706, abs=1e-3)
    assert np.isfinite([series[0][2] for series in points.values()]).all()


def test_attempts_become_runs(tmp_path):
    stack(series([1], attempt=0), series([2], attempt=1)).tb.to_tfevents(tmp_path)
    values = {run: points[0][1] for (run, _), points in load(tmp_path).items()}
    assert values == {"a/attempt_0": 1, "a/attempt_1": 2}


def test_existing_run_stops_the_whole_export(tmp_path):
    series([1], run="b").tb.to_tfevents(tmp_path)
    before = files(tmp_path)
    with pytest.raises(FileExistsError, match="already holds event files"):
        series([2, 3], run=["a", "b"]).tb.to_tfevents(tmp_path)
    assert files(tmp_path) == before


def test_no_run_name_leaves_the_folder(tmp_path):
    names = ["../up", "a/../../up", "..", ".", "", "a\\..\\..", "nul\0", str(tmp_path / "absolute")]
    folder = tmp_path / "deep" / "out"
    series(range(len(names)), run=names).tb.to_tfevents(folder)
    assert all(path.is_relative_to(folder) for path in files(tmp_path))
    assert sorted(points[0][1] for points in load(folder).values()) == list(range(len(names)))


def test_link_out_of_the_folder_is_refused(tmp_path):
    for name in ("out", "elsewhere"):
        (tmp_path / name).mkdir()
    (tmp_path / "out" / "a").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(ValueError, match="'a' would be written outside"):
        series([1]).tb.to_tfevents(tmp_path / "out")
    assert files(tmp_path) == {}


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (series([1], [0.5]), "whole steps.*0.5"),
        (series([1, 2], run=["..", "%2E%2E"]), "would share the folder"),
        (series([1], epoch=1).tb.across_runs(x="epoch"), "needs the column 'step'"),
    ],
)
def test_what_cannot_be_written_faithfully_is_refused(tmp_path, frame, message):
    with pytest.raises(ValueError, match=message):
        frame.tb.to_tfevents(tmp_path)
    assert files(tmp_path) == {}


def test_empty_frame_writes_nothing(tmp_path):
    series([]).tb.to_tfevents(tmp_path)
    assert files(tmp_path) == {}


def test_a_name_too_long_for_a_folder_writes_nothing(tmp_path):
    with pytest.raises(ValueError, match="too long"):
        stack(series([1]), series([1], run="z" * 300)).tb.to_tfevents(tmp_path / "out")
    assert not (tmp_path / "out").exists()
