"""The lineage table: a row for each file in each run. Every reader looks its answers up here."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from enum import IntEnum
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np

from tbframe._events import PLACEHOLDER, Series
from tbframe._index import Manifest, Manifests
from tbframe._lineage.tag_map import TagMap
from tbframe._sources import Inventory, Place
from tbframe._util.arrays import HIGHEST, LOWEST, Array, group_starts, mixed, ranges
from tbframe._util.frames import objects
from tbframe._util.names import natural_order

#: An "evaluation" is an "extra" that does not train, and so has no say in the settings.
Role = Literal["start", "parallel", "extra", "evaluation", "resume", "rerun"]


class Fate(IntEnum):
    KEPT = 0
    #: Superseded by a resume. A read warns of those that it did not log again exactly.
    DROPPED = 1
    #: Taken back by a START marker.
    PURGED = 2
    #: Only said again by an evaluation, so that nothing is lost.
    REPEATED = 3
    #: Held by another run.
    ABSENT = 4


class Edit(NamedTuple):
    """What becomes of some rows of one series, as written, between two START markers of a file.

    A series with no edit in a section is kept as it is. One with any has only what they name.
    """

    series: Series
    section: int
    #: The steps that it is about, as written and inclusive.
    low: int = LOWEST
    high: int = HIGHEST
    fate: Fate = Fate.KEPT
    #: Added to each step, for a counter that was reset.
    shift: int = 0
    #: If not 0, the rows are shown as ``tag#number``.
    number: int = 0
    #: Tells apart the last row from others at its step.
    rows: Literal["all", "all but the last", "the last"] = "all"
    #: For rows that are not kept, the name of the file that took their place.
    by: str = ""


class Row(NamedTuple):
    """One file in one run."""

    #: Its place in the inventory.
    file: int
    tag_map: TagMap = TagMap()
    role: Role = "start"
    #: The evidence, in words.
    reason: str = "it is the first"
    edits: tuple[Edit, ...] = ()
    #: Where every row is kept: the attempt of each section. Empty if all are of the first.
    attempts: tuple[int, ...] = ()


class Fork(NamedTuple):
    """Where a run of its own went on from another."""

    parent: str
    #: The last step that they share, if that is known.
    step: int | None


class Member(NamedTuple):
    """A folder that gives files to a run."""

    name: str
    place: Place
    tag_map: TagMap


@dataclass(frozen=True, eq=False)
class Run:
    """A run's share of the table, for work that is done run by run."""

    inventory: Inventory
    name: str
    #: In the order in which the files were written.
    rows: list[Row]
    fork: Fork | None = None
    #: If its folder holds other trainings too: when it began, and when the next did.
    period: tuple[float, float] | None = None

    @cached_property
    def logs(self) -> list[Manifest]:
        """Each row's manifest."""
        return [self.inventory.manifests[row.file] for row in self.rows]

    @cached_property
    def owners(self) -> list[Member]:
        """Each row's folder."""
        inventory = self.inventory
        folders = inventory.folder[[row.file for row in self.rows]].tolist()
        return [
            Member(inventory.names[folder], inventory.place(folder), row.tag_map)
            for folder, row in zip(folders, self.rows, strict=True)
        ]

    @property
    def members(self) -> list[Member]:
        return list(dict.fromkeys(self.owners))


@dataclass(frozen=True, eq=False)
class Lineage:
    """Runs and rows are known by their places here. The columns are those of Run and Row."""

    inventory: Inventory
    #: Whether every row is kept as it was logged, and has an attempt.
    keeps_all: bool
    tag_maps: list[TagMap]
    #: For each run, in the natural order of the names.
    name: Array
    fork: Array
    period: Array
    #: For each row, by run. Copies of files have none. ``tag_map`` is a place in ``tag_maps``.
    run: Array
    file: Array
    tag_map: Array
    role: Array
    reason: Array
    edits: Array
    attempts: Array

    @classmethod
    def of(
        cls,
        inventory: Inventory,
        keeps_all: bool,
        runs: Sequence[Run],
        plain: Array | None = None,
        reason: str = "",
    ) -> Self:
        """``plain`` has the files that are each a whole run, named after its folder, as most are.

        They get ``reason``, and cost no object of their own.
        """
        plain = np.empty(0, np.int64) if plain is None else plain
        names = [inventory.names[folder] for folder in inventory.folder[plain].tolist()]
        rows = [row for run in runs for row in run.rows]
        numbers = {TagMap(): 0}
        tag_map = [numbers.setdefault(row.tag_map, len(numbers)) for row in rows]
        counts = [len(run.rows) for run in runs]

        def column(usual: object, others: Sequence[object]) -> Array:
            return np.append(objects([usual]).repeat(len(plain)), objects(others))

        unsorted = cls(
            inventory,
            keeps_all,
            list(numbers),
            name=objects(names + [run.name for run in runs]),
            fork=column(None, [run.fork for run in runs]),
            period=column(None, [run.period for run in runs]),
            run=np.append(np.arange(len(plain)), len(plain) + np.arange(len(runs)).repeat(counts)),
            file=np.append(plain, np.array([row.file for row in rows], np.int64)),
            tag_map=np.append(np.zeros(len(plain), np.int64), np.array(tag_map, np.int64)),
            role=column("start", [row.role for row in rows]),
            reason=column(reason, [row.reason for row in rows]),
            edits=column((), [row.edits for row in rows]),
            attempts=column((), [row.attempts for row in rows]),
        )
        if not runs:
            return unsorted
        return unsorted.take_runs(np.array(natural_order(unsorted.names), np.int64))

    def __len__(self) -> int:
        return len(self.name)

    def __iter__(self) -> Iterator[Run]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, run: int) -> Run:
        span = slice(self.starts[run], self.starts[run + 1])
        tag_maps = [self.tag_maps[each] for each in self.tag_map[span].tolist()]
        words = self.role[span], self.reason[span], self.edits[span], self.attempts[span]
        rows = list(map(Row, self.file[span].tolist(), tag_maps, *words))
        return Run(self.inventory, self.name[run], rows, self.fork[run], self.period[run])

    @cached_property
    def names(self) -> list[str]:
        return list(self.name.tolist())

    @cached_property
    def starts(self) -> Array:
        """Where each run's rows begin, and where the last one's end."""
        return self.run.searchsorted(np.arange(len(self) + 1))

    @cached_property
    def folder(self) -> Array:
        """Each row's folder in the inventory."""
        return np.asarray(self.inventory.folder[self.file])

    @cached_property
    def logs(self) -> Manifests:
        """Each row's manifest."""
        return self.inventory.manifests.take(self.file)

    @cached_property
    def edited(self) -> Array:
        """The rows that have edits."""
        return np.flatnonzero(self.edits.astype(bool))

    def fingerprints(self) -> Array:
        """For each run a number that changes with its files, or with what becomes of them."""
        maps = np.array([hash(each) for each in self.tag_maps], np.int64)[self.tag_map]
        edits = np.array(
            [hash(each) for each in zip(self.edits, self.attempts, strict=True)], np.int64
        )
        order, prints = (
            np.arange(len(self.run)) - self.starts[self.run],
            self.logs.scan_id.view(np.uint64),
        )
        for column in (self.logs.resume_offset, self.logs.rows, maps, edits, order):
            prints = mixed(prints, column)
        return np.add.reduceat(prints, self.starts[:-1])

    def take_runs(self, runs: Array) -> Self:
        counts = self.starts[runs + 1] - self.starts[runs]
        return self.take(ranges(self.starts[runs], counts))

    def take(self, rows: Array) -> Self:
        """Some rows, of which those of a run are together, and the runs that they are of."""
        if len(rows) == len(self.run) and (rows == np.arange(len(rows))).all():
            return self
        firsts = group_starts(self.run[rows])
        runs = self.run[rows[firsts]]
        columns = {
            each.name: getattr(self, each.name)[runs if each.name in _OF_RUNS else rows]
            for each in fields(self)[3:]
        }
        columns["run"] = np.arange(len(runs)).repeat(np.diff(firsts, append=len(rows)))
        return type(self)(self.inventory, self.keeps_all, self.tag_maps, **columns)

    @cached_property
    def copies(self) -> tuple[Array, Array]:
        """The files that are copies of others, and the row of their folder's first log."""
        inventory = self.inventory
        copies = np.flatnonzero(inventory.is_copy)
        if not len(copies):
            return copies, copies
        row_of = np.full(len(inventory.folder), -1)
        row_of[self.file] = np.arange(len(self.file))
        rows = row_of[inventory.starts[inventory.folder[copies]]]
        return copies[rows >= 0], rows[rows >= 0]

    def all_files(self) -> tuple[Array, Array]:
        """Each run's files, copies included: the run, and the file's place in the inventory."""
        copies, rows = self.copies
        runs, files = np.append(self.run, self.run[rows]), np.append(self.file, copies)
        order = runs.argsort(kind="stable")
        return runs[order], files[order]

    @cached_property
    def written(self) -> dict[int, set[Series]]:
        """The series that the files hold, by the place of the tag map that applies to them."""
        lists, which = self.logs.series
        found: dict[int, set[Series]] = {}
        for pair in np.unique(self.tag_map * len(lists) + which).tolist():
            tag_map, series = divmod(pair, len(lists))
            found.setdefault(tag_map, set()).update(lists[series])
        return found

    @cached_property
    def numbered(self) -> dict[Series, set[Series]]:
        """For each series that is shown as ``tag#number``, the written ones that it comes from."""
        found: dict[Series, set[Series]] = {}
        for row in self.edited.tolist():
            tag_map = self.tag_maps[self.tag_map[row]]
            for edit in self.edits[row]:
                if edit.number:
                    found.setdefault(tag_map(edit.series, edit.number), set()).add(edit.series)
        return found

    @cached_property
    def series(self) -> set[Series]:
        """Every kind and tag, as frames show them."""
        shown = set(self.numbered)
        for tag_map, series in self.written.items():
            if not self.keeps_all:
                series = {each for each in series if each[0] != PLACEHOLDER}
            changes = self.tag_maps[tag_map].changes(series)
            shown.update(series.difference(changes), changes.values())
        return shown


_OF_RUNS = ("name", "fork", "period")
