"""The rows that a follower has delivered, which a replaced file could no longer tell."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from tbframe._follow.changes import Window
from tbframe._follow.updates import combined
from tbframe._util.arrays import Array, group_starts


class _Chunk(NamedTuple):
    """Some consecutive rows of a frame: of one series, and in step order."""

    #: Counts the frames in the order that they came.
    turn: int
    frame: pd.DataFrame
    start: int
    steps: Array

    def part(self, first: int, stop: int) -> "_Chunk":
        return self._replace(start=self.start + first, steps=self.steps[first:stop])


class Delivered:
    """Adds and removes rows without copying the others."""

    def __init__(self, frame: pd.DataFrame) -> None:
        #: No rows, and the columns that every frame here has.
        self.nothing = combined([frame.iloc[:0]])
        self._chunks: dict[str, dict[str, list[_Chunk]]] = {}
        self._turn = 0
        self.add(frame)

    def add(self, frame: pd.DataFrame) -> None:
        """The frame must be in the reader's order, and is not to be changed afterwards."""
        self._turn += 1
        keys = [frame[name].cat.codes.to_numpy() for name in ("run", "tag")]
        starts = group_starts(*keys, *(frame[n].to_numpy() for n in ["attempt"] if n in frame))
        runs, tags = (frame[name].take(starts).tolist() for name in ("run", "tag"))
        steps, spans = frame["step"].to_numpy(), pairwise([*starts.tolist(), len(frame)])
        for run, tag, (start, stop) in zip(runs, tags, spans, strict=True):
            chunks = self._chunks.setdefault(run, {}).setdefault(tag, [])
            chunks.append(_Chunk(self._turn, frame, start, steps[start:stop]))

    def remove(self, runs: Iterable[str], windows: Iterable[Window] = ()) -> pd.DataFrame:
        """Take out whole runs, and ranges of steps from others, and return those rows."""
        taken = [c for run in runs for each in self._chunks.pop(run, {}).values() for c in each]
        for run, tag, low, high in windows:
            chunks, left = self._chunks.get(run, {}).get(tag, []), []
            for chunk in chunks:
                first, stop = chunk.steps.searchsorted(low), chunk.steps.searchsorted(high, "right")
                if first < stop:
                    taken.append(chunk.part(int(first), int(stop)))
                    rest = chunk.part(0, int(first)), chunk.part(int(stop), len(chunk.steps))
                    left += [each for each in rest if len(each.steps)]
                else:
                    left.append(chunk)
            chunks[:] = left
        return self._rows(taken)

    def all_rows(self) -> pd.DataFrame:
        """Also starts again from the result, so that each change is worked in only once."""
        frame = self.remove(list(self._chunks))
        self.add(frame)
        return frame.copy()

    def _rows(self, chunks: list[_Chunk]) -> pd.DataFrame:
        turns: dict[int, list[_Chunk]] = {}
        for chunk in chunks:
            turns.setdefault(chunk.turn, []).append(chunk)
        parts = []
        for _, together in sorted(turns.items()):  # A frame for each chunk is mostly overhead.
            frame = together[0].frame
            if sum(len(chunk.steps) for chunk in together) < len(frame):
                frame = frame.take(
                    np.concatenate([c.start + np.arange(len(c.steps)) for c in together])
                )
            parts.append(frame)
        return combined(parts) if parts else self.nothing
