"""Scanning and loading on several threads give what one thread gives."""

import random
import struct
import threading

import pandas as pd
import pytest

import tbframe
from tbframe._storage.local import LocalReader
from tests.events import (
    T0,
    append,
    curve,
    flipped,
    header,
    image,
    joined,
    record,
    scalar,
    start,
    tensor,
    version,
    write,
)

pytestmark = pytest.mark.filterwarnings("ignore::tbframe.errors.RestartWarning")


@pytest.fixture
def small_parts(monkeypatch):
    def use(size):
        for name in ("scanning.PART_BYTES", "scanning._FIRST_PART_BYTES", "running.PART_BYTES"):
            monkeypatch.setattr(f"tbframe._index.{name}", size)
        monkeypatch.setattr("tbframe._index.running.SMALL_BYTES", 0)
        monkeypatch.setattr("tbframe._index.running.default_workers", lambda: 3)
        monkeypatch.setattr("tbframe._index.update._SMALL_FILE_BYTES", 0)

    return use


def tables(path, **options):
    logs = tbframe.Logs(path, on_corrupt="ignore", **options)
    tensors = logs.read(kind="tensors", restarts="keep").drop(columns="value")
    return [logs.records(), logs.read(), logs.read(kind="images"), tensors]


def odd_record(rng, step):
    point, decoys = scalar("loss", step, step), joined(curve(range(rng.randrange(20)), "decoy"))
    number = {"dtype": 1, "tensor_content": struct.pack("<f", step)}
    return rng.choice(
        [
            image("holds records", step, decoys),
            image("torn", step, bytes(len(decoys)))[: -len(decoys) or None] + decoys,
            flipped(image("flipped", step, decoys), -1),
            flipped(point, rng.randrange(len(point))),
            point[: rng.randrange(len(point))],
            bytes(rng.randrange(900)),
            header(rng.randrange(2000)),
            record(b"\xff"),
            start(step - 3),
            tensor(rng.choice("tu"), step, plugin=rng.choice(["scalars", "other"]), **number),
            *[tensor(tag, step, **number) for tag in "tu"],
        ]
    )


@pytest.mark.parametrize("seed", range(12))
def test_under_damage_and_with_records_inside_payloads(logs, small_parts, seed):
    rng = random.Random(seed)
    small_parts(rng.randrange(100, 900))
    parts = [odd_record(rng, n) if rng.random() < 0.2 else scalar("loss", n, n) for n in range(150)]
    path, checksum = write(logs, version(), parts), [True, True, False][seed % 3]
    expected = tables(path, workers=1, cache=False, checksum=checksum)
    for _ in ("cold", "warm"):
        for ours, theirs in zip(tables(path, workers=3, checksum=checksum), expected, strict=True):
            pd.testing.assert_frame_equal(ours, theirs, check_exact=True)


def test_a_file_and_its_tail_are_shared_out_and_read_once(logs, small_parts, monkeypatch):
    small_parts(20_000)
    fill, readers = LocalReader._fill, []
    monkeypatch.setattr(
        LocalReader,
        "_fill",
        lambda *a: readers.append((threading.get_ident(), len(a[1]))) or fill(*a),
    )
    path = write(logs)
    for first in (0, 4000):
        tail = joined(curve(range(first, first + 4000), time=T0 + first))
        append(path, tail)
        readers.clear()
        opened = tbframe.Logs(path)
        assert len(tail) <= opened.stats.bytes_read <= len(tail) + 14_000
        assert sum(n for thread, n in readers if thread != threading.get_ident()) > 0.8 * len(tail)
        assert opened.read()["value"].tolist() == list(range(first + 4000))


@pytest.mark.parametrize("workers", [1, 2, 3])
@pytest.mark.parametrize("share_rows", [3, 200, 10**6])
def test_rows_loaded_in_shares_all_reach_their_places(logs, monkeypatch, workers, share_rows):
    monkeypatch.setattr("tbframe._index.loading._THREADED_ROWS", 0)
    monkeypatch.setattr("tbframe._index.loading._SHARE_ROWS", share_rows)
    monkeypatch.setattr("tbframe._query.indexed.default_workers", lambda: 3)
    lengths, expected = {"a": 1, "b": 900, "c": 40, "d": 300}, []
    for run, steps in lengths.items():
        starts = {"acc": 1000 * steps, "loss": 2000 * steps}
        write(logs / run, *(curve(range(steps), tag, plus=plus) for tag, plus in starts.items()))
        expected += [[run, tag, n, n + plus] for tag, plus in starts.items() for n in range(steps)]
    frame = tbframe.read_tfevents(logs, workers=workers)
    assert frame[["run", "tag", "step", "value"]].to_numpy().tolist() == expected
