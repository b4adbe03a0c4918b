"""Reading a copy equals the same read of its source, on real writers' files."""

from pathlib import Path

import pytest

from tests.copying.checks import copy_and_compare

WRITERS = Path(__file__).parents[1] / "data" / "writers"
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
    copy_and_compare(WRITERS / writer, tmp_path / "copy")
    [source], [copy] = (
        folder.glob("*tfevents*") for folder in (WRITERS / writer, tmp_path / "copy" / writer)
    )
    assert copy.read_bytes() == source.read_bytes()


@pytest.mark.parametrize("filters", [{}, {"max_points": 3, "steps": slice(1, None)}], ids=str)
def test_every_folder_of_the_corpus(corpus, tmp_path, filters):
    folders = [*corpus.glob("events/*/"), *corpus.glob("frameworks/*/")]
    assert len(folders) > 20
    for folder in folders:
        copy_and_compare(folder, tmp_path / f"copy-{folder.name}", **filters)
