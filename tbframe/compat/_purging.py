"""TensorBoard's rule for restarts, which is not the one that ``read_tfevents`` follows."""

import numpy as np

from tbframe._util.arrays import Array
from tbframe.compat._history import History


class Purges:
    """The events that discard earlier points at or above their step.

    From file version 2 on, these are START markers, which purge every tag. Before that, they are
    summaries whose step is below the run's current one, which purge their own tags.
    """

    def __init__(self, history: History, enabled: bool) -> None:
        self._history = history
        changes = list(history.events([at for at, _ in history.marks["file_version"]]))
        self._changes = np.array([at for at, _ in changes], np.int64)
        self._versions = np.array([0.0, *(_version(event.file_version) for _, event in changes)])
        self.file_version = float(self._versions[-1]) if changes else None
        writers = [event.source_metadata.writer for _, event in changes]
        self.writer = next((w.decode(errors="replace") for w in reversed(writers) if w), None)
        #: Followed only while the version is below 2, as in TensorBoard.
        self.latest_step: int = -1
        self.latest_time: float = -1

        marks = history.marks["session_log"] if enabled else []
        starts = np.array([(at, mark.step) for at, mark in marks], np.int64).reshape(-1, 2)
        self._starts = starts[~self._is_old(starts[:, 0])]
        self._backward = self._find_backward() if enabled else []

    def survivors(self, tag: str, rows: Array) -> Array:
        purges = self._starts
        if self._backward:
            named = self._history.rows_named(tag)
            own = np.column_stack([named["position"], named["step"]])
            purges = np.concatenate([purges, own[np.isin(own[:, 0], self._backward)]])
        if not len(purges):
            return rows
        positions, steps = purges[purges[:, 0].argsort()].T
        lowest_from = np.minimum.accumulate(steps[::-1])[::-1]
        later = positions.searchsorted(self._history.rows["position"][rows], "right")
        below = self._history.rows["step"][rows] < lowest_from.take(later, mode="clip")
        return rows.compress(below | (later == len(positions)))

    def _is_old(self, positions: Array) -> Array:
        return self._versions[self._changes.searchsorted(positions, "right")] < 2

    def _find_backward(self) -> list[int]:
        rows, records = self._history.rows, self._history.record_positions()
        if not len(records := records[self._is_old(records)]):
            return []
        old = self._is_old(rows["position"])
        columns = (rows[name][old].tolist() for name in ("position", "step", "wall_time"))
        events = {at: (step, time, True) for at, step, time in zip(*columns, strict=True)}
        # Any other event sets the current step, even to a lower one.
        for at, event in self._history.events(np.setdiff1d(records, rows["position"])):
            events[at] = event.step, event.wall_time, event.HasField("summary")
        backward = []
        for at, (step, time, is_summary) in sorted(events.items()):
            if is_summary and step < self.latest_step:
                backward.append(at)
            else:
                self.latest_step, self.latest_time = step, time
        return backward


def _version(text: bytes) -> float:
    try:
        return float(text.rpartition(b"brain.Event:")[2])
    except ValueError:
        return -1.0
