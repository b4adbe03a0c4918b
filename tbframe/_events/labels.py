"""The numbers by which rows name their series while they are gathered."""

from collections.abc import Iterable

import numpy as np

from tbframe._conventions import PLACEHOLDER_TAG
from tbframe._events.classify import PLACEHOLDER
from tbframe._util.arrays import Array

#: A kind and a tag. In the index, the tag is as it was written.
Series = tuple[str, str]

#: The kinds whose rows have only ``SCALAR_COLUMNS``.
_NUMBER_KINDS = ("scalars", PLACEHOLDER)


class Labels:
    """A label stands for a series, and for the plugin that a tensor names, if it names one.

    So labels hold for any file, and the labels that a file uses tell which plugins it names.
    """

    def __init__(self) -> None:
        # The first is NO_VALUE, whose series also sorts first.
        self._meanings: list[tuple[Series, str]] = [(("", ""), "")]
        self._labels: dict[tuple[Series, str], int] = {}
        #: The labels of the series that may hold Lightning's placeholder, each with its plugin.
        self.of_metric: list[tuple[int, str]] = []
        self._table = np.empty((0, 2), np.int32)
        #: How many labels the latest rows had.
        self.in_use = 0
        #: The latest list of labels that the index has described, and how.
        self.described: tuple[bytes | None, tuple[bytes, bytes]] = None, (b"", b"")

    def __len__(self) -> int:
        return len(self._meanings)

    def add(self, series: Series, plugin: str = "") -> int:
        meaning = series, plugin
        label = self._labels.setdefault(meaning, len(self._meanings))
        if label == len(self._meanings):
            self._meanings.append(meaning)
            if series == ("scalars", PLACEHOLDER_TAG):
                self.of_metric.append((label, plugin))
        return label

    def series(self, labels: Array) -> list[Series]:
        """The distinct series of the labels that some rows have, sorted."""
        self.in_use = len(labels)
        firsts = np.unique(self.table()[labels, 0], return_index=True)[1]
        return [self._meanings[label][0] for label in labels[firsts].tolist()]

    def plugins(self, labels: Iterable[int]) -> dict[str, str]:
        """The plugin that each tag first names among some labels."""
        named: dict[str, str] = {}
        for (_, tag), plugin in map(self._meanings.__getitem__, labels):
            if plugin:
                named.setdefault(tag, plugin)
        return named

    def table(self) -> Array:
        """As ``pack_rows`` takes them."""
        if len(self._table) < len(self._meanings):
            ordered = sorted(dict.fromkeys([series for series, _ in self._meanings]))
            places = {series: at for at, series in enumerate(ordered)}
            lines = [(places[s], s[0] not in _NUMBER_KINDS) for s, _ in self._meanings]
            self._table = np.array(lines, np.int32)
        return self._table
