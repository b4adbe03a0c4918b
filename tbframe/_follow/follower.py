"""Follow logs as they grow."""

import math
import threading
import time
from numbers import Real
from typing import Self

import pandas as pd

from tbframe._follow.tracker import Tracker
from tbframe._follow.updates import Update
from tbframe._kinds import KINDS
from tbframe._query import Query, Snapshot
from tbframe._storage import describe
from tbframe._util.messages import warn
from tbframe.errors import CorruptLogWarning


class Follower:
    """An iterator of ``Update`` objects, as ``Logs.follow`` returns. Also a context manager."""

    def __init__(
        self, snapshot: Snapshot, query: Query, interval: float, timeout: float | None
    ) -> None:
        if not KINDS[query.kind].is_indexed:
            raise ValueError(f"kind={query.kind!r} cannot be followed. Refresh, and read it again.")
        self._interval = _seconds("interval", interval)
        self._timeout = math.inf if timeout is None else _seconds("timeout", timeout)
        self._closed = threading.Event()
        self._next_look = -math.inf
        self._on_corrupt, self._is_failing = snapshot.options.on_corrupt, False
        self._tracker = Tracker(snapshot, query)

    @property
    def frame(self) -> pd.DataFrame:
        """The rows as of the latest update: what a fresh read would have given then.

        Like a read, it reports damage.

        Examples
        --------
        >>> len(tbframe.Logs("logs/*").follow(tags="val/loss").frame)
        492
        """
        self._tracker.report_damage()
        return self._tracker.rows()

    def poll(self) -> Update | None:
        """Look at the files once, without sleeping. Return None if the rows are unchanged.

        If they cannot be listed, as when a server is down, it warns once and returns None.

        Examples
        --------
        >>> print(tbframe.Logs("logs/*").follow().poll())
        None
        """
        if self._closed.is_set():
            return None
        try:
            update = self._tracker.poll()
        except OSError as error:
            if self._on_corrupt == "raise":
                raise
            if not self._is_failing and self._on_corrupt == "warn":
                remedy = "The rows so far are kept, and following goes on."
                warn(CorruptLogWarning(f"{describe(error).rstrip('.')}. {remedy}"))
            self._is_failing = True
            return None
        self._is_failing = False
        return update

    def close(self) -> None:
        """End the iteration, at once if it is asleep. Any thread may call this.

        Examples
        --------
        >>> follower = tbframe.Logs("logs/*").follow()
        >>> follower.close()
        >>> list(follower)
        []
        """
        self._closed.set()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Update:
        deadline = time.monotonic() + self._timeout
        try:
            while True:
                pause = min(self._next_look, deadline) - time.monotonic()
                if self._closed.wait(min(max(pause, 0), threading.TIMEOUT_MAX)):
                    break
                is_last_look = time.monotonic() >= deadline
                update = self.poll()
                self._next_look = time.monotonic() + self._interval
                if update:
                    return update
                if is_last_look:
                    self.close()
        except KeyboardInterrupt:
            self.close()
            raise
        raise StopIteration

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _seconds(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not float(value) >= 0:
        raise ValueError(f"{name}={value!r} is not valid. Use a number of seconds, 0 or more.")
    return float(value)
