"""The projector's tensors, as torch writes them and as people write them by hand."""

import os
import pickle
from pathlib import Path

import numpy as np
import pytest

import tbframe
from tests.copying.checks import copy_and_compare
from tests.events import curve, read_every_way, write

TORCH = Path(__file__).parents[1] / "data" / "models" / "torch"
LINK = [] if os.name == "nt" else ["link"]
VECTORS = np.arange(6.0).reshape(3, 2)


def read(path, **options):
    return tbframe.read_tfevents(path, kind="embeddings", **options)


def projector(folder, *entries, **files):
    write(folder, curve(range(2)))
    text = "".join(f"embeddings {{ {entry} }}\n" for entry in entries)
    (folder / "projector_config.pbtxt").write_text(text)
    for name, data in files.items():
        (folder / name).write_bytes(data)
    return folder


def test_torchs_embeddings_are_read_with_the_one_that_its_config_forgot():
    assert "words" not in (TORCH / "projector_config.pbtxt").read_text()
    frame = read_every_way(TORCH, kind="embeddings")
    assert frame[["tag", "step", "rows", "dimensions"]].values.tolist() == [
        ["default", 10, 3, 2],
        ["default", 200_000, 3, 2],
        ["words/in 100%", 5, 3, 2],
    ]
    first, _, forgotten = pickle.loads(pickle.dumps(frame))["value"]
    assert first.to_numpy().tolist() == (VECTORS + 10).tolist()
    assert first.metadata().to_dict("list") == {"name": list("xyz"), "count": list("123")}
    assert forgotten.to_numpy().tolist() == VECTORS.tolist()
    assert forgotten.metadata()["label"].tolist() == ["a", "", 'say "NA"']


def test_a_joined_training_has_its_embedding():
    [embedding] = read(TORCH.parents[1] / "frameworks/torch", runs="exp_a", join=True)["value"]
    assert embedding.to_numpy().tolist() == np.arange(40).reshape(10, 4).tolist()
    assert embedding.metadata()["label"].tolist() == list("abcdefghij")


def test_they_are_listed_and_filtered_like_any_series():
    logs = tbframe.Logs(TORCH)
    assert logs.tags().values.tolist() == [
        ["default", "embeddings", 2, 10, 200_000, 1],
        ["words/in 100%", "embeddings", 1, 5, 5, 1],
    ]
    assert logs.read(kind="embeddings", steps="last")["step"].tolist() == [200_000, 5]
    assert logs.read(kind="embeddings", tags="def*", steps=slice(99))["step"].tolist() == [10]
    with pytest.raises(ValueError, match="cannot be followed"):
        logs.follow(kind="embeddings")


@pytest.mark.parametrize("filters", [{}, {"steps": "last"}, {"tags": "words*"}], ids=str)
def test_a_copy_takes_their_files_and_names_them_all(tmp_path, filters):
    copy = copy_and_compare(TORCH, tmp_path / "torch", **filters)
    config = (tmp_path / "torch" / "projector_config.pbtxt").read_text()
    assert config.count("tensor_path") == len(copy.read(kind="embeddings"))
    assert config.count("image_path") == len(list(tmp_path.rglob("sprite.png")))


def test_a_copy_can_rename_or_drop_them(tmp_path):
    logs = tbframe.Logs(TORCH)
    renamed = logs.copy(tmp_path / "a", tags="default", rename={"default": "hidden"})
    assert read(renamed)["tag"].tolist() == ["hidden", "hidden"]
    assert not list(logs.copy(tmp_path / "b", kinds="graphs").rglob("*.tsv"))


def test_raw_floats_windows_text_and_absolute_paths_within_the_folder(tmp_path):
    folder = projector(
        tmp_path,
        'tensor_name: "raw" tensor_path: "r" tensor_shape: [3, 2] future_field: 1',
        f'tensor_name: "text" tensor_path: "{tmp_path.as_posix()}/t" metadata_path: "m"',
        r=VECTORS.astype("<f4").tobytes(),
        t=b"\xef\xbb\xbf0\t1\r\n2\t3\r\n4\t5\r\n\r\n",
        m=b"\xef\xbb\xbfa\r\nb\r\nc",
    )
    frame = read(folder)
    assert frame[["rows", "dimensions"]].values.tolist() == [[3, 2], [3, 2]]
    assert [each.to_numpy().tolist() for each in frame["value"]] == [VECTORS.tolist()] * 2
    assert frame["value"][0].metadata().empty
    assert frame["value"][1].metadata()["label"].tolist() == list("abc")


def test_one_in_a_checkpoint_is_listed_and_says_what_it_needs(tmp_path):
    write(tmp_path / "lr=1" / "train", curve(range(2)))
    name = "embedding/.ATTRIBUTES/VARIABLE_VALUE"
    (tmp_path / "lr=1" / "projector_config.pbtxt").write_text(
        f'embeddings {{ tensor_name: "{name}" }}'
    )
    frame = read(tmp_path, hparams=True)
    assert frame[["run", "tag"]].values.tolist() == [["lr=1", name]]
    assert frame["rows"].isna().all()
    assert len(read(tmp_path, runs="lr=1")) == len(read(tmp_path, join=True)) == 1
    assert name in tbframe.Logs(tmp_path).tags()["tag"].tolist()
    with pytest.raises(tbframe.TbframeError, match=r"checkpoint.*tf\.train\.load_variable"):
        frame["value"][0].to_numpy()


@pytest.mark.parametrize(
    "path", ["../private", "a/../../private", "{private}", "file://{private}", *LINK]
)
def test_no_path_leads_outside_the_configs_folder(tmp_path, path):
    (private := tmp_path / "private").write_text("1\t2\n")
    path = path.format(private=private.as_posix())
    entries = f'tensor_name: "a" tensor_path: "{path}"', 'tensor_name: "b" tensor_path: "t"'
    run = projector(tmp_path / "run", entries[0], f'{entries[1]} metadata_path: "{path}"', t=b"3")
    if path == "link":
        (run / "link").symlink_to(private)
    with pytest.warns(tbframe.CorruptLogWarning, match="outside the config's folder"):
        [embedding] = read(run)["value"]
    with pytest.raises(tbframe.TbframeError, match="outside the config's folder"):
        embedding.metadata()
    with pytest.warns(tbframe.CorruptLogWarning):
        copy = tbframe.Logs(run).copy(tmp_path / "copy")
    assert not any(b"1\t2" in file.read_bytes() for file in copy.rglob("*") if file.is_file())


def test_a_broken_config_or_tensor_is_named(tmp_path):
    projector(tmp_path / "a", "tensor_name: {{{")
    projector(tmp_path / "b", 'tensor_name: "t" tensor_path: "t"', t=b"1\t2\n3\n")
    with pytest.warns(tbframe.CorruptLogWarning, match=r"a/projector_config.* does not parse"):
        [ragged] = read(tmp_path)["value"]
    with pytest.raises(tbframe.TbframeError, match="not a table of numbers"):
        ragged.to_numpy()
