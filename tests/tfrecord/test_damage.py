import gzip
import random

import pytest

from tbframe.errors import CorruptLogError, CorruptLogWarning
from tbframe.tfrecord import Dataset, read_tfrecord
from tests.tfrecord.shards import PACKERS, example, framed, id_of

RECORDS = [framed(example(id=[i])) for i in range(5)]
SIZE = len(RECORDS[0])
WHOLE = b"".join(RECORDS)


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


def by_frame(path, **options):
    return read_tfrecord(path, "id", **options)["id"].tolist()


def by_position(path, **options):
    records = Dataset(path, **options)
    return [id_of(records[i]) for i in range(len(records))]


def by_stream(path, **options):
    batches = list(Dataset(path, **options).batches(2, map=id_of, epochs=2))
    found = [each for batch in batches for each in batch]
    return found[: len(found) // 2]


def by_shards(path, **options):
    batches = Dataset(path, **options).batches(2, map=id_of, shard=(0, 1))
    return [each for batch in batches for each in batch]


@pytest.fixture(params=[by_frame, by_position, by_stream, by_shards])
def read(request):
    return request.param


@pytest.mark.parametrize("packing", PACKERS)
@pytest.mark.parametrize(
    ("content", "kept", "problem"),
    [
        (flipped(WHOLE, SIZE + 14), [0, 2, 3, 4], [SIZE, SIZE, "bad_checksum"]),
        (flipped(WHOLE, 0), [1, 2, 3, 4], [0, SIZE, "bad_framing"]),
        (WHOLE[:SIZE] + bytes(50) + WHOLE[SIZE:], [0, 1, 2, 3, 4], [SIZE, 50, "bad_framing"]),
        (WHOLE[:-3], [0, 1, 2, 3], [4 * SIZE, SIZE - 3, "incomplete"]),
        (b"id,label\n" * 9, [], [0, 81, "not_event_file"]),
    ],
    ids=["payload", "header", "hole", "truncated", "foreign"],
)
def test_damage_follows_on_corrupt(tmp_path, read, packing, content, kept, problem):
    path = tmp_path / "shard"
    path.write_bytes(PACKERS[packing](content))

    with pytest.raises(CorruptLogError, match=r'shard: .*on_corrupt="warn"'):
        read(path, on_corrupt="raise")
    with pytest.warns(CorruptLogWarning, match="shard: ") as caught:
        assert read(path) == kept
    [warning] = caught
    assert warning.message.problems.to_numpy().tolist() == [[str(path), *problem]]
    assert warning.filename == __file__
    assert read(path, on_corrupt="ignore") == kept


@pytest.mark.parametrize(
    "content", [gzip.compress(WHOLE)[:-4], flipped(gzip.compress(WHOLE), -6)], ids=["cut", "crc"]
)
def test_a_broken_compressed_stream_gives_its_records_and_a_warning(tmp_path, read, content):
    (tmp_path / "shard").write_bytes(content)
    with pytest.warns(CorruptLogWarning, match="compressed stream"):
        assert read(tmp_path) == [0, 1, 2, 3, 4]


def test_damage_deep_in_a_compressed_shard_repeats_no_record(tmp_path):
    payloads = [b"%4d" % i * 1000 for i in range(900)]
    (tmp_path / "shard").write_bytes(gzip.compress(flipped(framed(*payloads), 4016 * 600 + 99)))
    assert list(Dataset(tmp_path, raw=True, on_corrupt="ignore")) == payloads[:600] + payloads[601:]


def test_unreadable_and_foreign_files_cost_only_themselves(tmp_path, read):
    (tmp_path / "a").symlink_to(tmp_path / "gone")
    (tmp_path / "b").write_text("version https://git-lfs.github.com/spec/v1\n")
    (tmp_path / "c").write_bytes(WHOLE)
    with pytest.warns(CorruptLogWarning, match="dangling link.*git lfs pull"):
        assert read(tmp_path) == [0, 1, 2, 3, 4]


def test_problems_are_listed_without_a_warning(tmp_path):
    (tmp_path / "shard").write_bytes(WHOLE[:-1])
    assert Dataset(tmp_path, on_corrupt="raise").problems()["status"].tolist() == ["incomplete"]


@pytest.mark.parametrize(
    "payload", [b"\xff\xff", b"\x09" + bytes(8) + b"\x10\x05"], ids=["noise", "event"]
)
def test_a_record_that_is_no_example_is_undecodable(tmp_path, payload):
    (tmp_path / "shard").write_bytes(RECORDS[0] + framed(payload) + RECORDS[1])

    for read in (by_frame, by_stream):
        with pytest.warns(CorruptLogWarning, match=rf"byte {SIZE}, .*not a tf\.Example"):
            assert read(tmp_path) == [0, 1]
    with pytest.raises(CorruptLogError, match="raw=True"):
        Dataset(tmp_path)[1]
    assert Dataset(tmp_path, raw=True)[1] == payload


def test_a_stream_gives_what_precedes_the_damage_and_warns_if_stopped_early(tmp_path):
    (tmp_path / "shard").write_bytes(flipped(WHOLE, 2 * SIZE + 14))
    batches = Dataset(tmp_path, on_corrupt="raise").batches(1, map=id_of, prefetch=9)
    assert [next(batches), next(batches)] == [[0], [1]]
    with pytest.raises(CorruptLogError):
        next(batches)

    batches = Dataset(tmp_path).batches(4)
    next(batches)
    with pytest.warns(CorruptLogWarning):
        batches.close()


@pytest.mark.parametrize("packing", PACKERS)
def test_random_damage_never_gives_a_wrong_record_or_a_silent_loss(tmp_path, packing):
    generator = random.Random(0)
    payloads = [generator.randbytes(generator.randrange(1, 200)) for _ in range(30)]
    whole, path = PACKERS[packing](framed(*payloads)), tmp_path / "shard"
    for _ in range(60):
        at = generator.randrange(len(whole))
        end = generator.choice([at, at + 1, at + 300, len(whole)])
        path.write_bytes(whole[:at] + generator.randbytes(generator.randrange(1, 9)) + whole[end:])
        records = Dataset(path, raw=True, on_corrupt="ignore", cache=False)

        found = list(records)
        assert found == [payload for payload in payloads if payload in found]
        assert found == [records[i] for i in range(len(records))]
        assert found == payloads or len(records.problems())
