"""What real writers were given comes back, value for value."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tbframe
from tests.data.writers import logged
from tests.events import read_every_way

WRITERS = Path(logged.__file__).parent
ALL = ["torch", "tensorboardx", "tf2", "tf1"]

pytestmark = pytest.mark.usefixtures("scanner")


def read(writer, kind, tags=None):
    return read_every_way(WRITERS / writer, kind=kind, runs=writer, tags=tags)


@pytest.mark.parametrize(
    ("writer", "tag", "dtype"),
    [
        ("torch", "simple", np.float32),
        ("torch", "float_val", np.float32),
        ("torch", "double_val", np.float64),
        ("tensorboardx", "simple", np.float32),
        ("tf2", "tensor_content", np.float32),
        ("tf1", "simple", np.float32),
    ],
)
def test_scalars_in_every_encoding(writer, tag, dtype):
    frame = read(writer, "scalars", tag)
    assert frame["step"].tolist() == list(logged.STEPS)
    assert frame["value"].tolist() == [float(dtype(logged.scalar(s))) for s in logged.STEPS]


@pytest.mark.parametrize("writer", ALL)
def test_histogram_buckets_hold_the_values_between_their_edges(writer):
    frame = read(writer, "histograms")
    assert list(frame.columns[4:]) == ["left", "right", "count"]
    for step in logged.STEPS:
        buckets, weights = frame[frame["step"] == step], logged.weights(step)
        edges = [*buckets["left"], buckets["right"].iloc[-1]]
        assert (edges[0], edges[-1]) == (weights.min(), weights.max())
        assert edges[1:] == buckets["right"].tolist()
        assert buckets["count"].tolist() == np.histogram(weights, edges)[0].tolist()


@pytest.mark.parametrize(
    ("writer", "places"),
    [
        ("torch", [("picture", 0)]),
        ("tensorboardx", [("picture", 0)]),
        ("tf2", [("picture", 0), ("picture", 1)]),
        ("tf1", [("picture/image/0", 0), ("picture/image/1", 0)]),
    ],
)
def test_images(writer, places):
    frame = read(writer, "images").set_index(["tag", "sample", "step"])
    assert len(frame) == len(places) * len(logged.STEPS)
    for number, place in enumerate(places):
        for step in logged.STEPS:
            width, height, image = frame.loc[(*place, step), ["width", "height", "value"]]
            assert (width, height) == image.to_pil().size == (6, 4)
            assert image.mime_type == "image/png"
            assert_array_equal(image.to_numpy(), logged.pictures(step)[number], strict=True)


@pytest.mark.parametrize(
    ("writer", "places"),
    [
        ("torch", [("sound", 0)]),
        ("tensorboardx", [("sound", 0)]),
        ("tf2", [("sound", 0), ("sound", 1)]),
        ("tf1", [("sound/audio/0", 0), ("sound/audio/1", 0)]),
    ],
)
def test_audio(writer, places):
    frame = read(writer, "audio").set_index(["tag", "sample", "step"])
    assert frame["sample_rate"].tolist() == [logged.SAMPLE_RATE] * len(places) * len(logged.STEPS)
    for number, place in enumerate(places):
        for step in logged.STEPS:
            clip = frame.loc[(*place, step), "value"]
            assert clip.mime_type == "audio/wav"
            # Writers round to 16 bits, each in its own way.
            assert_allclose(clip.to_numpy(), logged.sounds(step)[number], atol=2**-14)


@pytest.mark.parametrize("writer", ALL)
def test_text(writer):
    assert read(writer, "text", "notes")["value"].tolist() == list(map(logged.note, logged.STEPS))


def test_a_tensor_of_strings_becomes_a_markdown_table():
    [table] = read("tf2", "text", "table")["value"]
    assert table == "|  |  |\n| --- | --- |\n| a | b\\|c |\n| 1 | 2 |"


@pytest.mark.parametrize(
    ("writer", "tag"), [("torch", "pr"), ("tensorboardx", "pr"), ("tf1", "pr/pr_curves")]
)
def test_pr_curves(writer, tag):
    frame = read(writer, "pr_curves", tag)
    assert frame["step"].tolist() == np.repeat(logged.STEPS, logged.THRESHOLDS).tolist()
    assert frame["threshold"].tolist() == [0, 0.25, 0.5, 0.75, 1] * len(logged.STEPS)
    for row in frame.itertuples():
        said, true = np.greater_equal(logged.PREDICTIONS, row.threshold), logged.LABELS
        counts = [(a & b).sum() for a in (said, ~said) for b in (true, ~true)]
        assert [row.tp, row.fp, row.fn, row.tn] == counts
        assert row.precision == pytest.approx(row.tp / max(said.sum(), 1))
        assert row.recall == pytest.approx(row.tp / true.sum())


@pytest.mark.parametrize("writer", ["tf2", "tf1"])
def test_tensorflow_tensors_of_every_dtype(writer):
    frame = read(writer, "tensors", "tensor/*").set_index("tag")
    assert len(frame) == len(logged.DTYPES)
    for name in logged.DTYPES:
        assert_array_equal(frame.loc[f"tensor/{name}", "value"], logged.tensor(name), strict=True)


def test_torch_tensors_of_every_dtype():
    frame = read("torch", "tensors", "tensor/*").set_index("tag")
    assert set(frame["plugin"]) == {"tensor"}
    for name in logged.TORCH_DTYPES:
        assert_array_equal(frame.loc[f"tensor/{name}", "value"], logged.tensor(name), strict=True)


def test_one_value_fills_its_shape_in_every_dtype():
    frame = read("tf1", "tensors", "filled/*").set_index("tag")
    for name in logged.DTYPES:
        expected = logged.tensor(name)[:1, 1:2].repeat(2, 0).repeat(2, 1)
        assert_array_equal(frame.loc[f"filled/{name}", "value"], expected, strict=True)


@pytest.mark.parametrize(
    ("writer", "vertices", "faces"),
    [
        ("torch", "mesh_VERTEX", "mesh_FACE"),
        ("tensorboardx", "mesh_1", "mesh_2"),
        ("tf2", "mesh_VERTEX", "mesh_FACE"),
    ],
)
def test_meshes(writer, vertices, faces):
    frame = read(writer, "tensors", "mesh*").set_index("tag")
    assert set(frame["plugin"]) == {"mesh"}
    assert_array_equal(frame.loc[vertices, "value"], logged.VERTICES, strict=True)
    assert frame.loc[faces, "value"].tolist() == logged.FACES


def test_tags_gives_each_kind_count_and_step_range():
    table = tbframe.Logs(WRITERS / "tf2").tags()
    table = table[table["kind"] != "tensors"]
    assert table[["tag", "kind", "count", "first_step", "last_step"]].to_numpy().tolist() == [
        ["notes", "text", 3, 0, 10],
        ["picture", "images", 3, 0, 10],
        ["sound", "audio", 3, 0, 10],
        ["table", "text", 1, 0, 0],
        ["tensor_content", "scalars", 3, 0, 10],
        ["weights", "histograms", 3, 0, 10],
    ]


@pytest.mark.parametrize(
    ("tag", "kind"),
    [("weights", "histograms"), ("picture", "images"), ("notes", "text"), ("pr", "pr_curves")],
)
def test_a_tag_of_another_kind_says_which(tag, kind):
    with pytest.warns(tbframe.SelectionWarning, match=f"pass kind='{kind}'"):
        assert read("torch", "scalars", tag).empty
