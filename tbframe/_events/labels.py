"""The numbers by which rows name their series while they are gathered."""

from array import array
from collections.abc import Iterable

import numpy as np

from tbframe._events.classify import PLACEHOLDER
from tbframe._scan.rows import NO_VALUE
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
        self._meanings: list[tuple[Series, str]] = [(("", ""), "")]
        self._by_series: dict[Series, dict[str, int]] = {}
        self._table = array("i", [NO_VALUE, True])

    def __len__(self) -> int:
        return len(self._meanings)

    def add(self, series: Series, plugin: str = "") -> int:
        labels = self._by_series.setdefault(series, {})
        if plugin not in labels:
            labels[plugin] = len(self._meanings)
            self._meanings.append((series, plugin))
            self._table.extend([next(iter(labels.values())), series[0] not in _NUMBER_KINDS])
        return labels[plugin]

    def of_series(self, series: Series) -> list[tuple[int, str]]:
        """The labels of a series, each with its plugin."""
        return [(label, plugin) for plugin, label in self._by_series.get(series, {}).items()]

    def series(self, labels: Iterable[int]) -> list[Series]:
        """The distinct series of some labels, in order."""
        return list(dict.fromkeys([self._meanings[label][0] for label in labels]))

    def plugins(self, labels: Iterable[int]) -> dict[str, str]:
        """The plugin that each tag first names among some labels."""
        named: dict[str, str] = {}
        for (_, tag), plugin in map(self._meanings.__getitem__, labels):
            if plugin:
                named.setdefault(tag, plugin)
        return named

    def table(self) -> Array:
        """As ``pack_rows`` takes them."""
        return np.array(self._table, np.int32).reshape(-1, 2)
