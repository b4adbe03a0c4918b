"""Any fault in the index costs a rescan and at most one warning, never a wrong row."""

import multiprocessing
import os
import pickle
import random
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

import tbframe
from tests.events import T0, append, curve, flipped, joined, read_and_warnings, scalar, write
from tests.platforms.marks import not_on_windows

STEPS = 6000
EXPECTED = [step + plus for plus in (0, 0.5) for step in range(STEPS)] + [7]


@pytest.fixture
def folder(logs):
    rng = random.Random(0)  # Times that do not pack, so that each run's rows take over 40 kB.
    for run, plus in (("a", 0), ("b", 0.5)):
        write(logs / run, [scalar("loss", n, n + plus, rng.uniform(-T0, T0)) for n in range(STEPS)])
    write(logs / "tiny", curve([7]))
    return logs


@pytest.fixture
def index(folder, cache_dir):
    tbframe.Logs(folder)
    [path] = cache_dir.iterdir()
    return path


def warnings_of_a_right_read(folder, **options):
    frame, said = read_and_warnings(folder, **options)
    assert frame["value"].tolist() == EXPECTED
    assert len(said) <= 1
    assert all(isinstance(warning, tbframe.CacheWarning) for warning in said)
    return " ".join(map(str, said))


def assert_mended(folder):
    opened = tbframe.Logs(folder)
    assert opened.read()["value"].tolist() == EXPECTED
    assert opened.stats.bytes_read == 0


FAULTS = {
    "missing": Path.unlink,
    "empty": lambda path: os.truncate(path, 0),
    "truncated": lambda path: os.truncate(path, path.stat().st_size // 2),
    "flipped early": lambda path: path.write_bytes(flipped(path.read_bytes(), 20)),
    "flipped midway": lambda path: path.write_bytes(
        flipped(path.read_bytes(), path.stat().st_size // 2)
    ),
    "garbage": lambda path: path.write_bytes(random.Random(0).randbytes(path.stat().st_size)),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("victims", ["*.val", "cache.db"])
def test_a_damaged_index_is_mended(folder, index, victims, fault):
    assert list(index.glob(victims))
    for path in index.glob(victims):
        FAULTS[fault](path)
    warnings_of_a_right_read(folder)
    assert_mended(folder)


def test_random_damage_to_the_database(folder, index):
    rng = random.Random(0)
    for _ in range(25):
        data = bytearray((index / "cache.db").read_bytes())
        for at in rng.sample([at for at, byte in enumerate(data) if byte], 4):
            data[at] ^= 1 << rng.randrange(8)
        (index / "cache.db").write_bytes(data)
        warnings_of_a_right_read(folder)


@pytest.mark.parametrize("lock", ["IMMEDIATE", "EXCLUSIVE"])
def test_a_locked_database_is_waited_for_once(folder, index, lock, monkeypatch):
    monkeypatch.setattr("tbframe._index.database._LOCK_TIMEOUT_SECONDS", 0.05)
    tbframe.clear_cache(folder / "a")
    with closing(sqlite3.connect(index / "cache.db", isolation_level=None)) as other:
        other.execute(f"BEGIN {lock}")
        assert "locked" in warnings_of_a_right_read(folder)
    assert len(list(index.glob("*.val"))) == 1
    assert not warnings_of_a_right_read(folder)


@pytest.mark.parametrize("room", [0, 40_000])
@not_on_windows("a limit on file size")
def test_a_full_disk(folder, python, room, cache_dir):
    said = python(f"""
        import resource, signal
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))
        print(tbframe.read_tfevents({str(folder)!r})["value"].tolist())
    """)
    assert said.stdout.strip() == str(list(map(float, EXPECTED)))
    assert said.stderr.count("CacheWarning") == 1
    assert not list(cache_dir.rglob("*.val"))
    warnings_of_a_right_read(folder)
    assert_mended(folder)


def test_a_read_only_index_is_still_read(folder, index, unprivileged):
    append(next((folder / "a").iterdir()), curve([STEPS], time=T0 + STEPS))
    for path in [*index.iterdir(), index]:
        path.chmod(0o555)
    said = unprivileged(f"""
        logs = tbframe.Logs({str(folder)!r})
        print(len(logs.read()), logs.stats.files_scanned)
    """)
    index.chmod(0o755)
    assert said.stdout.split() == [str(len(EXPECTED) + 1), "0"]
    assert said.stderr.count("CacheWarning") == 1


def test_a_cache_folder_that_cannot_be_made(folder, tmp_path):
    (tmp_path / "file").touch()
    assert "TBFRAME_CACHE_DIR" in warnings_of_a_right_read(folder, cache=tmp_path / "file")


@not_on_windows("SQLite's unix-dotfile")
def test_the_index_needs_no_write_ahead_log(folder, monkeypatch):
    """As on a cluster's home folder, where SQLite cannot map the shared memory that one needs."""
    connect = sqlite3.connect

    def without_shared_memory(path, **options):
        return connect(f"file:{path}?vfs=unix-dotfile", uri=True, **options)

    monkeypatch.setattr(sqlite3, "connect", without_shared_memory)
    assert not warnings_of_a_right_read(folder)
    assert_mended(folder)


def test_entries_evicted_between_opening_and_reading(folder):
    opened = tbframe.Logs(folder)
    append(next((folder / "a").iterdir()), curve([STEPS]))
    tbframe.clear_cache()
    assert opened.read()["value"].tolist() == EXPECTED
    tbframe.clear_cache()
    assert len(opened.records()) == len(EXPECTED)


def test_entries_larger_than_the_limit(folder, monkeypatch, cache_dir):
    monkeypatch.setenv("TBFRAME_CACHE_LIMIT", "1kB")
    monkeypatch.setattr("tbframe._index.scratch._MEMORY_BYTES", 70_000)
    for _ in range(2):
        assert "Raise TBFRAME_CACHE_LIMIT" in warnings_of_a_right_read(folder)
    assert not list(cache_dir.rglob("*.val"))


@pytest.mark.parametrize("version", [0, 999])
def test_another_format_version_is_left_alone_until_cleared(folder, index, version, cache_dir):
    other = index.rename(index.with_name(f"tbframe-index-v{version}"))
    (other / "cache.db").write_text("some other format")
    assert not warnings_of_a_right_read(folder)
    assert (other / "cache.db").read_text() == "some other format"
    assert_mended(folder)
    tbframe.clear_cache()
    assert not any(cache_dir.iterdir())


@pytest.mark.parametrize("version", [1, 2])
def test_the_index_of_an_earlier_release_is_read_or_rebuilt(tmp_path, version):
    data, stored = Path(__file__).parents[1] / "data", tmp_path / "copy"
    shutil.copytree(data / "index-v1" / "logs", stored / "logs")
    shutil.copytree(data / f"index-v{version}" / "cache", stored / "cache")
    [log] = stored.glob("logs/*")
    os.utime(log, (T0, T0))
    opened = tbframe.Logs(stored / "logs", cache=stored / "cache")
    assert opened.read()["value"].tolist() == list(range(800))
    assert [path.name for path in (stored / "cache").iterdir()] == ["tbframe-index-v3"]


KILLED = """
    import os, signal
    from tbframe._index import store
    write, written = store.write_file, []
    def write_and_die(*arguments):
        written.append(write(*arguments))
        if len(written) == 4:
            os.kill(os.getpid(), signal.SIGKILL)
    store.write_file = write_and_die
    for turn in range(10):
        if child := os.fork():
            assert os.waitpid(child, 0)[1] == signal.SIGKILL
        else:
            tbframe.Logs({logs!r} + f"/{{turn}}", workers=1)
            os._exit(0)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="Windows cannot fork")
def test_the_size_limit_holds_after_kills(logs, python, monkeypatch):
    monkeypatch.setenv("TBFRAME_CACHE_LIMIT", "200kB")
    rng = random.Random(0)
    points = joined([scalar("loss", n, n, rng.uniform(-T0, T0)) for n in range(2100)])
    for number in range(40):
        write(logs / str(number // 4) / str(number), points, curve([2100], plus=number))
    python(KILLED.format(logs=str(logs)))
    assert 100_000 < tbframe.cache_info().size_bytes <= 200_000


@pytest.fixture
def files_stay(monkeypatch):
    """As on Windows while another process has them open."""

    def refuse(path, *_):
        raise PermissionError(13, "The file is being used by another process", path)

    with monkeypatch.context() as patched:
        patched.setattr(os, "remove", refuse)
        patched.setattr(os, "replace", refuse)
        yield patched


def test_files_that_cannot_be_removed_stop_neither_writing_nor_clearing(folder, index, files_stay):
    tbframe.Logs(folder).verify()
    tbframe.clear_cache()
    assert tbframe.cache_info().files == 0
    assert not warnings_of_a_right_read(folder)
    assert_mended(folder)


def test_an_open_file_stops_neither_writing_nor_clearing(folder, index):
    with ExitStack() as stack:
        for path in index.iterdir():
            stack.enter_context(path.open("rb"))
        tbframe.Logs(folder).verify()
        tbframe.clear_cache()
        assert tbframe.cache_info().files == 0
        assert not warnings_of_a_right_read(folder)
    assert_mended(folder)


def test_a_file_that_outlived_its_entry_goes_when_room_is_needed(folder, index, monkeypatch):
    stray = shutil.copy(next(index.glob("*.val")), index / f"{'0' * 32}.val")
    monkeypatch.setenv("TBFRAME_CACHE_LIMIT", "140kB")
    tbframe.Logs(write(folder.parent / "more", next((folder / "a").iterdir()).read_bytes()[:-1]))
    assert not stray.exists()


@pytest.mark.parametrize("mode", [0o000, 0o555])
def test_another_users_index_is_named(folder, index, unprivileged, mode):
    index.chmod(mode)
    said = unprivileged(f"""
        forget = lambda: tbframe.clear_cache({str(folder)!r})
        for call in tbframe.clear_cache, forget, tbframe.cache_info:
            try:
                print(call().files)
            except PermissionError as error:
                print(error)
    """)
    index.chmod(0o700)
    *clearing, info = said.stdout.splitlines()
    for line in clearing if mode else [*clearing, info]:
        assert re.search(f"{re.escape(str(index.parent))}.*another user.*TBFRAME_CACHE_DIR", line)
    assert info == "3" or not mode
    assert_mended(folder)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_a_pickled_row_is_never_loaded(folder, index, tmp_path):
    trap = pickle.dumps(Trap(tmp_path / "sprung"))
    with closing(sqlite3.connect(index / "cache.db", isolation_level=None)) as other:
        other.execute("UPDATE Cache SET mode = 4, filename = NULL, value = ?", [trap])
        other.execute("INSERT INTO Cache (key, raw, mode, value) VALUES (?, 0, 4, ?)", [trap, trap])
    warnings_of_a_right_read(folder)
    assert tbframe.cache_info().files == 3
    assert not (tmp_path / "sprung").exists()


READER = """
import os, sys, warnings, tbframe
warnings.simplefilter("ignore", tbframe.CacheWarning)
print(flush=True)
while True:
    finished = os.path.exists(sys.argv[1] + "/finished")
    frame = tbframe.read_tfevents(sys.argv[1])
    for run, rows in frame.groupby("run", observed=True):
        assert rows["step"].tolist() == list(range(len(rows)))
        assert (rows["value"] - rows["step"] == int(run)).all()
    if finished:
        sys.exit(print(len(frame)))
"""


def test_four_processes_index_a_growing_folder_and_one_is_killed(logs):
    rng = random.Random(0)
    contents = [joined(curve(range(6000), plus=run)) for run in range(3)]
    paths = [write(logs / str(run)) for run in range(3)]
    command = [sys.executable, "-c", READER, str(logs)]
    readers = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(4)]
    try:
        for reader in readers:
            reader.stdout.readline()
        fatal = rng.randrange(10, 40)
        for turn in range(50):
            for path, data in zip(paths, contents, strict=True):
                append(path, data[len(data) * turn // 50 : len(data) * (turn + 1) // 50])
            time.sleep(0.02)
            if turn == fatal:
                readers[0].kill()
        (logs / "finished").touch()
        assert [reader.communicate(timeout=60)[0].strip() for reader in readers[1:]] == [
            "18000"
        ] * 3
    finally:
        for reader in readers:
            reader.kill()
            reader.stdout.close()
            reader.wait()
    assert len(tbframe.read_tfevents(logs)) == 18000


@pytest.mark.parametrize("workers", [1, 2])
@not_on_windows("signals")
def test_ctrl_c_stops_mid_file_and_keeps_finished_files(folder, python, workers):
    for run in ("y", "z"):
        os.truncate(write(folder / run, curve([0])), 1 << 30)  # Sparse, and slow to search.
    said = python(f"""
        import os, signal, threading
        from tbframe._storage.local import LocalReader
        fill, late = LocalReader._fill, []
        def interrupting(self, buffer, offset):
            if offset > 20 << 20 and len(buffer) > 4096:
                late.append(offset)
                if len(late) == 1:
                    os.kill(os.getpid(), {int(signal.SIGINT)})
            fill(self, buffer, offset)
        LocalReader._fill = interrupting
        try:
            tbframe.read_tfevents({str(folder)!r}, workers={workers})
        except KeyboardInterrupt:
            print(max(late) < 1 << 29, threading.active_count())
    """)
    assert said.stdout.split() == ["True", "1"]
    assert tbframe.Logs(folder / "a").stats.bytes_read == 0


def test_many_readers_set_up_one_index_at_once(folder, tmp_path):
    def read(turn):
        time.sleep(turn % 6 / 1000)
        return len(tbframe.read_tfevents(folder / "tiny", cache=tmp_path / str(turn // 6)))

    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(read, range(60))) == {1}


def read_values(folder):
    return tbframe.read_tfevents(folder)["value"].tolist()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@not_on_windows("fork")
def test_forked_workers(folder):
    opened = tbframe.Logs(folder / "a")
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(read_values, [folder] * 4).get(60) == [EXPECTED] * 4
    assert len(opened.read()) == STEPS
