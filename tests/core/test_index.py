"""What the index saves, counted in bytes."""

import os
import random
import shutil
import struct
import time
from pathlib import Path

import pandas as pd
import pytest

import tbframe
from tests.events import (
    T0,
    append,
    curve,
    flipped,
    image,
    joined,
    read_every_way,
    scalar,
    tensor,
    version,
    write,
)

RECORDS = curve(range(5000))
KIB = 1024


def counts(stats):
    return stats.files_reused, stats.files_extended, stats.files_scanned


def index_files(folder):
    return {path: path.stat().st_size for path in folder.rglob("*") if path.is_file()}


def test_an_unchanged_file_costs_no_log_bytes_in_a_new_process(logs, python):
    path = write(logs, RECORDS)
    cold = tbframe.Logs(logs).stats
    assert counts(cold) == (0, 0, 1)
    assert 0 <= cold.bytes_read - path.stat().st_size <= 8 * KIB
    script = f"""
        import sys
        def watch(event, args):
            assert event != "open" or "tfevents" not in str(args[0])
        sys.addaudithook(watch)
        logs = tbframe.Logs({str(logs)!r})
        print(len(logs.read()), logs.stats.bytes_read, logs.stats.files_reused)
    """
    assert python(script).stdout.split() == ["5000", "0", "1"]


def test_an_append_costs_its_own_bytes_to_read_and_to_index(logs, cache_dir):
    path = write(logs, curve(range(30_000)))
    tbframe.Logs(logs)
    before = index_files(cache_dir)
    tail = joined(curve(range(30_000, 31_000), time=T0 + 30_000))
    append(path, tail)
    opened = tbframe.Logs(logs)
    assert counts(opened.stats) == (0, 1, 0)
    assert opened.stats.bytes_read <= len(tail) + 16 * KIB
    after = index_files(cache_dir)
    assert before.keys() <= after.keys()
    assert sum(after.values()) - sum(before.values()) < len(tail)
    assert opened.read()["step"].tolist() == list(range(31_000))


@pytest.mark.parametrize("transfer", [shutil.move, shutil.copytree])
def test_a_moved_or_copied_folder_finds_its_index(logs, tmp_path, transfer):
    write(logs / "a", RECORDS)
    write(logs / "b", curve(range(5000), plus=0.5))
    expected = tbframe.read_tfevents(logs)
    opened = tbframe.Logs(transfer(logs, tmp_path / "moved"))
    assert counts(opened.stats) == (2, 0, 0)
    assert opened.stats.bytes_read <= 2 * 8 * KIB
    pd.testing.assert_frame_equal(opened.read(), expected)
    assert tbframe.Logs(tmp_path / "moved").stats.bytes_read == 0


@pytest.mark.parametrize("change", ["shrunk", "same size and mtime", "longer", "renamed over"])
def test_any_other_change_is_rescanned(logs, change):
    path = write(logs, RECORDS)
    opened, before = tbframe.Logs(logs), path.stat()
    other_middle = [*RECORDS[:2000], *curve([2000], plus=0.5), *RECORDS[2001:]]
    if change == "shrunk":
        write(logs, other_middle[:3000])
    elif change == "longer":
        write(logs, curve(range(6000), plus=0.5))
    elif change == "renamed over":
        write(logs, other_middle[:-1], curve([9, 10], plus=1), name="incoming").replace(path)
    else:
        os.utime(write(logs, other_middle), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert counts(opened.refresh().stats) == (0, 0, 1)
    assert read_every_way(logs, steps=2000, restarts="keep")["value"].tolist() == [2000.5]


@pytest.mark.parametrize("more", [0, 1000])
def test_a_log_that_a_copy_of_itself_replaces_is_extended(logs, more):
    """As ``rsync`` and gcsfuse do on every update."""
    path = write(logs, RECORDS)
    opened, tail = tbframe.Logs(logs), joined(curve(range(5000, 5000 + more), time=T0 + 5000))
    write(logs, RECORDS, tail, name=".incoming").replace(path)
    assert counts(opened.refresh().stats) == (0, 1, 0)
    assert opened.stats.bytes_read <= len(tail) + 16 * KIB
    assert read_every_way(logs)["step"].tolist() == list(range(5000 + more))


def test_a_point_takes_under_eight_bytes(logs):
    rng, time, records = random.Random(0), T0, []
    for step in range(5000):
        time += rng.uniform(0.1, 0.2) + 60 * (step % 1000 == 999)
        records += [
            scalar(tag, step, rng.gauss(1, 0.2), time + rng.random() / 1e4) for tag in "abcd"
        ]
    tbframe.Logs(write(logs, records))
    blobs = Path(tbframe.cache_info().path).rglob("*.val")
    assert 4 * len(records) < sum(blob.stat().st_size for blob in blobs) < 8 * len(records)


def test_mending_a_copy_does_not_blame_its_original(logs, tmp_path):
    write(logs, RECORDS)
    tbframe.Logs(logs)
    copy = next(shutil.copytree(logs, tmp_path / "copy").iterdir())
    before = copy.stat()
    write(copy.parent, RECORDS[:2000], bytes(len(RECORDS[2000])), RECORDS[2001:])
    os.utime(copy, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert len(tbframe.Logs(copy).verify()) == 1
    assert len(read_every_way(logs)) == 5000


def test_a_copy_keeps_its_index_when_the_original_grows(logs, tmp_path):
    path = write(logs, RECORDS)
    tbframe.Logs(logs)
    copy = tbframe.Logs(shutil.copytree(logs, tmp_path / "copy"))
    append(path, curve(range(5000, 10_000)))
    assert tbframe.Logs(logs).stats.files_extended == 1
    assert len(copy.refresh().read()) == 5000
    assert copy.stats.bytes_read == 0


def test_whole_second_timestamps_cost_a_look_at_the_ends_and_miss_no_rewrite(logs, monkeypatch):
    from tbframe._storage import local

    exact, now = local._stamp, (time.time_ns() // 10**9 + 1) * 10**9
    monkeypatch.setattr(local, "_stamp", lambda *s: exact(*s)._replace(mtime_ns=now, version=now))
    monkeypatch.setattr(time, "time_ns", lambda: now)
    opened = tbframe.Logs(write(logs, RECORDS))
    assert opened.refresh().stats.bytes_read <= 16 * KIB
    write(logs, curve(range(5000), plus=0.5))
    assert opened.refresh().read()["value"][0] == 0.5
    monkeypatch.setattr(time, "time_ns", lambda: now + 3 * 10**9)
    assert opened.refresh().refresh().stats.bytes_read == 0


def test_files_with_the_same_start_size_and_mtime_stay_apart(logs):
    for run, plus in (("train", 0), ("validation", 0.5)):
        path = write(logs / run, version(), RECORDS[:4000], curve([4000], plus=plus))
        os.utime(path, (T0, T0))
        tbframe.Logs(logs)
    assert read_every_way(logs, steps="last")["value"].tolist() == [4000, 4000.5]


def test_a_tail_without_metadata_takes_it_from_before_the_resume_point(logs):
    def point(step, plugin=None):
        return tensor("loss", step, plugin=plugin, dtype=1, tensor_content=struct.pack("<f", step))

    path = write(logs / "a", point(0, "scalars"), point(1))
    write(logs / "b", point(0), point(1), point(2, "scalars"), point(3))
    tbframe.Logs(logs)
    append(path, point(2), point(3))
    assert tbframe.Logs(logs).stats.files_extended == 1
    assert read_every_way(logs)["value"].tolist() == [0, 1, 2, 3, 2, 3]
    assert read_every_way(logs, kind="tensors")["step"].tolist() == [0, 1]
    assert read_every_way(logs, kind="tensors")["plugin"].tolist() == ["", ""]


def test_a_real_log_that_grew(logs, corpus):
    [earlier] = corpus.glob("events/tf1-truncated-earlier/*/*tfevents*")
    [later] = corpus.glob(f"events/tf1-truncated/*/*/{earlier.name}")
    path = write(logs, earlier.read_bytes())
    first = read_every_way(logs)
    append(path, later.read_bytes()[path.stat().st_size :])
    assert tbframe.Logs(logs).stats.files_extended == 1
    grown, whole = read_every_way(logs), tbframe.read_tfevents(later, cache=False)
    assert len(first) < len(grown)
    pd.testing.assert_frame_equal(grown.drop(columns="run"), whole.drop(columns="run"))


def test_many_appends_leave_the_index_compact(logs, cache_dir, tmp_path):
    path = write(logs)
    for at in range(0, 5000, 50):
        append(path, RECORDS[at : at + 50])
        os.utime(path, (T0, T0 + at))
        tbframe.Logs(logs)
    assert read_every_way(logs)["step"].tolist() == list(range(5000))
    tbframe.Logs(logs, cache=tmp_path / "fresh")
    assert (
        tbframe.cache_info().size_bytes
        < 2 * tbframe.cache_info(cache=tmp_path / "fresh").size_bytes
    )
    assert len(index_files(cache_dir)) < 8


def test_images_stay_out_of_the_index(logs):
    path = write(logs, [image("i", step, os.urandom(100_000)) for step in range(200)])
    tbframe.Logs(logs)
    assert tbframe.cache_info().size_bytes < 0.005 * path.stat().st_size


def test_cache_false_writes_no_index(logs, cache_dir):
    write(logs, RECORDS)
    assert len(tbframe.read_tfevents(logs, cache=False)) == 5000
    assert tbframe.cache_info().files == 0
    assert not any(cache_dir.iterdir())


def test_cache_info_and_clearing(logs, cache_dir):
    write(logs / "a", RECORDS)
    write(logs / "ab", curve(range(5000), plus=1))
    tbframe.Logs(logs)
    full = tbframe.cache_info()
    assert (full.path, full.files, full.limit_bytes) == (str(cache_dir), 2, 10 * 2**30)
    assert full.size_bytes == sum(index_files(cache_dir).values())

    tbframe.clear_cache(logs / "a")
    assert tbframe.cache_info().size_bytes < full.size_bytes
    assert len(list(cache_dir.rglob("*.val"))) == 1
    assert counts(tbframe.Logs(logs).stats) == (1, 0, 1)

    theirs = [cache_dir / "cache.db", next(cache_dir.iterdir()) / "notes.txt"]
    for path in theirs:
        path.write_text("mine")
    tbframe.clear_cache()
    assert sorted(index_files(cache_dir)) == sorted(theirs)
    assert counts(tbframe.Logs(logs).stats) == (0, 0, 2)


def test_the_oldest_entries_go_when_the_index_is_full(logs, monkeypatch):
    monkeypatch.setenv("TBFRAME_CACHE_LIMIT", "64 KiB")
    for run in range(14):
        tbframe.Logs(write(logs / str(run), RECORDS, curve([5000], plus=run)))
        assert tbframe.cache_info().size_bytes <= 64 * KIB
    assert tbframe.Logs(logs / "13").stats.bytes_read == 0
    assert tbframe.Logs(logs / "0").stats.files_scanned == 1


def test_a_limit_that_is_no_size_is_named(logs, monkeypatch):
    monkeypatch.setenv("TBFRAME_CACHE_LIMIT", "lots")
    with pytest.raises(ValueError, match=r"TBFRAME_CACHE_LIMIT='lots'.*20GiB"):
        tbframe.read_tfevents(write(logs, RECORDS))


def test_a_sound_copy_does_not_take_on_the_damage_of_a_rotten_one(logs):
    for run, contents in [("rotten", flipped(joined(RECORDS), 60_000)), ("sound", RECORDS)]:
        os.utime(write(logs / run, contents), (T0, T0))
    assert len(tbframe.Logs(logs / "rotten").problems()) == 1
    assert len(tbframe.read_tfevents(logs / "sound")) == len(RECORDS)
