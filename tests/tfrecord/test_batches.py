import itertools
import os
import threading

import pytest

from tbframe.tfrecord import Dataset
from tests.tfrecord.shards import id_of, numbered

TOTAL = 137


@pytest.fixture
def records(tmp_path):
    return Dataset(numbered(tmp_path, 40, 3, 0, 61, 1, 32))


@pytest.fixture(autouse=True)
def _nothing_is_left_running(tmp_path):
    before = set(threading.enumerate())
    yield
    assert set(threading.enumerate()) <= before
    if os.path.isdir("/proc/self/fd"):
        opened = [os.path.realpath(entry.path) for entry in os.scandir("/proc/self/fd")]
        assert not [path for path in opened if path.startswith(f"{tmp_path}/")]


def ids(records, size=10, **options):
    return [each for batch in records.batches(size, map=id_of, **options) for each in batch]


def test_by_default_records_come_in_order(records):
    batches = list(records.batches(50))
    assert [len(batch) for batch in batches] == [50, 50, 37]
    assert [id_of(record) for batch in batches for record in batch] == list(range(TOTAL))


def test_files_take_turns(tmp_path):
    records = Dataset(numbered(tmp_path, 2, 4, 3))
    assert ids(records, cycle_length=2) == [0, 2, 1, 3, 6, 4, 7, 5, 8]


@pytest.mark.parametrize("shuffle", [False, True, 1, 7])
@pytest.mark.parametrize("cycle_length", [1, 2, 50])
def test_each_epoch_has_every_record_once(records, shuffle, cycle_length):
    found = ids(records, shuffle=shuffle, cycle_length=cycle_length, epochs=2, seed=1)
    first, second = found[:TOTAL], found[TOTAL:]

    assert sorted(first) == sorted(second) == list(range(TOTAL))
    assert (first != second) == bool(shuffle)


@pytest.mark.parametrize("parts", [1, 2, 5, 150])
def test_shards_split_the_records_evenly_whatever_their_seeds(records, parts):
    found = [ids(records, shard=(i, parts), shuffle=True, seed=i, workers=1) for i in range(parts)]

    assert sorted(itertools.chain(*found)) == list(range(TOTAL))
    assert {len(part) for part in found} <= {TOTAL // parts, TOTAL // parts + 1}


def test_shards_and_turns_hold_across_chunks(tmp_path):
    records = Dataset(numbered(tmp_path, 900, 900, padding=3000))
    assert [ids(records, shard=(i, 3)) for i in range(3)] == [
        list(range(first, first + 600)) for first in (0, 600, 1200)
    ]
    assert ids(records, cycle_length=2) == [i + first for i in range(900) for first in (0, 900)]


def test_a_seed_fixes_the_order_for_any_workers_and_any_compression(tmp_path):
    records = Dataset(numbered(tmp_path, 500, 400, 300, padding=3000))
    options = {"shuffle": 100, "epochs": 2, "cycle_length": 2}
    expected = ids(records, seed=3, workers=0, **options)

    for workers, prefetch in [(1, 0), (2, None), (8, 20)]:
        assert ids(records, seed=3, workers=workers, prefetch=prefetch, **options) == expected
    assert ids(records, seed=4, **options) != expected
    assert ids(records, **options) != ids(records, **options)
    numbered(tmp_path, 500, 400, 300, packing=["gzip"])
    assert ids(Dataset(tmp_path), seed=3, **options) == expected


def test_a_large_buffer_shuffles_evenly(tmp_path):
    records = Dataset(numbered(tmp_path, 4))
    epochs = records.batches(4, shuffle=True, seed=0, epochs=300, map=id_of, workers=0)
    assert len(set(map(tuple, epochs))) == 24


def test_stopping_early_leaves_no_thread(records):
    before = threading.active_count()
    for _ in records.batches(2, workers=3, epochs=None, cycle_length=4):
        assert before < threading.active_count() <= before + 3
        break
    assert threading.active_count() == before

    batches = records.batches(2, workers=3)
    assert threading.active_count() == before
    next(batches)
    batches.close()
    assert threading.active_count() == before


def test_map_runs_on_several_threads_and_no_further_ahead_than_asked(records):
    meeting, seen = threading.Barrier(3, timeout=30), []

    def meet(record):
        seen.append(id_of(record))
        return meeting.wait()

    batches = records.batches(1, map=meet, workers=3, prefetch=2)
    next(batches)
    batches.close()
    assert sorted(seen) == [0, 1, 2]


@pytest.mark.parametrize("workers", [0, 3])
@pytest.mark.parametrize(
    ("raised", "caught"), [(KeyError, KeyError), (StopIteration, RuntimeError)]
)
def test_an_error_in_map_reaches_the_caller_in_its_place(records, workers, raised, caught):
    def fragile(record):
        if id_of(record) == 25:
            raise raised
        return id_of(record)

    batches = records.batches(10, map=fragile, workers=workers)
    assert next(batches) + next(batches) == list(range(20))
    with pytest.raises(caught):
        next(batches)


def test_endless_epochs(records, tmp_path):
    assert len(list(itertools.islice(records.batches(100, epochs=None), 9))) == 9
    assert list(Dataset(tmp_path / "shard2").batches(1, epochs=None)) == []


@pytest.mark.parametrize(
    "option",
    [
        {"size": 0},
        {"shuffle": "yes"},
        {"seed": 1.5},
        {"epochs": -1},
        {"cycle_length": 0},
        {"shard": (2, 2)},
        {"shard": 1},
        {"map": "decode"},
        {"prefetch": -1},
        {"workers": -1},
    ],
    ids=str,
)
def test_bad_options_are_refused_at_the_call(records, option):
    with pytest.raises((TypeError, ValueError), match=f"{next(iter(option))}=.* is not valid"):
        records.batches(**{"size": 1, **option})
