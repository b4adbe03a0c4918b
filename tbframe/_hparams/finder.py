"""Find a folder's hyperparameters: in its summaries, beside them, in its relatives and its path."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from tbframe._conventions import is_phase, is_same_sweep
from tbframe._events import HPARAMS_TAG
from tbframe._hparams.configs import CONFIG_NAMES, HYDRA_CONFIG
from tbframe._hparams.paths import from_path
from tbframe._hparams.sources import Stated, read_configs, read_summaries
from tbframe._hparams.summaries import TEXT_TAGS
from tbframe._hparams.values import Values, number
from tbframe._index import Indexer, Manifest
from tbframe._sources import Inventory, Place, as_text, is_event_name, written_order
from tbframe._storage import Pattern, Stamp, StoredFile
from tbframe._util.garbage import collection_paused
from tbframe._util.threads import in_threads

#: How far above a log Hydra's folder may be, as with ``<job>/tensorboard/<name>/version_0``.
_HYDRA_LEVELS = 3
_AS_LIST = str.maketrans("()", "[]")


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


class Folder(NamedTuple):
    name: str
    place: Place
    logs: list[Manifest]
    period: tuple[float, float] | None = None

    @property
    def logs_each_tag_once(self) -> bool:
        return all(log.rows <= len(log.series()) for log in self.logs)


class Finder:
    """The hyperparameters of an inventory. Each source is read once, when first needed."""

    def __init__(self, inventory: Inventory, indexer: Indexer) -> None:
        self._inventory, self._indexer = inventory, indexer
        self._up_to_root: dict[Place, list[Place]] = {}
        self._folders: dict[Place, Folder] = {}
        self._children: dict[Place, list[Folder]] = defaultdict(list)
        #: By the location of the log.
        self._summaries: dict[str, list[Stated]] = {}
        self._configs: dict[tuple[Place, str], Stated | None] = {}
        #: What the values rest on, and whether any of it could change unseen.
        self._stamps: dict[tuple[Place, str], Stamp | None] = {}
        self._is_lasting = True

    def is_current(self) -> bool:
        """Whether no config has changed since it was read. This looks at each one's stamp."""
        if not self._is_lasting:
            return False
        stamps = [file and file.stamp for file in _stat(list(self._stamps))]
        return stamps == list(self._stamps.values())

    @collection_paused()
    def values_of(self, asked: Sequence[Sequence[Part]]) -> tuple[list[Values], list[list[str]]]:
        """For each list of parts their values, the earlier winning, and their sources' faults."""
        folders = [list(map(self._folder_of, parts)) for parts in asked]
        self._load([folder for each in folders for folder in each])
        values, faults = [], []
        for parts, each in zip(asked, folders, strict=True):
            own: list[str] = []
            found = [self._resolve(folder, own) for folder in each]
            for part in parts:
                if part.evaluations and not self.logged([part.files])[0]:
                    found += self.logged([part.evaluations])
            values.append(_earlier_winning(found))
            faults.append(own)
        return values, faults

    def logged(self, groups: Sequence[Sequence[int]]) -> list[Values]:
        """The values in the summaries of each group of files."""
        logs = [[self._inventory.manifests[file] for file in files] for files in groups]
        self._read_summaries(log for each in logs for log in each)
        return [_merged(self._logged(each, []), []) for each in logs]

    def _folder_of(self, part: Part) -> Folder:
        inventory = self._inventory
        logs = [inventory.manifests[file] for file in part.files]
        return Folder(inventory.names[part.folder], inventory.place(part.folder), logs, part.period)

    def _resolve(self, folder: Folder, faults: list[str]) -> Values:
        """A folder's own values, else those of the nearest folder above it that has any."""
        line, values = self._ancestry(folder.place), Values()
        damaged: list[str] = []
        for giver in line:
            logs = folder.logs if giver == folder.place else self._logs_before(giver, folder)
            configs = self._values_in(giver, CONFIG_NAMES, faults)
            values = _merged(self._logged(logs, faults), configs)
            if values := values or self._added_values(giver, folder, faults):
                faults += damaged
                break
            damaged += _damage_notes(self._folders.get(giver))
        # Hydra's config is that of the whole job, of which a logger states only a part.
        for above in _hydra_places(line)[line.index(giver) :]:
            if job := self._values_in(above, [HYDRA_CONFIG], faults):
                dotted = {key.replace("/", ".") for key in values}
                values = values | {key: job[0][key] for key in job[0] if key not in dotted}
                break
        path = folder.place.path
        # What a path says below an ancestor is about this run alone, so it outranks the ancestor.
        below = from_path(as_text(path[len(giver.path) :]), values)
        searched = from_path(as_text(path[len(line[-1].parent.path) :]), values)
        return _earlier_winning([values | below, searched, from_path(folder.name, values)])

    def _logs_before(self, place: Place, taker: Folder) -> list[Manifest]:
        """An ancestor's logs. One of several trainings takes none that began after it ended."""
        logs = self._folders[place].logs if place in self._folders else []
        if taker.period is None:
            return logs
        return [log for log in logs if not log.first_time > taker.logs[-1].last_time] or logs

    def _added_values(self, place: Place, taker: Folder, faults: list[str]) -> Values:
        """What a run's ``add_hparams`` subfolders say, if they all say the same."""
        start, end = taker.period or (-math.inf, math.inf)
        added, found = [], []
        for child in self._children.get(place, []) if place in self._folders else []:
            if (
                child.logs_each_tag_once
                and not child.logs[0].first_time < start
                and not child.logs[0].first_time >= end
            ):
                if values := self._logged(child.logs, []).get(HPARAMS_TAG):
                    added.append(child)
                    found.append(values)
                else:
                    faults += _damage_notes(child)
        # Beside trial1, trial2 is another trial and not a part of the same run.
        if not added or is_same_sweep(added[0].place.path, taker.place.path):
            return {}
        return found[0] if all(each == found[0] for each in found) else {}

    def _logged(self, logs: Iterable[Manifest], faults: list[str]) -> dict[str, Values]:
        """The values in some logs, by the tag that holds them."""
        found: dict[str, Values] = {}
        for log in logs:
            seen = set()
            for tag, values, fault, _ in self._summaries[log.file.location]:
                faults += [f"{log.file.location}, tag {tag!r}: {fault}"] * bool(fault)
                held = found.get(tag, {})
                # A rerun states its values afresh. Merged, they could be a config that never ran.
                is_afresh = tag not in seen and not held.keys().isdisjoint(values)
                found[tag] = values if is_afresh or not held else held | values
                seen.add(tag)
        return found

    def _values_in(self, place: Place, names: Iterable[str], faults: list[str]) -> list[Values]:
        found = [stated for name in names if (stated := self._configs[place, name])]
        faults += [f"{stated.source}: {stated.fault}" for stated in found if stated.fault]
        return [stated.values for stated in found]

    def _ancestry(self, place: Place) -> list[Place]:
        """A folder and those above it, as far as the one that the user named."""
        parent = place.parent
        if parent not in self._up_to_root:
            line = list(parent.ancestry())
            top = max(
                (at for at, each in enumerate(line) if each in self._inventory.roots), default=-1
            )
            self._up_to_root[parent] = line[: top + 1]
        above = self._up_to_root[parent] if place.path else []
        return [place, *(above or [parent] * self._is_named_phase(place))]

    def _is_named_phase(self, place: Place) -> bool:
        """Keras states its values in the parent, so that counts even if the user left it out."""
        return is_phase(place.name, has_training=False) and bool(place.parent.path)

    def _load(self, folders: Sequence[Folder]) -> None:
        """Read all that these folders may take values from, many files at a time."""
        if not self._folders:
            for at in range(len(self._inventory.names)):
                folder = self._folder_of(Part(at, tuple(self._inventory.logs_in(at))))
                self._folders[folder.place] = folder
                self._children[folder.place.parent].append(folder)
        lines = [self._ancestry(folder.place) for folder in folders]
        self._index_parents(
            {line[1] for line in lines if line[1:] and self._is_named_phase(line[0])}
        )
        places = {place for line in lines for place in line}
        related = [self._folders[place] for place in places if place in self._folders]
        related += [
            c for f in related for c in self._children.get(f.place, ()) if c.logs_each_tag_once
        ]
        self._read_summaries(log for folder in [*folders, *related] for log in folder.logs)

        wanted = {(place, name) for place in places for name in CONFIG_NAMES}
        wanted.update((place, HYDRA_CONFIG) for line in lines for place in _hydra_places(line))
        missing = list(wanted - self._configs.keys())
        listed = dict(zip(missing, _stat(missing), strict=True))
        present = {at: file for at, file in listed.items() if file}
        read = read_configs(list(present.values()), self._indexer.store)
        self._configs |= dict.fromkeys(missing) | dict(zip(present, read, strict=True))
        self._stamps |= {at: file.stamp if file else None for at, file in listed.items()}
        self._is_lasting &= all(stated.is_lasting for stated in read)

    def _index_parents(self, places: set[Place]) -> None:
        """Index the event files in folders that the user's pattern passed over."""
        for place in places - self._folders.keys():
            if not self._inventory.source.lists(place):
                self._is_lasting = False
                try:
                    found = place.storage.find(Pattern(place.path, ("*tfevents*",)), is_event_name)
                    files = [file for file in found if file.folder == place.path]
                except OSError:  # It lies outside what the user asked for, and may be barred.
                    continue
                if logs := sorted(self._indexer.update(files), key=written_order):
                    self._folders[place] = Folder("", place, logs)

    def _read_summaries(self, wanted: Iterable[Manifest]) -> None:
        logs = {log.file.location: log for log in wanted}
        logs = {location: log for location, log in logs.items() if location not in self._summaries}
        found = read_summaries(list(logs.values()), self._indexer) if logs else []
        self._summaries.update(zip(logs, found, strict=True))
        self._is_lasting &= not any(stated.fault for each in found for stated in each)


def _stat(configs: list[tuple[Place, str]]) -> list[StoredFile | None]:
    workers = max({place.storage.concurrency for place, _ in configs}, default=1)
    return in_threads(lambda at: at[0].storage.stat(f"{at[0].path}/{at[1]}"), configs, workers)


def _hydra_places(line: list[Place]) -> list[Place]:
    """Where Hydra's folder may be. Above what the user named, no server is asked."""
    if line[0].storage.concurrency or len(line) > _HYDRA_LEVELS:
        return line
    return [*line[:-1], *_nearest(line[-1], 2 + _HYDRA_LEVELS - len(line))]


@lru_cache(maxsize=16)
def _nearest(place: Place, count: int) -> list[Place]:
    return list(islice(place.ancestry(), count))


def _merged(logged: dict[str, Values], configs: list[Values]) -> Values:
    """One folder's sources as one. The plugin wins, then config files, then text summaries."""
    others = _earlier_winning([*configs, *(logged[tag] for tag in TEXT_TAGS if tag in logged)])
    if not (plugin := logged.get(HPARAMS_TAG)) or not others:
        return plugin or others
    # Lightning and Ray log their config file to the plugin too, joining keys with slashes and
    # losing the types. That is one hyperparameter, and the file has it better.
    merged = {}
    for key, value in plugin.items():
        key = dotted if (dotted := key.replace("/", ".")) in others else key
        merged[key] = others[key] if key in others and _is_same(value, others[key]) else value
    return _earlier_winning([merged, others])


def _damage_notes(folder: Folder | None) -> list[str]:
    """What to say if others' values are taken in place of a folder's own."""
    damaged = [f for f in folder.logs if any(d.is_fault for d in f.damage)] if folder else []
    return [f"{file.file.location}: it is damaged, and may have held some" for file in damaged]


def _is_same(logged: Any, original: Any) -> bool:
    return bool(logged == original) or (
        isinstance(logged, str)
        and (number(logged) == original or logged.translate(_AS_LIST) == str(original))
    )


def _earlier_winning(sources: Iterable[Values]) -> Values:
    """The result may be one of the sources, so it is not to be changed."""
    merged: Values = {}
    for source in filter(None, sources):
        merged = merged | source | merged if merged else source
    return merged
