"""A saved frame holds no credentials, yet its images open wherever the user has given them."""

import copy
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor
from operator import methodcaller

import cloudpickle
import dask
import pytest
from distributed import Client, LocalCluster

import tbframe
import tbframe.dask
from tests.events import NAME, image, write
from tests.remote.servers import KEY, SECRET

read_image = methodcaller("read")


@pytest.fixture
def images(bucket):
    for name in "ab":
        write(bucket.folder / name, image("i", 0, name.encode()))
    return tbframe.read_tfevents(bucket.url, kind="images", storage_options=bucket.options)


def test_no_way_of_saving_keeps_a_secret(bucket, images, tmp_path):
    more = {"client_kwargs": {"aws_session_token": None}, "s3_additional_kwargs": {"x": SECRET}}
    logs = tbframe.Logs(f"simplecache::{bucket.url}", storage_options={"s3": bucket.options | more})
    images.to_pickle(tmp_path / "saved")
    for saved in (
        (tmp_path / "saved").read_bytes(),
        cloudpickle.dumps(images),
        pickle.dumps(copy.deepcopy(images["value"][0])),
        pickle.dumps(logs.read(kind="images")),
        pickle.dumps(logs),
        dask.delayed(pickle.dumps)(images).compute(),
    ):
        assert bucket.options["endpoint_url"].encode() in saved
        assert KEY.encode() not in saved
        assert SECRET.encode() not in saved


def test_nor_does_a_signed_address(web):
    write(web.folder, image("i", 0, b"picture"))
    web.proxy.fault = lambda request: None if "sesame" in request.path else 403
    url = f"{web.url}/{NAME}?token=sesame".replace("//", "//me:hunter2@")
    saved = pickle.dumps(tbframe.read_tfevents(url, kind="images"))
    saved_logs = pickle.dumps(tbframe.Logs(url))
    for secret in (b"hunter2", b"sesame"):
        assert secret not in saved + saved_logs
    assert len(pickle.loads(saved_logs).read(kind="images")) == 1
    assert pickle.loads(saved)["value"][0].read() == b"picture"


def test_a_later_process_is_told_to_give_credentials_and_then_opens_them(
    bucket, images, tmp_path, python
):
    images.to_pickle(tmp_path / "saved")
    said = python(f"""
        import os, pandas
        load = lambda: pandas.read_pickle({str(tmp_path / "saved")!r})["value"][1]
        try:
            load().read()
        except tbframe.LogChangedError as error:
            print(error)
        os.environ.update(AWS_ACCESS_KEY_ID={KEY!r}, AWS_SECRET_ACCESS_KEY={SECRET!r})
        print(load().read())
        del os.environ["AWS_ACCESS_KEY_ID"], os.environ["AWS_SECRET_ACCESS_KEY"]
        __import__("s3fs").S3FileSystem.clear_instance_cache()
        tbframe.Logs({bucket.url!r}, storage_options={bucket.options!r})
        print(load().read())
    """).stdout.splitlines()
    assert "Credentials are not saved in a pickle" in said[0]
    assert said[1:] == ["b'b'", "b'b'"]


def test_spawned_workers_and_dasks_processes_open_images(bucket, images):
    logs = tbframe.Logs(bucket.url, storage_options=bucket.options)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        tasks = [dask.delayed(read_image)(each) for each in images["value"]]
        assert dask.compute(*tasks, scheduler="processes", pool=pool) == (b"a", b"b")
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.map(read_image, images["value"]) == [b"a", b"b"]
        assert len(pool.apply(methodcaller("read", kind="images"), [logs])) == 2


def test_a_clusters_workers_open_images(bucket, images, tmp_path):
    cluster = LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        host="127.0.0.1",
        local_directory=tmp_path,
        dashboard_address=None,
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )
    with cluster, Client(cluster) as client:
        assert client.gather(client.map(read_image, list(images["value"]))) == [b"a", b"b"]
        lazy = tbframe.dask.read_tfevents(bucket.url, kind="images", storage_options=bucket.options)
        assert lazy["value"].map(read_image, meta=("value", object)).compute().tolist() == [
            b"a",
            b"b",
        ]
        assert SECRET.encode() not in pickle.dumps(lazy.compute())
