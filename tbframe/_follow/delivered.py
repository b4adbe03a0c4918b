"""The rows that a follower has delivered, which a replaced file could no longer tell."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import count
from typing import NamedTuple

import numpy as np
import pandas as pd

from tbframe._follow.updates import combined, point_hashes
from tbframe._util.arrays import Array, group_starts


class _Entry(NamedTuple):
    turn: int
    is_rewound: bool
    frame: pd.DataFrame
    rows: range


class Delivered:
    """Notes each change without touching the history, and works out the rows when asked."""

    def __init__(self, frame: pd.DataFrame) -> None:
        #: No rows, and the columns that every frame here has.
        self.nothing = combined([frame.iloc[:0]])
        self._entries: dict[str, list[_Entry]] = {}
        self._turns = count()
        self.add(frame)

    def add(self, frame: pd.DataFrame) -> None:
        """The frame must be ordered by run, and is not to be changed afterwards."""
        self._note(frame, is_rewound=False)

    def rewind(self, frame: pd.DataFrame) -> None:
        """Take back the rows so far at the frame's (run, tag, step) values."""
        self._note(frame, is_rewound=True)

    def forget(self, runs: Iterable[str]) -> None:
        for run in runs:
            self._entries.pop(run, None)

    def all_rows(self) -> pd.DataFrame:
        """Also starts again from the result, so that each change is worked in only once."""
        frame = self.rows_of(self._entries)
        self._entries = {}
        self.add(frame)
        return frame.copy()

    def rows_of(self, runs: Iterable[str]) -> pd.DataFrame:
        plain: list[_Entry] = []
        revised: list[_Entry] = []
        for run in runs:
            entries = self._entries.get(run, [])
            (revised if any(entry.is_rewound for entry in entries) else plain).extend(entries)
        parts = [part for _, _, part in _by_turn(plain)]
        return combined([self.nothing, *parts, *([_replayed(revised)] if revised else [])])

    def _note(self, frame: pd.DataFrame, is_rewound: bool) -> None:
        runs, turn = frame["run"].cat, next(self._turns)
        starts = group_starts(runs.codes.to_numpy()).tolist()
        spans = map(range, starts, [*starts[1:], len(frame)])
        for run, rows in zip(runs.categories, spans, strict=True):
            self._entries.setdefault(run, []).append(_Entry(turn, is_rewound, frame, rows))


def _by_turn(entries: list[_Entry]) -> list[tuple[int, bool, pd.DataFrame]]:
    """One frame for each turn: a frame for each run too would be mostly overhead."""
    turns: dict[int, list[_Entry]] = defaultdict(list)
    for entry in entries:
        turns[entry.turn].append(entry)
    parts = []
    for _, together in sorted(turns.items()):
        turn, is_rewound, frame, _ = together[0]
        if sum(len(entry.rows) for entry in together) < len(frame):
            places = [np.arange(entry.rows.start, entry.rows.stop) for entry in together]
            frame = frame.take(np.concatenate(places))
        parts.append((turn, is_rewound, frame))
    return parts


def _replayed(entries: list[_Entry]) -> pd.DataFrame:
    """The rows that were added after the last time their step was rewound."""
    whole = combined(
        [part.assign(turn=turn, is_rewound=gone) for turn, gone, part in _by_turn(entries)]
    )
    turn, is_rewound = whole.pop("turn"), whole.pop("is_rewound")
    latest: Array = (
        turn.where(is_rewound, -1).groupby(point_hashes(whole)).transform("max").to_numpy()
    )
    return whole[turn > latest]
