"""What each release pickled, under pandas 2.2, still loads and opens.

``pickles-0.1`` is of commit b80b627. It holds frames of images, pickled with protocol 2,
with the local log's absolute path changed to "LOG". ``pickles-1a3e79c`` has its own ``record.py``.
"""

import io
import runpy
import shutil
from pathlib import Path

import fsspec
import numpy as np
import pandas as pd
import pytest

from tests.data.writers import logged
from tests.events import NAME

DATA = Path(__file__).parent / "data" / "pickles-0.1"
LATER = DATA.with_name("pickles-1a3e79c")
record = runpy.run_path(str(LATER / "record.py"))


@pytest.fixture
def _logs_in_memory(tmp_path):
    memory = fsspec.filesystem("memory")
    memory.put_file(DATA / "logs/run" / NAME, f"/released/logs/run/{NAME}")
    archive = shutil.make_archive(tmp_path / "logs", "zip", DATA / "logs")
    memory.put_file(archive, "/released/logs.zip")
    yield
    memory.rm("/released", recursive=True)


@pytest.mark.usefixtures("_logs_in_memory")
@pytest.mark.parametrize("place", ["local", "remote", "archive"])
def test_a_frame_of_images_loads_and_opens(place):
    saved = (DATA / f"{place}.pickle").read_bytes()
    saved = record["respelled"](saved, "LOG", (DATA / "logs/run" / NAME).as_posix())
    frame = pd.read_pickle(io.BytesIO(saved))
    assert frame[["run", "tag", "step"]].to_numpy().tolist() == [["run", "i", 0], ["run", "i", 1]]
    assert [image.read() for image in frame["value"]] == [b"first", b"second"]


@pytest.fixture(params=["local", "remote"])
def released(request):
    record["upload"]()
    saved = (LATER / f"{request.param}.pickle").read_bytes()
    yield pd.read_pickle(io.BytesIO(record["respelled"](saved, "DATA", DATA.parent.as_posix())))
    fsspec.filesystem("memory").rm("/released", recursive=True)


def test_frames_of_every_kind_load_and_open(released):
    assert all(len(released[kind]) for kind in [*record["KINDS"], "graphs", "hparams", "runs"])
    assert released["hparams"]["lr"].tolist() == [logged.HPARAMS["lr"]] * 2
    assert logged.note(5) in released["text"]["value"].tolist()
    for frame in (released["images"], released["lazy"]):
        assert all(image.read()[:4] in (b"\x89PNG", b"GIF8") for image in frame["value"])
    assert all(clip.read().startswith(b"RIFF") for clip in released["audio"]["value"])
    embedding = released["embeddings"]["value"][0]
    assert embedding.to_numpy().tolist() == np.arange(10, 16).reshape(3, 2).tolist()
    assert embedding.metadata()["name"].tolist() == list("xyz")
    assert released["cache"].format_version == 2
    assert released["stats"].files_scanned == 2


def test_logs_load_with_their_paths_and_options(released):
    assert released["logs"].runs()["run"].tolist() == ["final", "torch"]
    assert released["named"].runs()["run"].tolist() == ["all"]
    assert released["joined"].read(kind="embeddings")["run"].tolist() == ["model"] * 3
