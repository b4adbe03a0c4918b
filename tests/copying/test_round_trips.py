"""Reading a copy equals the same read of its source, on real writers' files."""

from pathlib import Path

import pytest

from tests.copying.checks import copy_and_compare

WRITERS = Path(__file__).parents[1] / "data" / "writers"
FRAMEWORKS = WRITERS.with_name("frameworks")
FILTERS = [
    {},
    {"restarts": "keep"},
    {"steps": slice(1, None)},
    {"steps": slice(0, None, 2)},
    {"steps": "last"},
    {"max_points": 2},
    {"tags": ["notes", "pr*", "simple", "picture*"]},
    {"kinds": ["scalars", "text", "graphs"]},
    {"kinds": ["images", "tensors"], "steps": [1, 2]},
]


@pytest.mark.parametrize("filters", FILTERS, ids=str)
@pytest.mark.parametrize("writer", ["tf1", "tf2", "torch", "tensorboardx"])
def test_every_kind_in_every_encoding(tmp_path, writer, filters):
    copy_and_compare(WRITERS / writer, tmp_path / "copy", **filters)


@pytest.mark.parametrize("writer", ["tf1", "tf2", "torch", "tensorboardx"])
def test_a_whole_copy_of_a_sound_file_has_its_bytes(tmp_path, writer):
    copy_and_compare(WRITERS / writer, tmp_path / "copy", join=False)
    [source], [copy] = (
        folder.glob("*tfevents*") for folder in (WRITERS / writer, tmp_path / "copy" / writer)
    )
    assert copy.read_bytes() == source.read_bytes()


@pytest.mark.parametrize("filters", [{}, {"max_points": 3, "steps": slice(1, None)}], ids=str)
def test_every_folder_of_the_corpus(corpus, tmp_path, filters):
    folders = list(corpus.glob("events/*/"))
    assert len(folders) > 10
    for folder in folders:
        copy_and_compare(folder, tmp_path / f"copy-{folder.name}", **filters)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"kinds": ["scalars"], "steps": "last"},
        {"join": False, "compared": ["scalars"]},
        {"restarts": "split", "compared": ["scalars"]},
        {"restarts": "keep", "compared": ["scalars"]},
    ],
    ids=str,
)
@pytest.mark.parametrize("name", sorted(folder.name for folder in FRAMEWORKS.glob("*/")))
def test_every_framework(tmp_path, name, options):
    copy = copy_and_compare(FRAMEWORKS / name, tmp_path / "copy", **options)
    assert options.get("restarts") == "keep" or (copy.runs()["files"] == 1).all()


def test_a_resumed_training_becomes_one_folder(tmp_path):
    copy = copy_and_compare(FRAMEWORKS / "lightning-hydra", tmp_path / "copy")
    points = copy.read(tags="train_loss_step", hparams=["seed"])
    assert points.groupby("run", observed=True)["seed"].count().tolist() == [40] * 4
