"""Folders are listed, ordered and looked into many at a time."""

import os
import random
import time
from types import SimpleNamespace

import pytest

import tbframe
from tbframe._sources import Place, Source, files_named
from tbframe._storage import LOCAL, list_folders
from tbframe._util.names import natural_key, natural_order
from tests.events import NAME, curve, write


def test_a_listing_has_what_os_walk_and_stat_find(logs):
    for number in range(600):
        write(logs / f"job{number}" / "tensorboard", b"", name=f"{NAME}.{number % 7}")
    far = write(logs / "job3", b"x")
    os.utime(far, (0, 15_000_000_000))  # Past the nanoseconds of 64 bits.
    write(logs / "job3", b"xy", name=f"a.{NAME}")
    write(logs / "job4" / ".ipynb_checkpoints", b"")
    (logs / "job5" / NAME).mkdir()
    if hasattr(os, "mkfifo"):
        os.mkfifo(logs / "job6" / NAME)
        (logs / "job7" / NAME).symlink_to(far)
    expected = {
        f"{folder}/{name}".replace(os.sep, "/")
        for folder, _, names in os.walk(logs)
        for name in names
        if os.path.isfile(f"{folder}/{name}") and "checkpoints" not in folder
    }
    listing = Source(logs).listing()
    assert set(listing.files.paths) == expected
    assert list(listing.files) == [LOCAL.stat(path) for path in listing.files.paths]
    assert listing.names[2:5] == ["job2/tensorboard", "job3", "job3/tensorboard"]
    assert [file.name for file in listing.by_name()["job3"]] == [f"a.{NAME}", NAME]


def test_many_names_sort_as_each_does_alone():
    rng = random.Random(0)
    for alphabet in ("0019..a/-é", "01.", "0123456789"):
        for size in range(1, 8):
            names = list(
                {"".join(rng.choices(alphabet, k=rng.randint(1, size))) for _ in range(99)}
            )
            numbered = [f"job{name}/tb" for name in names]
            for some in (names, numbered, [name for name in names if len(name) == size]):
                assert [some[at] for at in natural_order(some)] == sorted(some, key=natural_key)


def test_files_of_known_names(logs):
    for path in ("a/config.yaml", "a/.hydra/config.yaml", "b/old_config.yaml", "c/config.yaml/x"):
        (logs / path).parent.mkdir(parents=True, exist_ok=True)
        (logs / path).write_text(path)
    places = [Place(LOCAL, (logs / name).as_posix()) for name in ("c", "missing", "b", "a")]
    files, place, name = files_named(places, [".hydra/config.yaml", "args.json", "config.yaml"])
    assert (place.tolist(), name.tolist()) == ([3, 3], [0, 2])
    assert [file.stamp.size for file in files] == [20, 13]


@pytest.mark.parametrize("changed", [1, 40])
def test_configs_that_are_stored_together_change_and_are_forgotten_one_by_one(
    logs, cache_dir, changed, monkeypatch
):
    # The kernel reads files that are a few seconds old.
    later = SimpleNamespace(time_ns=lambda: time.time_ns() + 10**10)
    monkeypatch.setattr("tbframe._index.small.time", later)
    for number in range(40):
        write(logs / f"run{number}", curve([0]))
        (logs / f"run{number}" / "hparams.yaml").write_text(f"note: first-{number}-")
    time.sleep(0.02)  # Past the clock's tick, as a real old file is.
    assert tbframe.Logs(logs).hparams()["note"][7] == "first-7-"
    for number in range(changed):
        (logs / f"run{number}" / "hparams.yaml").write_text(f"note: second-{number}-")
    expected = [f"{'second' if n < changed else 'first'}-{n}-" for n in range(40)]
    for _ in ("changed", "warm"):
        assert tbframe.Logs(logs).hparams()["note"].tolist() == expected
    tbframe.clear_cache(logs / "run7")
    held = b"".join(path.read_bytes() for path in cache_dir.rglob("*") if path.is_file())
    assert b"-7-" not in held
    assert expected[8].encode() in held


def test_a_read_with_settings_lists_each_folder_once(logs, monkeypatch):
    for name in "abc":
        write(logs / name / "tensorboard", curve([0]))
        (logs / name / "config.yaml").write_text(f"model: {name}")
    listed = []
    for module in ("_storage.walking", "_sources.beside"):
        monkeypatch.setattr(
            f"tbframe.{module}.list_folders",
            lambda folders, *rest: listed.extend(folders) or list_folders(folders, *rest),
        )
    assert tbframe.read_tfevents(logs, hparams=True)["model"].tolist() == list("abc")
    assert len(listed) == len(set(listed)) == 7
    assert tbframe.read_tfevents([logs, logs / "a"], hparams=True)["model"].tolist() == list("abc")

    follower = tbframe.Logs(logs).follow(hparams=True)
    listed.clear()
    assert follower.poll() is None
    assert len(listed) == 7
    (logs / "b" / "config.yaml").write_text("model: changed")
    follower.poll()
    assert follower.frame["model"].tolist() == ["a", "changed", "c"]
