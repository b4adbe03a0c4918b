"""What runs and tags have become after a change of ``join`` or ``restarts``."""

from collections import defaultdict
from collections.abc import Iterable

from tbframe._lineage import Lineage
from tbframe._util.names import split_number


class Renaming:
    """Two lineages of the same files, which tell by a file what is the same in both."""

    def __init__(self, before: Lineage, after: Lineage) -> None:
        self._runs: dict[str, list[str]] = defaultdict(list)
        self._tags: dict[str, set[str]] = defaultdict(set)
        rows_after = defaultdict(list)
        for row, location in enumerate(after.logs.locations):
            rows_after[location].append(row)
        series, series_of = before.logs.series
        renamings = set()
        for old, location in enumerate(before.logs.locations):
            for new in rows_after[location]:
                self._runs[before.name[before.run[old]]].append(after.name[after.run[new]])
                renamings.add((series_of[old], before.tag_map[old], after.tag_map[new]))
        for which, old_map, new_map in renamings:
            for written in series[which]:
                self._tags[before.tag_maps[old_map](written)[1]].add(
                    after.tag_maps[new_map](written)[1]
                )

    def runs(self, names: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(new for old in names for new in self._runs[old]))

    def tags(self, names: Iterable[str]) -> list[str]:
        """Values that were set apart as ``tag#1`` may be so again, or be back under their tag."""
        found = []
        for old in names:
            tag = old if old in self._tags else split_number(old)[0]
            for new in sorted(self._tags.get(tag, ())):
                found += [new + old.removeprefix(tag), new]
        return list(dict.fromkeys(found))
