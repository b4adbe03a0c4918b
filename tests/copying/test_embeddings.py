"""Embeddings whose names meet in a copy."""

import pytest

import tbframe
from tests.events import curve, write
from tests.kinds.test_embeddings import projector


def embed(folder, tag, value):
    """As torch does, at step 50."""
    write(folder, curve([0], f"loss/{folder.name}"))
    (folder / "00050" / tag).mkdir(parents=True)
    (folder / "00050" / tag / "tensors.tsv").write_text(f"{value}\n")
    with (folder / "projector_config.pbtxt").open("a") as config:
        path = f"00050/{tag}/tensors.tsv"
        config.write(f'embeddings {{ tensor_name: "{tag}:00050" tensor_path: "{path}" }}\n')


def found_in(path):
    frame = tbframe.read_tfevents(path, kind="embeddings")
    return [(row.tag, row.step, row.value.to_numpy().item()) for row in frame.itertuples()]


def test_joined_folders_keep_all_theirs_at_one_step(tmp_path):
    for number in range(3):
        embed(tmp_path / "logs" / f"v{number}", "words", number)
    copy = tbframe.Logs(tmp_path / "logs", join={"all": "v*"}).copy(tmp_path / "copy")
    assert found_in(copy) == [("words", 50, 0), ("words", 50, 1), ("words", 50, 2)]


def test_merged_tags_keep_all_theirs_at_one_step(tmp_path):
    embed(tmp_path / "logs", "a", 1)
    embed(tmp_path / "logs", "b", 2)
    copy = tbframe.Logs(tmp_path / "logs").copy(tmp_path / "copy", rename={"a": "b"})
    assert found_in(copy) == [("b", 50, 1), ("b", 50, 2)]


def test_one_in_a_checkpoint_says_that_it_keeps_its_name(tmp_path):
    logs = tbframe.Logs(projector(tmp_path / "logs", 'tensor_name: "key"'))
    with pytest.warns(tbframe.SelectionWarning, match="is not renamed"):
        logs.copy(tmp_path / "copy", rename={"key": "words"})
