"""Reading leaves the garbage collector as it found it."""

import gc
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from tbframe._util.garbage import collection_paused
from tests.platforms.marks import not_on_windows


def test_a_pause_that_ends_while_another_begins(monkeypatch):
    first = collection_paused()
    first.__enter__()

    def is_enabled_as_the_first_ends():
        monkeypatch.undo()
        answer = gc.isenabled()
        first.__exit__(None, None, None)
        return answer

    monkeypatch.setattr(gc, "isenabled", is_enabled_as_the_first_ends)
    with collection_paused():
        pass
    assert gc.isenabled()


@not_on_windows("fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_that_another_thread_forks_during_a_pause():
    with collection_paused(), ThreadPoolExecutor(1) as pool:
        child = pool.submit(lambda: os.fork() or os._exit(not gc.isenabled())).result()
    assert os.waitpid(child, 0)[1] == 0
