"""Many small files are scanned and stored together, and still count one by one."""

import gzip
import os
import shutil
import struct
import time
from types import SimpleNamespace

import pandas as pd
import pytest

import tbframe
from tbframe._storage.walking import Walk
from tests.core.test_index import counts, index_files
from tests.events import (
    T0,
    append,
    curve,
    flipped,
    joined,
    read_every_way,
    record,
    scalar,
    start,
    tensor,
    version,
    write,
)

RUNS = 40


@pytest.fixture(autouse=True, params=["fresh", "old"])
def _age(request, monkeypatch):
    """The kernel reads files that are a few seconds old, and Python the others."""
    if request.param == "old":
        later = SimpleNamespace(time_ns=lambda: time.time_ns() + 10**10)
        monkeypatch.setattr("tbframe._index.small.time", later)
        finish = Walk.finish  # Wait out the clock's tick, as a real old file has.
        monkeypatch.setattr(Walk, "finish", lambda walk: time.sleep(0.02) or finish(walk))


@pytest.fixture
def paths(logs):
    return [
        write(logs / f"group{n % 4}" / f"run{n}" / "train", version(), curve(range(5), plus=n))
        for n in range(RUNS)
    ]


def point(step, plugin=None):
    return tensor("t", step, plugin=plugin, dtype=1, tensor_content=struct.pack("<f", step))


ODD_FILES = {
    "empty": [],
    "half-written": [joined(curve(range(3)))[:-5]],
    "rest of that": [joined(curve(range(3)))[-5:], curve([3])],
    "flipped": [flipped(joined(curve(range(3))), 60)],
    "undecodable": [curve([0]), record(b"\xff"), curve([1])],
    "gzipped": [gzip.compress(joined(curve(range(3))))],
    "restarted": [curve(range(4)), start(2, T0 + 5), curve([2, 3], plus=0.5, time=T0 + 6)],
    "backward": [curve([3, 1, 2])],
    "placeholder": [scalar("hp_metric", 0, -1), scalar("hp_metric", 1, 2)],
    "plugin a": [point(0, "scalars"), point(1, "scalars")],
}
PLUGINS_NAMED_ONCE = {"plugin b": [point(0), point(1)], "plugin c": [point(0, "scalars"), point(1)]}


@pytest.mark.filterwarnings("ignore::tbframe.errors.RestartWarning")
@pytest.mark.parametrize("odd", [ODD_FILES, ODD_FILES | PLUGINS_NAMED_ONCE])
def test_each_file_gives_what_it_gives_alone(logs, paths, odd):
    for name, parts in odd.items():
        write(logs / name, *parts)
    for _ in ("cold", "warm"):
        together = tbframe.Logs(logs, on_corrupt="ignore")
        for name in odd:
            alone = tbframe.Logs(logs / name, cache=False, on_corrupt="ignore")
            for table in (tbframe.Logs.records, lambda each: each.tags(by_run=True)):
                ours = table(together).query("run == @name")
                assert ours.to_numpy().tolist() == table(alone).to_numpy().tolist()
            ours = together.read().query("run == @name")
            assert ours.to_numpy().tolist() == alone.read().to_numpy().tolist()


def test_any_part_of_a_sweep_finds_its_batch(logs, paths, tmp_path):
    cold = tbframe.Logs(logs).stats
    assert (cold.bytes_read, *counts(cold)) == (RUNS * paths[0].stat().st_size, 0, 0, RUNS)
    assert tbframe.cache_info().files == RUNS
    write(tmp_path / "other", curve([0]))
    for path, files in [(logs, RUNS), (logs / "group1", 10), (paths[7], 1), (tmp_path, RUNS)]:
        assert tbframe.Logs(path).stats.files_reused == files


@pytest.mark.parametrize("change", ["grown", "rewritten"])
def test_a_change_rescans_one_file_and_rewrites_one_batch(logs, cache_dir, monkeypatch, change):
    monkeypatch.setattr("tbframe._index.running._BATCH_FILES", 8)
    monkeypatch.setattr("tbframe._index.store._FILE_BYTES", 1500)
    paths = [write(logs / str(n), curve(range(5), plus=n)) for n in range(RUNS)]
    tbframe.Logs(logs)
    before = {path: path.read_bytes() for path in cache_dir.rglob("*.val")}
    if change == "grown":
        append(paths[7], curve([5], plus=0.5, time=T0 + 5))
    else:
        write(paths[7].parent, curve(range(6), plus=0.5))
    opened = tbframe.Logs(logs)
    assert counts(opened.stats) == (RUNS - 1, change == "grown", change == "rewritten")
    assert opened.stats.bytes_read == paths[7].stat().st_size
    assert len(before) == 5
    assert sum(path.exists() and path.read_bytes() == held for path, held in before.items()) == 4
    assert read_every_way(logs, runs="7")["value"].iloc[-1] == 5.5
    assert tbframe.Logs(logs).stats.bytes_read == 0


def test_a_sweep_that_is_run_again_takes_its_old_place(logs, paths, cache_dir):
    tbframe.Logs(logs)
    size = sum(index_files(cache_dir).values())
    for turn in range(1, 4):
        for path in paths:
            write(path.parent, version(T0 + turn), curve(range(5), plus=100 * turn))
        assert set(tbframe.read_tfevents(logs, steps=0)["value"]) == {100 * turn}
    assert sum(index_files(cache_dir).values()) <= size + 4096
    assert tbframe.Logs(logs).stats.bytes_read == 0


def test_files_that_all_grow_are_extended_and_followed(logs, paths):
    opened = tbframe.Logs(logs)
    frame, follower = opened.read(), opened.follow()
    for path in paths:
        append(path, curve([5], time=T0 + 5))
    update = follower.poll()
    assert counts(opened.stats) == (0, RUNS, 0)
    pd.testing.assert_frame_equal(update.apply(frame), read_every_way(logs))


def test_a_batched_file_of_some_size_costs_only_its_tail_when_it_grows(logs):
    data = joined(curve(range(800)))
    paths = [write(logs / str(n), data) for n in range(RUNS)]
    opened = tbframe.Logs(logs)
    for path in paths:
        append(path, curve([800], time=T0 + 800))
    assert counts(opened.refresh().stats) == (0, RUNS, 0)
    assert opened.stats.bytes_read < RUNS * 13_000


def test_verify_mends_a_batch(logs, paths, monkeypatch):
    from tbframe._storage import local

    exact = local._stamp  # A failing disk changes no timestamp.
    monkeypatch.setattr(local, "_stamp", lambda *s: exact(*s)._replace(mtime_ns=1, version=1))
    monkeypatch.setattr("tbframe._sources.source.kernel", lambda: None)  # It has its own stat.
    tbframe.Logs(logs)
    paths[3].write_bytes(flipped(paths[3].read_bytes(), 100))
    assert len(tbframe.Logs(logs).problems()) == 0
    assert len(tbframe.Logs(paths[3]).verify()) == 1
    assert len(tbframe.Logs(logs).problems()) == 1


def test_a_forgotten_log_leaves_nothing_behind(logs, paths, cache_dir):
    for name, steps in (("small", 5), ("large", 3000)):
        write(logs / "secret-folder" / name, curve(range(steps), tag="secret-tag"))
        (logs / "secret-folder" / name / "hparams.yaml").write_text("password: secret-value")
    tbframe.read_tfevents(logs, hparams=True)
    write(logs / "secret-folder" / "large", curve(range(2000), tag="secret-tag"))
    tbframe.Logs(logs)
    shutil.rmtree(logs / "secret-folder" / "small")
    tbframe.clear_cache(logs / "secret-folder")
    assert not any(b"secret" in path.read_bytes() for path in index_files(cache_dir))
    assert counts(tbframe.Logs(logs).stats) == (RUNS, 0, 1)


def test_a_lost_or_damaged_batch_is_scanned_again(logs, paths, cache_dir, monkeypatch):
    monkeypatch.setattr("tbframe._index.store._FILE_BYTES", 1500)
    expected = tbframe.read_tfevents(logs)
    for spoil in (os.remove, lambda path: path.write_bytes(flipped(path.read_bytes(), 999))):
        [batch] = cache_dir.rglob("*.val")
        spoil(batch)
        pd.testing.assert_frame_equal(tbframe.read_tfevents(logs), expected)
        assert tbframe.Logs(logs).stats.bytes_read == 0
