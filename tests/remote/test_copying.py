import shutil
from pathlib import Path

import pytest

import tbframe
from tests.events import image, scalar, write

DATA = Path(__file__).parents[1] / "data"


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.mark.parametrize("filters", [{}, {"steps": slice(1, None)}], ids=str)
def test_a_bucket_gives_the_same_copy_as_a_folder(bucket, tmp_path, filters):
    for name in ("writers/tf1", "models/torch"):
        shutil.copytree(DATA / name, bucket.folder / name)
    (bucket.folder / "models" / "config.yaml").write_text("lr: 0.1")
    remote = tbframe.Logs(bucket.url, storage_options=bucket.options)
    copies = (
        remote.copy(tmp_path / "a", **filters),
        tbframe.Logs(bucket.folder).copy(tmp_path / "b", **filters),
    )
    assert contents(copies[0]) == contents(copies[1])
    assert len(tbframe.read_tfevents(copies[0], kind="embeddings")) == 3


def test_large_images_that_are_dropped_are_not_downloaded(bucket, tmp_path):
    records = [scalar("loss", step, 1) + image("i", step, bytes(1 << 20)) for step in range(5)]
    write(bucket.folder / "run", records)
    logs = tbframe.Logs(bucket.url, storage_options=bucket.options)
    bucket.proxy.reset()
    assert len(tbframe.read_tfevents(logs.copy(tmp_path / "a", kinds="scalars"))) == 5
    assert bucket.proxy.fetched_bytes < 100_000
