"""A ``Logs`` in other processes, and beside threads."""

import multiprocessing
import os
import signal
import threading

import pytest

import tbframe
from tests.events import append, curve, write


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork here")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_that_is_forked_while_a_thread_follows_can_read(logs):
    paths = [write(logs / str(run), curve(range(5))) for run in range(20)]
    opened = tbframe.Logs(logs)
    follower = opened.follow(interval=0)
    thread = threading.Thread(target=list, args=[follower])
    thread.start()
    try:
        for step in range(5, 15):
            append(paths[0], curve([step]))
            if not (child := os.fork()):
                signal.alarm(30)
                os._exit(len(opened.refresh().read()) != 96 + step)
            assert os.waitpid(child, 0)[1] == 0
    finally:
        follower.close()
        thread.join()


def test_spawned_workers_can_take_one(logs):
    write(logs, curve(range(5)))
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        frame = pool.apply_async(tbframe.Logs.read, [tbframe.Logs(logs)]).get(120)
    assert frame["value"].tolist() == [0, 1, 2, 3, 4]
