"""Frames that version 0.1 pickled, under pandas 2.2, still load, and their images open.

The files hold ``pickle.dumps(read_tfevents(path, kind="images"), 2)``, with the local log's
absolute path changed to "LOG".
"""

import io
import shutil
import struct
from pathlib import Path

import fsspec
import pandas as pd
import pytest

from tests.events import NAME

DATA = Path(__file__).parent / "data" / "pickles-0.1"


def pickled_text(text):
    return b"X" + struct.pack("<I", len(text.encode())) + text.encode()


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
    saved = saved.replace(pickled_text("LOG"), pickled_text((DATA / "logs/run" / NAME).as_posix()))
    frame = pd.read_pickle(io.BytesIO(saved))
    assert frame[["run", "tag", "step"]].to_numpy().tolist() == [["run", "i", 0], ["run", "i", 1]]
    assert [image.read() for image in frame["value"]] == [b"first", b"second"]
