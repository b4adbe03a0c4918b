"""``.tbframeignore`` hides folders before they are read, as a .gitignore would."""

import os
import shutil
import subprocess
import uuid

import fsspec
import pytest

import tbframe
from tests.events import NAME, curve, write

RUNS = ["a", "a/debug", "b/train", "debug", "old/keep", "old/x", "old/x/keep", "z é", "z#1"]
PATTERNS = [
    "debug",
    "/debug/\n# a comment\n\nz#1",
    "old/",
    "old/*\n!old/keep/",
    "old/\n!old/keep/\nz é",
    "**/keep\n*/train",
    "old/**\n!old/keep/\n!old/keep/**",
    "*\n!*/\n!/b/**",
    f"/a/{NAME}\n[c-e]?bug",
]


@pytest.fixture
def tree(logs):
    for run in RUNS:
        write(logs / run, curve([0]))
    return logs


def runs_in(path):
    return tbframe.Logs(path, join=False).runs()["run"].tolist()


@pytest.mark.skipif(not shutil.which("git"), reason="git is the reference")
@pytest.mark.parametrize("patterns", PATTERNS)
def test_it_hides_what_git_would(tree, tmp_path, patterns):
    (tree / ".tbframeignore").write_text(patterns, encoding="utf-8")
    git = ["git", f"--git-dir={tmp_path / 'git'}", f"--work-tree={tree}"]
    subprocess.run([*git, "init", "-q"], check=True)
    listing = [*git, "ls-files", "-oz", "--exclude-per-directory=.tbframeignore"]
    files = subprocess.check_output(listing, cwd=tree, encoding="utf-8").split("\0")
    expected = [file.removesuffix(f"/{NAME}") for file in files if file.endswith(NAME)]
    assert 0 < len(expected) < len(RUNS)

    remote = f"/{uuid.uuid4().hex}"
    memory = fsspec.filesystem("memory")
    for file in filter(os.path.isfile, tree.rglob("*")):
        memory.pipe(f"{remote}/{file.relative_to(tree).as_posix()}", file.read_bytes())
    expansion = [each for each in tree.iterdir() if each.is_dir()]
    for path in (tree, tree / "*", tree / "**", expansion, f"memory://{remote}"):
        assert sorted(runs_in(path)) == sorted(expected)
    memory.rm(remote, recursive=True)


def test_hidden_logs_are_not_read_and_each_refresh_looks_again(tree):
    write(tree / "debug", b"no log at all")
    (tree / ".tbframeignore").write_text("debug\nold\nz*")
    opened = tbframe.Logs(tree, join=False)
    assert opened.stats.files_scanned == 2
    assert opened.read()["run"].tolist() == ["a", "b/train"]
    (tree / ".tbframeignore").write_text("debug\nold\n/a")
    assert opened.refresh().read()["run"].tolist() == ["b/train", "z é", "z#1"]


def test_a_hidden_folder_can_still_be_named(tree):
    (tree / ".tbframeignore").write_text("old")
    assert runs_in(tree / "old") == ["keep", "x", "x/keep"]
    assert runs_in({"it": tree / "old" / "keep", "b": tree / "b"}) == ["b/train", "it"]
    assert runs_in([tree / "old" / "*", tree / "b"]) == ["b/train"]


def test_a_file_as_notepad_saves_it(tree):
    (tree / ".tbframeignore").write_bytes("\ufeffa\r\nz é\r\nold/\r\n".encode())
    assert runs_in(tree) == ["b/train", "debug", "z#1"]
    (tree / ".tbframeignore").write_text("a", encoding="utf-16")
    with pytest.raises(ValueError, match=r"\.tbframeignore' is not valid.*UTF-8"):
        runs_in(tree)


def test_the_error_says_if_it_hides_everything(tree):
    (tree / ".tbframeignore").write_text("*")
    for path in (tree, tree / "*", [tree / "a", tree / "b"]):
        with pytest.raises(FileNotFoundError, match=r"hidden by '.*/logs/\.tbframeignore'"):
            runs_in(path)
    with pytest.raises(FileNotFoundError, match="No event files"):
        runs_in(tree / "typo*")
