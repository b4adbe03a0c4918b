"""The beginning of a file is described without reading the rest."""

import gzip

import pytest

import tbframe
from tbframe._index import Indexer, Pieces, Store
from tbframe._sources import Source
from tests.events import curve, flipped, image, joined, scalar, version, write

LOSS = [("scalars", "loss")]


@pytest.fixture
def indexer():
    with Store(True).session() as store:
        yield Indexer(store, True, None, False)


def steps_of(manifests, indexer):
    return Pieces.of(manifests, LOSS, indexer.store).load(["step"])["step"].tolist()


@pytest.mark.parametrize("pixels", [0, 100_000])
def test_a_head_shows_where_the_curves_begin_at_a_fraction_of_the_bytes(logs, indexer, pixels):
    records = [version()]
    for step in range(500, 800 if pixels else 20_000):
        records.append(scalar("loss", step, 1))
        if pixels:
            records.append(image("sample", step, bytes(pixels)))
    size = write(logs, records).stat().st_size
    files = Source(logs).listing().files
    heads = indexer.heads(files)
    steps = steps_of(heads, indexer)
    assert 50 < len(steps) < 500
    assert steps == list(range(500, 500 + len(steps)))
    assert (heads.is_head.tolist(), heads[0].damage) == ([True], ())
    assert 0 < indexer.stats.bytes_read < size / 30
    assert indexer.heads(files, heads) is heads

    whole = indexer.update(files, heads)
    assert steps_of(whole, indexer)[-1] == (799 if pixels else 19_999)
    indexer.tally.clear()
    assert not indexer.heads(files).is_head.any()
    assert indexer.stats.bytes_read == 0


def test_small_packed_and_damaged_files(logs, indexer):
    long = joined(curve(range(5000)))
    write(logs / "damaged", flipped(long, 100))
    write(logs / "packed", gzip.compress(long, 0))
    write(logs / "small", curve(range(5)))
    heads = indexer.heads(Source(logs).listing().files)
    assert heads.is_head.tolist() == [True, False, True]
    assert heads.rows[1:].tolist() == [5000, 5]
    assert steps_of([heads[0]], indexer)[:3] == [0, 1, 3]
    indexer.store.flush()
    assert tbframe.cache_info().files == 1


def test_many_small_files_are_indexed_whole(logs, indexer):
    for number in range(40):
        write(logs / f"run{number}", curve(range(5)))
    assert not indexer.heads(Source(logs).listing().files).is_head.any()
