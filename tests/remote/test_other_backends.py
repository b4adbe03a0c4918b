import os
import pickle
import shutil
import uuid
from urllib.parse import quote

import fsspec
import psutil
import pytest
from fsspec.implementations.memory import MemoryFileSystem
from pandas.testing import assert_frame_equal

import tbframe
from tests.events import NAME, append, curve, image, joined, read_every_way, scalar, write
from tests.remote import servers


@pytest.fixture
def memory():
    system, root = fsspec.filesystem("memory"), f"/{uuid.uuid4().hex}"
    system.mkdir(root)
    yield system, root
    system.rm(root, recursive=True)


@pytest.mark.parametrize(
    ("protocol", "packing"), [("zip", "zip"), ("tar", "tar"), ("tar", "gztar")]
)
@pytest.mark.parametrize("inside", ["", "*seed=1", "lr=0.01,optimizer=sgd,seed=2/"])
def test_an_archive_reads_like_its_folder(sweep, protocol, packing, inside):
    (sweep / "lr=0.01,optimizer=sgd,seed=2/hparams.yaml").write_text("depth: 3")
    archive = shutil.make_archive("sweep", packing, ".", "logs")
    url = f"{protocol}://logs/{inside}::{archive}"
    expected = tbframe.read_tfevents(f"logs/{inside}", hparams=True)
    assert_frame_equal(tbframe.read_tfevents(url, hparams=True, workers=4), expected)


def test_images_in_an_archive_load_after_a_pickle_and_a_change_of_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "logs", image("i", 0, b"at the top"))
    write(tmp_path / "logs/run", image("i", 0, b"below"))
    shutil.make_archive("sweep", "zip", "logs")
    saved = pickle.dumps(read_every_way("zip://::sweep.zip", kind="images"))
    monkeypatch.chdir("logs")
    assert [each.read() for each in pickle.loads(saved)["value"]] == [b"at the top", b"below"]


def test_a_trace_in_an_archive_belongs_to_the_run_above_it(tmp_path):
    write(tmp_path / "logs/run", curve(range(3)))
    write(tmp_path / "logs/run/profiler", b"{}", name="host.pt.trace.json")
    archive = shutil.make_archive(tmp_path / "sweep", "zip", tmp_path / "logs")
    assert tbframe.Logs(f"zip://::{archive}").traces()["run"].tolist() == ["run"]


def test_a_missing_or_foreign_archive_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"sweep\.zip' does not exist"):
        tbframe.read_tfevents(f"zip://::{tmp_path}/sweep.zip")
    (tmp_path / "sweep.zip").write_text("not one")
    with pytest.raises(OSError, match=r"sweep\.zip' cannot be listed: File is not a zip"):
        tbframe.read_tfevents(f"zip://::{tmp_path}/sweep.zip")


def test_a_file_url_is_a_local_path(tmp_path):
    path = write(tmp_path / "my logs/run", curve(range(3)))
    for url in ((tmp_path / "my logs").as_uri() + "/*", f"file://{tmp_path}/my logs"):
        assert set(tbframe.Logs(url).records()["file"]) == {str(path)}


def test_a_backend_without_versions_shows_growth_and_replacement(memory):
    system, root = memory
    system.pipe_file(path := f"{root}/run/{NAME}", joined(curve(range(900))))
    logs = tbframe.Logs(f"memory:/{root}")
    system.pipe_file(path, joined(curve(range(1000))))
    assert len(logs.refresh().read()) == 1000
    assert logs.stats.files_extended == 1
    system.pipe_file(path, joined(curve(range(1000), plus=0.5)))
    assert logs.refresh().read()["value"][500] == 500.5


def test_a_folder_that_cannot_be_listed_is_reported(memory, monkeypatch):
    system, root = memory
    for name in ("open", "locked"):
        system.pipe_file(f"{root}/{name}/{NAME}", scalar("loss", 0, 1))
    ls = MemoryFileSystem.ls

    def refuse(self, path, **options):
        if path.endswith("locked"):
            raise PermissionError("Permission denied")
        return ls(self, path, **options)

    with monkeypatch.context() as patch:
        patch.setattr(MemoryFileSystem, "find", fsspec.AbstractFileSystem.find)  # As in SFTP.
        patch.setattr(MemoryFileSystem, "ls", refuse)
        with pytest.warns(tbframe.CorruptLogWarning, match="locked: it cannot be read"):
            assert tbframe.read_tfevents(f"memory:/{root}")["run"].tolist() == ["open"]


@pytest.mark.parametrize("fault", [None, "whole", "unsized"])
def test_one_file_over_http_whether_or_not_the_server_does_its_part(web, fault):
    path = write(web.folder / "run", curve(range(900)), image("i", 0, b"picture"))
    web.proxy.fault = lambda request: fault
    logs = tbframe.Logs(f"{web.url}/run/{NAME}")
    append(path, curve(range(900, 1000)))
    assert_frame_equal(logs.refresh().read(hparams=True), tbframe.read_tfevents(path))
    assert logs.read(kind="images")["value"][0].read() == b"picture"
    assert {request.path.rpartition("/")[2] for request, _ in web.proxy.log} == {NAME}


def test_a_signed_address_keeps_its_secrets_and_its_index(web, cache_dir):
    write(web.folder / "run", curve(range(900)))
    url = f"{web.url}/run/{NAME}?X-Amz-Signature=".replace("//", "//me:hunter2@")
    tbframe.Logs(url + "sesame1")
    assert all("sesame1" in request.path for request, _ in web.proxy.log)
    logs = tbframe.Logs(url + "sesame2")
    assert tbframe.cache_info().files == 1
    assert set(logs.records()["file"]) == {f"{web.url}/run/{NAME}"}

    web.proxy.fault = lambda request: 403
    with pytest.raises(PermissionError, match="Check the credentials") as caught:
        logs.refresh()
    stored = b"".join(path.read_bytes() for path in cache_dir.rglob("*") if path.is_file())
    for secret in ("hunter2", "sesame"):
        assert secret not in f"{logs!r} {caught.value} {stored}"


def test_addresses_that_differ_only_in_their_query_are_different_files(web):
    write(web.folder, curve(range(3)))
    logs = tbframe.Logs({name: f"{web.url}/{NAME}?id={name}" for name in "ab"})
    assert logs.stats.files_scanned == 2


def test_a_web_folder_or_a_missing_file_is_explained(web):
    with pytest.raises(ValueError, match="Pass the URL of each event file"):
        tbframe.read_tfevents(f"{web.url}/*")
    with pytest.raises(FileNotFoundError, match=f"{NAME}' does not exist"):
        tbframe.read_tfevents(f"{web.url}/{NAME}")


@pytest.mark.skipif(not servers.RCLONE, reason=servers.NO_RCLONE)
def test_a_server_with_one_socket_is_read_in_turn_and_seen_to_grow(tmp_path):
    paths = [write(tmp_path / f"run{at}", curve(range(900), plus=at)) for at in range(3)]
    flags = "--user", "me", "--pass", "hunter2", "--dir-cache-time", "0s"
    with servers.rclone("ftp", tmp_path, *flags) as port:
        logs = tbframe.Logs(f"ftp://me:hunter2@127.0.0.1:{port}/run?", workers=3)
        append(paths[1], scalar("loss", 900, 0))
        assert_frame_equal(logs.refresh().read(), tbframe.read_tfevents(tmp_path))
        assert logs.records()["file"][0] == f"ftp://127.0.0.1:{port}/run0/{NAME}"


def test_a_tar_of_a_folders_contents_that_is_replaced_with_the_same_times(tmp_path):
    for plus in (0, 5):
        os.utime(write(tmp_path / "logs/run", curve(range(3), plus=plus)), (10**9, 10**9))
        archive = shutil.make_archive(tmp_path / "sweep", "tar", tmp_path / "logs")
        os.utime(archive, (10**9 + plus, 10**9 + plus))
        for inside in ("", "run", "r*"):
            frame = tbframe.read_tfevents(f"tar://{inside}::{archive}")
            assert set(frame["run"]) == {"run"}
            assert frame["value"].tolist() == [plus, plus + 1, plus + 2]


def test_a_web_runs_name_is_its_folders(web):
    names = ["lr=0.1, größe", "50%20"]
    for name in names:
        write(web.folder / name, curve([0]))
    urls = [f"{web.url}/{quote(name)}/{NAME}" for name in names]
    assert set(tbframe.read_tfevents(urls)["run"]) == set(names)
    assert tbframe.read_tfevents(urls[0])["run"].tolist() == names[:1]


@pytest.mark.parametrize("packing", ["zip", "tar"])
def test_an_archive_is_not_held_open_and_may_be_replaced(tmp_path, packing):
    write(tmp_path / "logs/run", image("i", 0, b"picture"), curve(range(3)))
    archive = shutil.make_archive(tmp_path / "sweep", packing, tmp_path / "logs")
    logs = tbframe.Logs(f"{packing}://::{archive}")
    [picture] = logs.read(kind="images")["value"]
    assert picture.read() == b"picture"
    assert archive not in [file.path for file in psutil.Process().open_files()]
    write(tmp_path / "logs/a", bytes(1 << 17), name="first")
    write(tmp_path / "logs/b", curve(range(2)))
    os.replace(shutil.make_archive(tmp_path / "new", packing, tmp_path / "logs"), archive)
    assert picture.read() == b"picture"
    assert len(logs.refresh().read()) == 5
