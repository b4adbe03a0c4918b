import os
import signal
import time
import warnings

import pytest
from distributed import Client, LocalCluster
from pandas.testing import assert_frame_equal

import tbframe
import tbframe.dask
from tbframe._index.indexer import Indexer
from tests.events import curve, scalar, write


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address=None,
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=tmp_path_factory.mktemp("dask"),
        env={"TBFRAME_CACHE_DIR": str(tmp_path_factory.mktemp("workers"))},
    )
    with cluster, Client(cluster) as client:
        yield client


def test_workers_give_the_pandas_result_from_indexes_of_their_own(client, sweep, tmp_path):
    def move_index(dask_worker):
        os.environ["TBFRAME_CACHE_DIR"] = str(tmp_path / f"index{dask_worker.name}")

    client.run(move_index)
    frame = tbframe.dask.read_tfevents("logs/*", hparams=True).compute()
    assert tbframe.cache_info().files == 0
    assert all(tbframe.cache_info(cache=tmp_path / f"index{at}").files for at in range(2))
    expected = tbframe.read_tfevents("logs/*", hparams=True)
    assert_frame_equal(frame.reset_index(drop=True), expected)
    images = tbframe.dask.read_tfevents("logs/*", kind="images").compute()["value"]
    assert images.iloc[-1].read().startswith(b"\x89PNG")


def test_the_warnings_of_workers_reach_the_client(client, tmp_path):
    write(tmp_path / "logs/a", curve([0, 2, 1]))
    write(tmp_path / "logs/b", scalar("acc", 0, 1), b"not a record at all")
    (cache := tmp_path / "a file").touch()
    expected = {
        tbframe.RestartWarning,
        tbframe.CorruptLogWarning,
        tbframe.SelectionWarning,
        tbframe.CacheWarning,
    }
    with warnings.catch_warnings(record=True, action="always") as caught:
        tags = ["loss", "acc", "lsos"]
        tbframe.dask.read_tfevents(tmp_path / "logs", tags=tags, cache=cache).compute()
        deadline = time.monotonic() + 20
        while not expected <= {each.category for each in caught} and time.monotonic() < deadline:
            time.sleep(0.01)
        time.sleep(0.2)  # Both workers may say the same thing.
    said = {each.category: each.message for each in caught}
    assert expected <= set(said)
    assert said[tbframe.CorruptLogWarning].problems["run"].tolist() == ["b"]
    assert str(said[tbframe.SelectionWarning]).count("No tag matches") == 1


def test_a_worker_killed_midway_loses_nothing(client, sweep, tmp_path):
    mark = tmp_path / "killed"

    def die_while_indexing_the_second_partition():
        run, calls = Indexer.run, []

        def run_and_die(self, jobs, **options):
            calls.append(run(self, jobs, **options))
            if len(calls) == 2 and not mark.exists():
                mark.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return calls[-1]

        Indexer.run = run_and_die

    before = set(client.run(os.getpid).values())
    client.run(die_while_indexing_the_second_partition)
    frame = tbframe.dask.read_tfevents("logs", npartitions=12, cache=tmp_path / "index").compute()
    assert mark.exists()
    assert before - set(client.run(os.getpid).values())
    assert_frame_equal(frame.reset_index(drop=True), tbframe.read_tfevents("logs"))
