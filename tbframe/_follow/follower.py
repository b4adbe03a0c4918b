"""Follow logs as they grow."""

import math
import threading
import time
from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import Self

import pandas as pd

from tbframe._events.collector import Series
from tbframe._follow.delivered import Delivered
from tbframe._follow.growth import Growth, growth, only_grew
from tbframe._follow.updates import Update, combined, difference
from tbframe._hparams.table import hparams_table, with_hparams
from tbframe._query.problems import Problem, problems_in, report
from tbframe._query.query import Answer, Query, answer
from tbframe._runs.catalog import series_in
from tbframe._runs.restarts import Restarts
from tbframe._runs.snapshot import Run, Snapshot
from tbframe._util.messages import warn


class Follower:
    """An iterator of ``Update`` objects, as ``Logs.follow`` returns. Also a context manager."""

    def __init__(
        self,
        snapshot: Snapshot,
        query: Query,
        on_corrupt: str,
        interval: float,
        timeout: float | None,
    ) -> None:
        self._interval = _seconds("interval", interval)
        self._timeout = math.inf if timeout is None else _seconds("timeout", timeout)
        self._snapshot, self._query, self._on_corrupt = snapshot, query, on_corrupt
        self._closed = threading.Event()
        self._next_look = -math.inf
        self._notify: Callable[[Warning], None] = warn
        with snapshot.lock, snapshot.store.session():
            names, tags = query.select(snapshot, quiet=True)
            frame, problems, restarts = snapshot.use(
                lambda: answer(snapshot, query, self._current(names), tags)
            )
            self._seen = {run.name: run for run in self._current(names)}
            self._hparams = self._read_hparams(names)
            vanished = [problem for problem in problems if problem.damage.status != "undecodable"]
            # The caller may hold rows of these runs that can no longer be had from anywhere.
            self._unknown = snapshot.strayed & self._seen.keys() | {each.run for each in vanished}
            if warning := snapshot.stray_warning(names):
                warn(warning)
        report(vanished, on_corrupt)
        self._tags = set(tags)
        self._delivered = Delivered(frame)
        self._told = set(map(_identity, problems_in(self._seen.values()) + problems))
        self._dropped, self._backward = restarts.dropped, set(restarts.backward)

    @property
    def frame(self) -> pd.DataFrame:
        """The rows as of the latest update: what a fresh read would have given then.

        Like a read, it reports damage.

        Examples
        --------
        >>> len(tbframe.Logs("logs/*").follow(tags="val/loss").frame)
        492
        """
        with self._snapshot.lock:
            report(problems_in(self._seen.values()), self._on_corrupt, self._notify)
            return self._all_rows()

    def poll(self) -> Update | None:
        """Look at the files once, without sleeping. Return None if the rows are unchanged.

        Examples
        --------
        >>> print(tbframe.Logs("logs/*").follow().poll())
        None
        """
        snapshot = self._snapshot
        with snapshot.lock, snapshot.store.session():
            if self._closed.is_set():
                return None
            snapshot.refresh()
            names, tags = self._query.select(snapshot, quiet=True)
            redone, grown, fresh = snapshot.use(lambda: self._read_changes(names, tags))
            self._report(self._current(names), grown.problems + fresh.problems)
            hparams = self._read_hparams(names)

            unknown, self._unknown = self._unknown, set()
            added, rewound = self._deliver(grown, redone, fresh.frame, unknown)
            self._seen, self._tags = {run.name: run for run in self._current(names)}, set(tags)
            before, same_hparams = self._decorator(), _equal(hparams, self._hparams)
            self._hparams = hparams
            self._mention(fresh.restarts, grown.restarts, rewound)
            if not len(added) and not len(rewound) and not unknown and same_hparams:
                return None
            decorate = self._decorator()
            frames = decorate(added.copy()), before(rewound.copy())
            return Update(*frames, list(added.columns), decorate, sorted(unknown))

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

    def _current(self, names: list[str]) -> list[Run]:
        return [self._snapshot.runs[name] for name in names if name in self._snapshot.runs]

    def _read_changes(
        self, names: list[str], tags: list[Series]
    ) -> tuple[set[str], Growth, Answer]:
        """The runs to compare in full; how the others grew; and those runs' rows."""
        runs = self._current(names)
        # A selector that was a glob becomes an exact name once a tag of that name appears.
        differing = self._tags.symmetric_difference(tags)
        reselected = bool(
            differing and differing & series_in(self._seen.values()) & series_in(runs)
        )
        pairs, again = [], []
        for run in runs:
            old = self._seen.get(run.name)
            if (
                reselected
                or not old
                or run.name in self._unknown
                or (old is not run and not only_grew(old, run, self._query))
            ):
                again.append(run)
            elif old is not run:
                pairs.append((old, run))
        gone = self._seen.keys() - {run.name for run in runs}
        nothing, quiet = self._delivered.nothing, Restarts({}, [])
        grown, fresh = Growth(nothing, nothing, [], quiet), Answer(nothing, [], quiet)
        if pairs:
            grown = growth(self._snapshot, self._query, pairs, tags)
        if again:
            fresh = answer(self._snapshot, self._query, again, tags)
        return gone | {run.name for run in again}, grown, fresh

    def _deliver(
        self, grown: Growth, redone: set[str], fresh: pd.DataFrame, unknown: set[str]
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Note the changes, and return the rows added and rewound."""
        delivered = self._delivered
        added, rewound = [grown.added], [grown.rewound]
        if redone:
            gained, lost = difference(delivered.rows_of(redone - unknown), fresh)
            added, rewound = [*added, gained], [*rewound, lost, delivered.rows_of(unknown)]
            delivered.forget(redone)
            delivered.add(fresh)
        delivered.rewind(grown.rewound)
        delivered.add(grown.added)
        return self._joined(added), self._joined(rewound)

    def _joined(self, frames: list[pd.DataFrame]) -> pd.DataFrame:
        return combined(frames) if any(map(len, frames)) else self._delivered.nothing

    def _all_rows(self) -> pd.DataFrame:
        with self._snapshot.lock:
            return self._decorator()(self._delivered.all_rows())

    def _read_hparams(self, names: list[str]) -> pd.DataFrame | None:
        return hparams_table(self._snapshot, names, quiet=True) if self._query.hparams else None

    def _decorator(self) -> Callable[[pd.DataFrame], pd.DataFrame]:
        if self._hparams is None:
            return pd.DataFrame
        return partial(with_hparams, table=self._hparams, wanted=self._query.hparams, quiet=True)

    def _report(self, runs: list[Run], found_on_loading: list[Problem]) -> None:
        problems = [
            p for p in problems_in(runs) + found_on_loading if _identity(p) not in self._told
        ]
        self._told.update(map(_identity, problems))
        report(problems, self._on_corrupt, self._notify)

    def _mention(self, fresh: Restarts, grown: Restarts, rewound: pd.DataFrame) -> None:
        """Warn of what the restart rule did that ``rewound`` does not show."""
        counts = fresh.dropped | grown.dropped
        dropped = {
            run: count
            for run, count in counts.items()
            if run not in self._dropped and run not in rewound["run"].cat.categories
        }
        backward = [run for run in fresh.backward + grown.backward if run not in self._backward]
        self._dropped |= counts
        self._backward.update(backward)
        if warning := Restarts(dropped, backward).warning():
            self._notify(warning)


def _identity(problem: Problem) -> tuple[str, int, str]:
    """Leaves out the length, which grows with damage at the end of a live file."""
    return problem.file, problem.damage.offset, problem.damage.status


def _equal(one: pd.DataFrame | None, other: pd.DataFrame | None) -> bool:
    return one is other or (one is not None and other is not None and one.equals(other))


def _seconds(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not float(value) >= 0:
        raise ValueError(f"{name}={value!r} is not valid. Use a number of seconds, 0 or more.")
    return float(value)
