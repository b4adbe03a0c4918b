"""Random access."""

import multiprocessing
import os
import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tbframe.errors import LogChangedError, SelectionWarning
from tbframe.tfrecord import Dataset
from tests.tfrecord.shards import PACKERS, example, framed, id_of, numbered


def test_records_by_position_across_plain_compressed_and_empty_shards(tmp_path):
    records = Dataset(numbered(tmp_path, 3, 4, 2, 0, 0, 1))

    assert len(records) == 10
    assert [id_of(records[i]) for i in (9, 0, 5, np.int64(7), -1, -10)] == [9, 0, 5, 7, 9, 0]
    assert [id_of(record) for record in records] == list(range(10))
    assert records[0]["id"].dtype == np.int64
    for position in (10, -11):
        with pytest.raises(IndexError, match="has 10"):
            records[position]
    with pytest.raises(TypeError):
        records[1.0]


@pytest.mark.parametrize("packing", PACKERS)
def test_records_of_any_size(tmp_path, packing):
    generator = random.Random(0)
    payloads = [generator.randbytes(size) for size in (0, 700_000, 700_000, 2_500_000, 1, 0)]
    (tmp_path / "shard").write_bytes(PACKERS[packing](framed(*payloads)))
    records = Dataset(tmp_path, raw=True)

    assert list(records) == payloads
    assert [records[i] for i in range(6)] == payloads


def test_the_index_spares_the_rescan(tmp_path, bytes_read):
    numbered(tmp_path, 100, 100, packing=["plain"], padding=1000)
    size = len(framed(Dataset(tmp_path, raw=True)[120]))
    bytes_read.clear()

    records = Dataset(tmp_path)
    assert len(records) == 200
    assert sum(bytes_read) == 0
    assert id_of(records[120]) == 120
    assert sum(bytes_read) == size


def test_a_compressed_shard_is_unpacked_once(tmp_path, bytes_read):
    records = Dataset(numbered(tmp_path, 50, 50, packing=["gzip"]))
    len(records)
    bytes_read.clear()

    assert [id_of(records[i]) for i in (70, 3, 99, 40)] == [70, 3, 99, 40]
    assert sum(bytes_read) == sum(map(os.path.getsize, records.files))


def test_a_changed_shard_is_refused_and_a_new_dataset_reads_it(tmp_path):
    records = Dataset(numbered(tmp_path, 3))
    assert len(records) == 3
    numbered(tmp_path, 5)

    with pytest.raises(LogChangedError, match="shard0: it changed"):
        records[0]
    with pytest.raises(LogChangedError, match="shard0: it changed"):
        list(records.batches(1, shard=(1, 2)))
    assert len(Dataset(tmp_path)) == 5


def test_a_record_is_checked_when_it_is_read(tmp_path):
    records, path = Dataset(numbered(tmp_path, 3, padding=5)), tmp_path / "shard0"
    len(records)
    before = path.stat()
    path.write_bytes(path.read_bytes().replace(b"xxxxx", b"xxyxx"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    with pytest.raises(LogChangedError, match="checksum"):
        records[1]


def send_ids(records, connection):
    connection.send([id_of(records[i]) for i in range(len(records))])


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_threads_forks_and_pickles_share_no_file_position(tmp_path):
    records = Dataset(numbered(tmp_path, 200, 200, 200))
    records[300]
    context = multiprocessing.get_context("fork")
    pipes = [context.Pipe() for _ in range(2)]
    children = [context.Process(target=send_ids, args=(records, end)) for _, end in pipes]
    for child in children:
        child.start()
    with ThreadPoolExecutor(4) as pool:
        found = [[id_of(record) for record in pool.map(records.__getitem__, range(600))]]
    found += [end.recv() for end, _ in pipes if end.poll(30)]
    for child in children:
        child.join()

    assert found == [list(range(600))] * 3
    assert id_of(pickle.loads(pickle.dumps(records))[450]) == 450


@pytest.mark.parametrize("start_method", ["fork", "spawn"])
def test_a_torch_data_loader_with_workers(tmp_path, start_method):
    torch = pytest.importorskip("torch")
    loader = torch.utils.data.DataLoader(
        Dataset(numbered(tmp_path, 30, 30, 30)),
        batch_size=8,
        shuffle=True,
        num_workers=2,
        multiprocessing_context=start_method,
    )
    assert sorted(torch.cat([batch["id"] for batch in loader]).ravel().tolist()) == list(range(90))


def test_a_column_that_no_record_has_warns_and_a_rare_one_does_not(tmp_path):
    (tmp_path / "a").write_bytes(framed(*[example(label=[1])] * 500))
    (tmp_path / "b").write_bytes(framed(example(label=[2], rare=[3])))
    assert list(Dataset(tmp_path, columns=["label", "rare"])[-1]) == ["label", "rare"]
    with pytest.warns(SelectionWarning, match=r"first 501 records is called 'lable'.*'label'"):
        records = Dataset(tmp_path, columns=["lable", "rare"])
    assert list(records[-1]) == ["rare"]
