"""The thread behind the Live switch, and the watch on the cell that made an explorer."""

import sys
import threading
from collections.abc import Callable
from typing import Any

import pandas as pd

from tbframe._follow.tracker import Tracker
from tbframe._query.query import Query
from tbframe._runs.snapshot import Snapshot
from tbframe._util.messages import Notify, warnings_to
from tbframe.errors import CorruptLogError, CorruptLogWarning

Names = tuple[tuple[str, ...], tuple[str, ...]]


class Feed:
    """Follows whichever runs and tags are selected."""

    def __init__(self, snapshot: Snapshot, notify: Notify) -> None:
        self._snapshot, self._notify = snapshot, notify
        self._names: Names | None = None
        self._tracker: Tracker | None = None
        self._delivered = False

    def poll(self, names: Names) -> pd.DataFrame | None:
        """Look at the files. Return the scalars of these names, unless they are as last time."""
        with warnings_to(self._notify):
            if self._tracker is None or names != self._names:
                self._tracker = Tracker(self._snapshot, Query.parse("scalars", *names))
                self._names, self._delivered = names, False
            try:
                if self._tracker.poll() is None and self._delivered:
                    return None
            except CorruptLogError as error:
                # It is raised once for each problem, and a failure shows only while it recurs.
                self._notify(CorruptLogWarning(str(error)))
                raise
        self._delivered = True
        return self._tracker.rows()


class Ticker:
    """Calls a function again and again, in a thread: a task would stall while a cell runs."""

    def __init__(self, tick: Callable[[threading.Event], None], interval: float) -> None:
        self.stopped = threading.Event()

        def loop() -> None:
            while not self.stopped.is_set():
                tick(self.stopped)
                self.stopped.wait(interval)

        self._thread = threading.Thread(target=loop, name="tbframe-live", daemon=True)
        self._thread.start()

    def join(self) -> None:
        """Wait for the end, though not for a file system that hangs."""
        if self._thread is not threading.current_thread():
            self._thread.join(timeout=2.0)


def when_cell_ends(callback: Callable[[], None]) -> Callable[[], None]:
    """Call back when the running cell is run again or found deleted. Return how to cancel that."""
    shell: Any = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    if not hasattr(shell, "kernel"):
        return lambda: None
    own, _ = _cells(shell)

    def before_cell(_info: object) -> None:
        running, deleted = _cells(shell)
        if own is not None and own in (running, *deleted):
            callback()

    def cancel() -> None:
        if before_cell in shell.events.callbacks["pre_run_cell"]:
            shell.events.unregister("pre_run_cell", before_cell)

    shell.events.register("pre_run_cell", before_cell)
    return cancel


def _cells(shell: Any) -> tuple[str | None, list[str]]:
    """The running cell, known by its id or else by its code, and those deleted since the last."""
    request = getattr(shell, "parent_header", None) or {}
    metadata = request.get("metadata") or {}
    running = metadata.get("cellId") or request.get("content", {}).get("code")
    return running, metadata.get("deletedCells") or []
