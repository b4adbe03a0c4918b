import hashlib
import json
import pickle

import pandas as pd
import pyarrow as pa
import pytest

from tbframe.errors import SelectionWarning
from tbframe.tfrecord import Dataset, read_tfrecord
from tests.benchmarks.workloads import field
from tests.tfrecord.shards import DATA, entries, example, feature, framed, numbered

PARSED = json.loads((DATA / "parsed.json").read_text())
DIGESTS = json.loads((DATA / "corpus-digests.json").read_text())


def ragged(value, depth):
    """Spell a value as TensorFlow's ragged parser does: nothing is [], and bytes are hex."""
    if depth == 0:
        return value.hex() if isinstance(value, bytes) else value
    value = value.tolist() if hasattr(value, "tolist") else value
    items = [] if value is None else value if isinstance(value, list) else [value]
    return [ragged(item, depth - 1) for item in items]


def both_readings(path, name, is_sequence):
    depth = 2 if is_sequence else 1
    column = pa.array(read_tfrecord(path, name)[name]).to_pylist()
    yield [ragged(value, depth) for value in column]
    yield [ragged(record.get(name), depth) for record in Dataset(path, columns=name)]


@pytest.mark.parametrize("folder", PARSED)
def test_values_equal_what_tensorflow_parses(folder):
    for name, expected in PARSED[folder].items():
        for found in both_readings(DATA / folder, name, name in ("frames", "words")):
            assert found == expected, name


@pytest.mark.parametrize(
    ("folder", "shape"),
    [
        ("tfx-taxi-example-gz", (849, 18)),
        ("tfx-sequence-example-gz", (4500, 3)),
        ("tfx-tfjs-pages-gz", (100, 3)),
    ],
)
def test_the_corpus_equals_what_tensorflow_parses(corpus, folder, shape):
    path = corpus / "tfrecords" / folder
    frame = read_tfrecord(path)

    assert frame.shape == shape
    assert len(Dataset(path)) == shape[0]
    for name, digest in DIGESTS[folder].items():
        for found in both_readings(path, name, name == "s"):
            assert hashlib.sha256(json.dumps(found).encode()).hexdigest()[:16] == digest, name


def test_records_equal_tensorflows_on_files_it_has_just_written(tmp_path):
    tf = pytest.importorskip("tensorflow")
    for compression in ("", "GZIP", "ZLIB"):
        path = str(tmp_path / f"shard{compression}")
        with tf.io.TFRecordWriter(path, compression) as writer:
            for size in (0, 1, 5000, 3_000_000, 7):
                writer.write(hashlib.shake_128(b"seed").digest(size))
        expected = list(tf.data.TFRecordDataset(path, compression).as_numpy_iterator())
        assert list(Dataset(path, raw=True)) == expected


def test_single_values_are_plain_columns_and_missing_ones_are_null():
    frame = read_tfrecord(DATA / "assorted")

    assert {name: str(dtype.pyarrow_dtype) for name, dtype in frame.dtypes.items()} == {
        "blob": "large_binary",
        "embedding": "large_list<item: float>",
        "extreme": "int64",
        "id": "int64",
        "rare": "float",
        "score": "float",
        "tokens": "large_list<item: int64>",
        "unset": "null",
        "wörter": "large_list<item: large_binary>",
    }
    assert frame["rare"].dropna().to_dict() == {3: 3, 10: 10, 17: 17}
    assert frame["tokens"][0] == []
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(frame)), frame)


def test_a_missing_list_differs_from_an_empty_one():
    words = read_tfrecord(DATA / "sequences")["words"]
    assert pa.array(words).to_pylist()[:4] == [[], [b"w0"], None, [b"w0", b"w1", b"w2"]]


def test_columns_and_nrows(tmp_path):
    numbered(tmp_path, 3, 3)
    (tmp_path / "shard2").write_bytes(b"never reached")

    frame = read_tfrecord(tmp_path, ["pad", "id"], 6)
    assert list(frame.columns) == ["pad", "id"]
    assert frame["id"].tolist() == list(range(6))
    assert read_tfrecord(tmp_path, "id", nrows=4).shape == (4, 1)
    assert read_tfrecord(tmp_path, "id", nrows=0).shape == (0, 1)
    with pytest.warns(SelectionWarning, match="'ids'.*'id'"):
        assert read_tfrecord(tmp_path, ["ids"], nrows=2)["ids"].isna().tolist() == [True, True]
    with pytest.raises(ValueError, match="nrows=-1"):
        read_tfrecord(tmp_path, nrows=-1)
    with pytest.raises(TypeError, match=r"columns=\[0\]"):
        read_tfrecord(tmp_path, [0])


def test_a_feature_of_two_types_is_an_error_unless_one_is_empty(tmp_path):
    path = tmp_path / "shard"
    path.write_bytes(framed(example(x=[]), example(x=[b"a"]), example(x=[]), b""))
    assert read_tfrecord(path)["x"].tolist() == [pd.NA, b"a", pd.NA, pd.NA]

    path.write_bytes(framed(example(x=[1], y=[1]), example(x=[b"a"])))
    with pytest.raises(ValueError, match=r"shard, record at byte \d+: feature 'x' holds bytes"):
        read_tfrecord(path)
    assert read_tfrecord(path, "y").shape == (2, 1)


def test_a_feature_list_may_share_a_features_name(tmp_path):
    steps = field(1, feature(2)) + field(1, feature(3))
    (tmp_path / "shard").write_bytes(framed(example(x=[1]) + field(2, entries({"x": steps}))))
    assert read_tfrecord(tmp_path).to_dict("records") == [{"feature_lists/x": [2, 3], "x": 1}]


def test_shards_come_in_natural_order_without_their_companions(tmp_path):
    numbered(tmp_path, *[1] * 12)
    (tmp_path / "shard12.pb").write_bytes(framed(example(id=[12])))
    for name in ("dataset_info.json", "_SUCCESS", "README", "shard0.idx", ".shard0.crc"):
        (tmp_path / name).write_text("0 12\n" * 9)

    assert read_tfrecord(tmp_path)["id"].tolist() == list(range(13))
    assert read_tfrecord(tmp_path / "shard1?")["id"].tolist() == [10, 11]


@pytest.mark.parametrize("length", [0x9C78, 0x0178, 0x088B1F])
def test_a_length_that_looks_like_a_compressed_stream_is_a_length(tmp_path, length):
    (tmp_path / "shard").write_bytes(framed(b"x" * length))
    assert list(Dataset(tmp_path, raw=True)) == [b"x" * length]


@pytest.mark.parametrize("read", [read_tfrecord, Dataset])
def test_a_pattern_that_matches_nothing_is_an_error(tmp_path, read):
    (tmp_path / "info.json").write_text("{}")
    for path in (tmp_path, tmp_path / "*.tfrecord", [DATA / "pets", tmp_path / "val-*"]):
        with pytest.raises(FileNotFoundError, match="TFRecord files"):
            read(path)
