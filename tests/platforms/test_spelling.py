"""Paths on Windows, and on disks that ignore case. ``.ci/platforms`` runs them under Wine."""

import os
import shutil
import sys

import pytest

import tbframe
from tests.events import NAME, curve, read_every_way, write


@pytest.fixture
def logs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("Train", "Größe"):
        write(tmp_path / "Logs" / name, curve([0], tag=name))
    return tmp_path / "Logs"


def runs(path):
    return read_every_way(path, join=False)["run"].tolist()


def test_a_file_whose_status_changed_after_its_creation_is_unchanged_next_time(logs):
    os.utime(logs / "Train" / NAME, (10**9, 10**9))
    tbframe.Logs(logs)
    assert tbframe.Logs(logs).stats.bytes_read == 0


def test_a_rewrite_that_keeps_the_size_and_the_time_is_seen(logs):
    before = (logs / "Train" / NAME).stat()
    tbframe.Logs(logs)
    path = write(logs / "Train", curve([0], tag="Train", plus=5))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert tbframe.read_tfevents(logs, runs="Train")["value"].tolist() == [5]


def test_spellings_are_one_folder_exactly_if_the_disk_says_so(logs):
    if (logs / "TRAIN").exists():
        assert runs([logs / "Train", "logs/TRAIN", "LOGS/größe"]) == ["Größe", "Train"]
    else:
        write(logs / "TRAIN", curve([1]))
        assert sorted(runs([logs / "Train", "Logs/TRAIN"])) == ["TRAIN", "Train"]


def test_a_path_of_over_260_characters(logs):
    prefix = "\\\\?\\" if sys.platform == "win32" else ""
    deep = logs.joinpath(*["x" * 90] * 3)
    write(type(deep)(f"{prefix}{deep}"), curve([0]))
    for path in (deep, f"{prefix}{deep}", f"{prefix}{deep.parent}{os.sep}*"):
        assert runs(path) == ["x" * 90]
    assert len(runs(logs)) == len(runs(f"{prefix}{logs}")) == 3


@pytest.mark.parametrize("path", ["Logs\runs\train", "Logs/a|b", 'Logs/"Train"'])
def test_a_path_that_cannot_exist_is_missing(logs, path):
    with pytest.raises(FileNotFoundError, match="does not exist"):
        tbframe.read_tfevents(path)


if sys.platform == "win32":

    def test_the_drive_may_be_spelled_in_any_way(logs):
        lower = str(logs)[0].lower() + str(logs)[1:]
        paths = [
            f"{lower}\\Train",
            f"{logs}/Größe",
            f"\\\\?\\{logs}\\Train",
            (logs / "Train").as_uri(),
        ]
        assert runs(paths) == ["Größe", "Train"]

    def test_a_backslash_that_became_an_escape_is_explained(logs):
        with pytest.raises(FileNotFoundError, match="raw string"):
            tbframe.read_tfevents("Logs\train")

    @pytest.mark.parametrize("packing", ["zip", "tar"])
    def test_an_archive_can_be_deleted_while_its_logs_are_open(logs, packing):
        archive = shutil.make_archive("sweep", packing, logs)
        opened = tbframe.Logs(f"{packing}://::{archive}")
        os.remove(archive)
        assert len(opened.read()) == 2
