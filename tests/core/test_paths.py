"""Every form of ``path``, and the names that runs get."""

import os

import pytest

import tbframe
from tests.events import NAME, curve, read_every_way, write
from tests.platforms.marks import not_on_windows


@pytest.fixture
def tree(logs, monkeypatch):
    for run in ("run10", "run2", "run2/sub", ".hidden/x"):
        write(logs / run, curve([1]))
    (logs / "empty").mkdir()
    (logs / "notes.txt").write_text("not a log")
    monkeypatch.chdir(logs.parent)
    return logs


def runs(path, **options):
    return list(read_every_way(path, **options)["run"].cat.categories)


@pytest.mark.parametrize(
    "path", ["logs", "logs/", "logs/*", "logs/**", "logs/**/*tfevents*", "~/logs"]
)
def test_a_folder_and_its_globs_agree(tree, path, monkeypatch):
    monkeypatch.setenv("HOME", str(tree.parent))
    monkeypatch.setenv("USERPROFILE", str(tree.parent))
    assert runs(path) == [".hidden/x", "run2", "run2/sub", "run10"]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("logs/run1*", ["run10"]),
        ("logs/*/sub", ["run2/sub"]),
        ("logs/run?/events*", ["run2"]),
        ("logs/run2", ["run2", "sub"]),
        (f"logs/run10/{NAME}", ["run10"]),
        ("logs/run2/../run10", ["run10"]),
        (["logs/run10", "logs/run2/sub"], ["run2/sub", "run10"]),
        (["logs/run10", "logs/empty", "logs/run1*"], ["run10"]),
        ({"base": "logs/run10", "new": "logs/run2"}, ["base", "new", "new/sub"]),
    ],
)
def test_runs_are_named_below_the_fixed_part(tree, path, expected):
    frame = read_every_way(path)
    assert frame["run"].tolist() == expected


def test_path_objects_and_generators_work(tree):
    assert runs(tree / "run10") == ["run10"]
    assert list(tbframe.read_tfevents(tree.glob("run*"))["run"]) == ["run2", "run2/sub", "run10"]


def test_a_named_file_is_read_whatever_it_is_called(logs):
    assert runs(write(logs, curve([1]), name="renamed.bin")) == ["logs"]


def test_a_root_run_does_not_merge_with_a_child_of_its_name(logs):
    write(logs, curve([1]))
    write(logs / "logs", curve([2]))
    frame = read_every_way(logs)
    assert dict(zip(frame["run"], frame["step"], strict=True)) == {".": 1, "logs": 2}


STAR = pytest.param("star*", marks=not_on_windows("a star in a name"))


@pytest.mark.parametrize("name", ["lr[0.1]", "a b", "lr=0.1,wd=2", "größe 実験", STAR, "$HOME"])
def test_awkward_names_are_names_not_patterns(logs, name):
    write(logs / name / "train", curve([1]))
    write(logs / "lr0" / "train", curve([2]))
    assert runs(logs / name) == runs(logs / name / "*") == ["train"]
    assert runs(logs, runs=f"{name}/train") == [f"{name}/train"]
    assert read_every_way(logs / name / "*")["step"].tolist() == [1]


@not_on_windows("names that are bytes")
def test_a_name_that_is_not_utf8_is_spelled_out(logs):
    write(logs / os.fsdecode(b"caf\xe9"), curve([1]))
    assert runs(logs) == ["caf\\xe9"]
    assert len(tbframe.Logs(logs).records()) == 1


@not_on_windows("symbolic links")
def test_links_to_folders_are_followed_and_loops_are_not(logs, tmp_path):
    write(tmp_path / "elsewhere", curve([1]))
    write(logs / "a", curve([1]))
    (logs / "linked").symlink_to(tmp_path / "elsewhere")
    (logs / "a" / "up").symlink_to(logs)
    (logs / "a" / "far-up").symlink_to(tmp_path)
    (tmp_path / "elsewhere" / "back").symlink_to(logs)
    (logs / "self").symlink_to(logs / "self")
    assert runs(logs) == runs(logs / "*") == ["a", "linked"]


@not_on_windows("symbolic links")
def test_going_up_does_not_rename_a_linked_run(tree, tmp_path):
    (tree / "linked").symlink_to(tree / "run10")
    assert runs("logs/run2/../linked") == ["linked"]
    assert runs("logs/linked/../run10") == ["run10"]


def test_a_shells_expansion_may_hold_other_files(tree):
    assert tbframe.Logs(sorted(tree.glob("[!.]*"))).problems().empty
    with pytest.warns(tbframe.CorruptLogWarning, match="notes.txt"):
        tbframe.read_tfevents(tree / "notes.txt")


def test_logs_keep_their_place_after_a_change_of_folder(tree, monkeypatch):
    opened = tbframe.Logs("logs/run1*")
    monkeypatch.chdir("/")
    write(tree / "run11", curve([1]))
    assert opened.refresh().runs()["run"].tolist() == ["run10", "run11"]


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("missing", "missing' does not exist"),
        (["logs/run2", "typo"], "typo' does not exist"),
        ("logs/empty", "No event files .*tfevents.*logs/empty.*Pass the folder"),
        ("logs/z*", r"No event files .*logs/z\*"),
        ([], "path is empty"),
    ],
)
def test_finding_nothing_says_what_was_searched(tree, path, message):
    with pytest.raises(FileNotFoundError, match=message):
        tbframe.read_tfevents(path)


def test_nothing_is_written_beside_the_logs(tree):
    def state():
        return {path: path.stat().st_mtime_ns for path in tree.rglob("*")}

    before = state()
    tbframe.Logs(tree).verify()
    assert state() == before


def test_going_up_from_a_wildcard_is_refused(tree):
    with pytest.raises(ValueError, match="after a wildcard"):
        tbframe.read_tfevents("logs/*/sub/..")
