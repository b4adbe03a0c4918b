"""Gather the features of many records into Arrow columns."""

from array import array
from collections.abc import MutableSequence
from typing import Any

import numpy as np
import pyarrow as pa

from tbframe.tfrecord import _examples

_TYPES = {"bytes": pa.large_binary(), "float": pa.float32(), "int64": pa.int64(), None: pa.null()}
_ABSENT = -1


class MixedTypes(Exception):
    """The message says which feature has which two types."""


class _Column:
    """The values of one feature, with a count for each record or for each step of a sequence."""

    def __init__(self, name: str, is_sequence: bool) -> None:
        self.name = name
        self.is_sequence = is_sequence
        self._kind: str | None = None
        self._values: MutableSequence[Any] = []
        self._counts = array("q")
        #: The records that have this feature and, for a sequence, how many steps each has.
        self._rows = array("q")
        self._steps = array("q")

    def add(self, row: int, message: Any) -> None:
        self._rows.append(row)
        if self.is_sequence:
            self._steps.append(len(message.steps))
        for feature in message.steps if self.is_sequence else (message,):
            kind, values = _examples.unpack(feature)
            if kind != self._kind and kind is not None:
                self._meet_type(kind, len(values))
            self._values.extend(values)
            self._counts.append(_ABSENT if kind is None else len(values))

    def _meet_type(self, kind: str, count: int) -> None:
        # Writers give a missing value whichever type comes to hand.
        if not self._values:
            self._kind = kind
            self._values = [] if kind == "bytes" else array("f" if kind == "float" else "q")
        elif count:
            raise MixedTypes(f"{self.name!r} holds {kind} values here and {self._kind} before")

    def finish(self, rows: int) -> pa.Array:
        values = self._values if isinstance(self._values, list) else np.asarray(self._values)
        column = pa.array(values, _TYPES[self._kind])
        counts = np.asarray(self._counts)
        if not self.is_sequence:
            counts = self._by_record(counts, rows)
        if (counts > 1).any():
            column = _lists(column, counts)
        elif len(column) != len(counts):
            column = column.take(pa.array(np.cumsum(counts == 1) - 1, mask=counts != 1))
        return _lists(column, self._by_record(self._steps, rows)) if self.is_sequence else column

    def _by_record(self, counts: Any, rows: int) -> Any:
        spread = np.full(rows, _ABSENT)
        spread[np.asarray(self._rows)] = counts
        return spread


def _lists(values: pa.Array, counts: Any) -> pa.Array:
    offsets = np.concatenate([[0], np.cumsum(counts.clip(min=0))])
    missing = np.append(counts == _ABSENT, False)
    return pa.LargeListArray.from_arrays(pa.array(offsets, pa.int64(), mask=missing), values)


class TableBuilder:
    """One column for each wanted feature; for all of them if ``wanted`` is None."""

    def __init__(self, wanted: list[str] | None) -> None:
        self.rows = 0
        #: Every name met, with None for those that are not wanted.
        self.columns: dict[str, _Column | None] = {}
        self._wanted = wanted

    def add(self, payload: bytes) -> None:
        for is_sequence, messages in zip((False, True), _examples.parse(payload), strict=True):
            for name, message in messages.items():
                if name not in self.columns:
                    is_wanted = self._wanted is None or name in self._wanted
                    self.columns[name] = _Column(name, is_sequence) if is_wanted else None
                if column := self.columns[name]:
                    if column.is_sequence != is_sequence:
                        raise MixedTypes(f"{name!r} is a feature list in only some records")
                    column.add(self.rows, message)
        self.rows += 1

    def finish(self) -> dict[str, pa.Array]:
        finished = {}
        for name in sorted(self.columns) if self._wanted is None else self._wanted:
            column = self.columns.get(name)
            finished[name] = column.finish(self.rows) if column else pa.nulls(self.rows)
        return finished
