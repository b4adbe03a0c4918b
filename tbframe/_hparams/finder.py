"""Find a folder's hyperparameters: in its summaries, beside them, in its relatives and its path."""

import math
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from tbframe._conventions import JOB_CONFIGS, holds_one_job, is_phase, is_same_sweep
from tbframe._events import HPARAMS_TAG
from tbframe._hparams.ancestors import Ancestors, Line, beyond
from tbframe._hparams.config_files import ConfigFiles
from tbframe._hparams.logged import Logged
from tbframe._hparams.merging import completed, earlier_winning, merged
from tbframe._hparams.paths import from_path
from tbframe._hparams.values import Values
from tbframe._index import Indexer
from tbframe._sources import Inventory, Place, as_text
from tbframe._util.garbage import collection_paused


class Found(NamedTuple):
    by_run: dict[str, Values]
    #: What was wrong with the sources that were consulted.
    faults: list[str]
    #: For each run with rows that were logged under other values, the names of those.
    mixed: dict[str, list[str]]


class Part(NamedTuple):
    """Some files of one folder, known by their places in the inventory."""

    folder: int
    files: tuple[int, ...]
    #: If the folder holds other trainings too: when this one began, and when the next did.
    period: tuple[float, float] | None = None
    #: Files that only evaluate it. They change nothing that the others or a config state.
    evaluations: tuple[int, ...] = ()


class Finder:
    """The hyperparameters of an inventory. Each source is read once, when first needed."""

    def __init__(self, inventory: Inventory, indexer: Indexer) -> None:
        self._inventory = inventory
        self._ancestors = Ancestors(inventory.roots)
        self._configs = ConfigFiles(indexer.store, self._ancestors.named)
        self._logged = Logged(inventory, indexer)
        self._values: dict[Part, Values] = {}
        self._faults: dict[Part, list[str]] = {}

    @property
    def has_read_configs(self) -> bool:
        return bool(self._configs)

    def is_current(self) -> bool:
        """Whether no config has changed since it was read. This looks at each one's stamp."""
        return self._logged.is_lasting and self._configs.is_current()

    @collection_paused()
    def values_of(self, asked: Sequence[Sequence[Part]]) -> tuple[list[Values], list[list[str]]]:
        """For each list of parts their values, the earlier winning, and their sources' faults."""
        new = [part for part in chain.from_iterable(asked) if part not in self._values]
        lines = self._read_sources(new) if new else {}
        for part in new:
            faults: list[str] = []
            self._values[part] = self._resolve(part, lines[part.folder], faults)
            if faults:
                self._faults[part] = faults
        return (
            [self._together(parts) for parts in asked],
            [[fault for part in parts for fault in self._faults.get(part, ())] for parts in asked],
        )

    def logged(self, groups: Sequence[Sequence[int]]) -> list[Values]:
        """The values in the summaries of each group of files."""
        self._logged.read(chain.from_iterable(groups))
        return [merged(self._logged.by_tag(files, []), {}) for files in groups]

    def _together(self, parts: Sequence[Part]) -> Values:
        found = list(map(self._values.__getitem__, parts))
        for part in parts:
            if part.evaluations and not self.logged([part.files])[0]:
                found += self.logged([part.evaluations])
        return earlier_winning(found)

    def _read_sources(self, parts: list[Part]) -> dict[int, Line]:
        """Read all that these may take values from. Returns the line of each of their folders."""
        inventory, logged = self._inventory, self._logged
        lines = {part.folder: self._ancestors.line(inventory.place(part.folder)) for part in parts}
        places = dict.fromkeys(chain.from_iterable(lines.values()))
        self._configs.read(places)
        # Lines that end alike go on alike, and the shortest goes furthest.
        shortest = {line[-1]: line for line in sorted(lines.values(), key=len, reverse=True)}
        self._configs.read_of_jobs(chain.from_iterable(map(beyond, shortest.values())))
        # Keras states its values in the parent of ``train``, which a pattern may leave out.
        for line in lines.values():
            if len(line) > 1 and is_phase(line[0].name, has_training=False):
                logged.read_unlisted(line[1])
        telling = places.keys() & logged.telling
        added = [child for place in telling for child in logged.added.get(place, ())]
        logged.read(chain(*map(logged.logs_in, telling), *map(inventory.logs_in, added)))
        return lines

    def _resolve(self, part: Part, line: Line, faults: list[str]) -> Values:
        if part.period is None and line[0] in self._configs.final:
            return self._configs.final[line[0]]
        level, values = self._nearest(part, line, faults)
        values = self._with_the_jobs(values, line, level, faults)
        path, name = line[0].path, self._inventory.names[part.folder]
        if "=" not in path and "=" not in name:
            return values
        # What a path says below an ancestor is about this run alone, so it outranks the ancestor.
        below = from_path(as_text(path[len(line[level].path) :]), values)
        searched = from_path(as_text(path[len(line[-1].parent.path) :]), values)
        return earlier_winning([values | below, searched, from_path(name, values)])

    def _nearest(self, part: Part, line: Line, faults: list[str]) -> tuple[int, Values]:
        """The first folder of the line that has any values, by its level, and those values."""
        logged, damaged = self._logged, list[str]()
        for level, place in enumerate(line):
            values = self._configs.values_in(place, faults)
            if place in logged.telling:
                files = self._logs_before(place, part) if level else part.files
                stated = logged.by_tag(files, faults)
                values = merged(stated, values, is_overwritten=self._is_followed(part))
                values = values or self._added_values(place, part, faults)
                if not values:
                    damaged += logged.damage_notes(logged.logs_in(place))
            if values:
                faults += damaged
                return level, values
        return len(line) - 1, {}

    def _with_the_jobs(self, values: Values, line: Line, level: int, faults: list[str]) -> Values:
        """Add what the configs of the whole job say to the values found at one level."""
        above = level
        while above + 1 < len(line) and holds_one_job(line[above].name):
            above += 1
            values = completed(values, self._configs.values_in(line[above], faults))
        for name, found in self._configs.of_jobs.items():
            reach = (line + beyond(line))[level : max(len(line), JOB_CONFIGS[name] + 1)]
            if job := next(filter(None, map(found.get, reach)), None):
                values = completed(values, job.values)
                if job.fault:
                    faults.append(f"{job.source}: {job.fault}")
        return values

    def _is_followed(self, part: Part) -> bool:
        """Whether another training came after it in its folder."""
        if part.period is None:
            return False
        return self._inventory.logs_in(part.folder)[-1] not in (*part.files, *part.evaluations)

    def _logs_before(self, place: Place, taker: Part) -> list[int]:
        """An ancestor's logs. One of several trainings takes none that began after it ended."""
        logs = self._logged.logs_in(place)
        if taker.period is None:
            return logs
        end = self._logged.log(taker.files[-1]).last_time
        return [file for file in logs if not self._logged.log(file).first_time > end] or logs

    def _added_values(self, place: Place, taker: Part, faults: list[str]) -> Values:
        """What a run's ``add_hparams`` subfolders say, if they all say the same."""
        start, end = taker.period or (-math.inf, math.inf)
        inventory, added = self._inventory, dict[str, Values]()
        for child in self._logged.added.get(place, ()):
            logs = inventory.logs_in(child)
            began = inventory.manifests.first_time[logs[0]]
            if not began < start and not began >= end:
                if values := self._logged.by_tag(logs, []).get(HPARAMS_TAG):
                    added[inventory.paths[child]] = values
                else:
                    faults += self._logged.damage_notes(logs)
        if not added:
            return {}
        path, values = next(iter(added.items()))
        # Beside trial1, trial2 is another trial and not a part of the same run.
        is_trial = is_same_sweep(path, inventory.paths[taker.folder])
        return {} if is_trial or any(each != values for each in added.values()) else values
