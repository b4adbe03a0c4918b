"""Find each run's hyperparameters: in its summaries, beside them, in its relatives and its path."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from tbframe._hparams.configs import (
    CONFIG_NAMES,
    MAX_BYTES,
    BadConfig,
    Values,
    number,
    parse_config,
)
from tbframe._hparams.summaries import PLUGIN_SERIES, TEXT_SERIES, from_path, from_summary
from tbframe._index.manifest import Manifest, manifest_key
from tbframe._kinds.decoding import ADDRESS_COLUMNS, load
from tbframe._runs.pieces import pieces_of
from tbframe._runs.run import Place, Run
from tbframe._runs.snapshot import Snapshot
from tbframe._runs.source import as_text
from tbframe._storage.files import StoredFile, describe
from tbframe._util.arrays import take
from tbframe._util.threads import in_threads

#: Starts the keys of decoded values in the store. A change to the decoders needs a new number.
_LABEL = "hparams1"
_SERIES = [PLUGIN_SERIES, *TEXT_SERIES]
_DIGITS = re.compile(r"[0-9]+")
_AS_LIST = str.maketrans("()", "[]")


@dataclass(slots=True)
class _Sources:
    """What one folder says for itself."""

    plugin: Values = field(default_factory=dict)
    #: None until the files have been looked for.
    configs: Values | None = None
    texts: list[Values] = field(default_factory=lambda: [{} for _ in TEXT_SERIES])
    faults: list[str] = field(default_factory=list)
    #: Said of its logs that are damaged, if others' values are taken in place of its own.
    damaged: list[str] = field(default_factory=list)
    #: The same, of subfolders that ``add_hparams`` may have made.
    damaged_below: list[str] = field(default_factory=list)

    def values(self) -> Values:
        others = _earlier_winning([self.configs or {}, *self.texts])
        plugin = {}
        # Lightning and Ray log their config file to the plugin too, joining keys with slashes
        # and losing the types. That is one hyperparameter, and the file has it better.
        for key, value in self.plugin.items():
            key = dotted if (dotted := key.replace("/", ".")) in others else key
            plugin[key] = others[key] if key in others and _is_same(value, others[key]) else value
        return _earlier_winning([plugin, others])


class Found(NamedTuple):
    by_run: dict[str, Values]
    #: What was wrong with the sources that were consulted.
    faults: list[str]


def find_hparams(snapshot: Snapshot, runs: list[Run]) -> Found:
    if _Finder not in snapshot.memo:
        snapshot.memo[_Finder] = _Finder(snapshot)
    finder: _Finder = snapshot.memo[_Finder]
    return finder.find([run.name for run in runs])


class _Finder:
    """The hyperparameters of a snapshot. Each source is read once, when first needed."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._store = snapshot.store
        self._roots = {Place(*root) for root in snapshot.source.roots()}
        self._folders = {name: run.members[0].folder.place for name, run in snapshot.runs.items()}
        self._sources = {folder: _Sources() for folder in self._folders.values()}
        self._read_summaries(snapshot)
        #: For each run's folder, the subfolders that ``add_hparams`` made in it.
        self._added: dict[Place, list[Place]] = {folder: [] for folder in self._sources}
        for name, folder in self._folders.items():
            run, sources = snapshot.runs[name], self._sources[folder]
            sources.damaged = [
                f"{log.file.location}: it is damaged, and may have held some"
                for log in run.files
                if any(damage.is_fault for damage in log.damage)
            ]
            if folder.parent in self._added and _logs_each_tag_once(run):
                if sources.plugin:
                    self._added[folder.parent].append(folder)
                else:
                    self._sources[folder.parent].damaged_below += sources.damaged

    def find(self, names: list[str]) -> Found:
        """Return the values of each run, and the faults in the sources that were consulted."""
        lines = {name: list(self._ancestry(self._folders[name])) for name in names}
        self._read_configs({folder for line in lines.values() for folder in line})
        faults: list[str] = []
        found = {name: self._resolve(name, lines[name], faults) for name in names}
        return Found(found, list(dict.fromkeys(faults)))

    def _resolve(self, name: str, line: list[Place], faults: list[str]) -> Values:
        values: Values = {}
        damaged: list[str] = []
        for giver in line:
            sources = self._sources[giver]
            faults += sources.faults
            if not (values := sources.values()):
                faults += sources.damaged_below
                values = self._added_values(giver, line[0])
            if values:
                faults += damaged
                break
            damaged += sources.damaged
        path = line[0].path
        # What a path says below an ancestor is about this run alone, so it outranks the ancestor.
        below = from_path(as_text(path[len(giver.path) :]), values)
        searched = from_path(as_text(path[len(line[-1].parent.path) :]), values)
        return _earlier_winning([values | below, searched, from_path(name, values)])

    def _added_values(self, folder: Place, taker: Place) -> Values:
        """What a folder's ``add_hparams`` subfolders say, if they all say the same."""
        added = self._added.get(folder, [])
        # Beside trial1, trial2 is another trial and not a part of the same run.
        if not added or _DIGITS.sub("", added[0].path) == _DIGITS.sub("", taker.path):
            return {}
        values = self._sources[added[0]].plugin
        return values if all(self._sources[each].plugin == values for each in added) else {}

    def _ancestry(self, folder: Place) -> Iterator[Place]:
        """A folder and those above it, as far as the one that the user named."""
        line = [folder]
        while line[-1].path:
            line.append(line[-1].parent)
        top = max((at for at, each in enumerate(line) if each in self._roots), default=0)
        yield from line[: top + 1]

    def _read_summaries(self, snapshot: Snapshot) -> None:
        runs = list(snapshot.runs.values())
        pieces = pieces_of(runs, _SERIES, self._store, keep_all=True)
        events = pieces.load([*ADDRESS_COLUMNS, "run", "tag"])
        events = take(events, np.lexsort((events["slot"], events["offset"], events["file"])))
        logs = [pieces.files[file] for file in events["file"].tolist()]
        places = zip(*(events[name].tolist() for name in ("offset", "crc", "slot")), strict=True)
        keys = [
            f"{_LABEL}:{log.scan_id}:{log.ends.head}:{offset}:{crc}:{slot}"
            for log, (offset, crc, slot) in zip(logs, places, strict=True)
        ]
        found = [stored and json.loads(stored) for stored in self._store.get_many(keys)]
        missing = [at for at, each in enumerate(found) if each is None]
        loaded = load(take(events, np.array(missing, np.int64)), pieces.files, _decode)
        snapshot.indexer.tally["bytes"] += loaded.bytes_read
        causes = {(file, damage.offset): damage.cause for file, damage in loaded.damage}
        for at, decoded in zip(missing, loaded.values, strict=True):
            if decoded is None:
                found[at] = causes[events["file"][at], events["offset"][at]]
            else:
                found[at] = decoded
                self._store.put(keys[at], json.dumps(decoded).encode())

        owners = zip(events["run"].tolist(), events["tag"].tolist(), logs, found, strict=True)
        latest: dict[tuple[int, int], Manifest] = {}
        for run, tag, log, each in owners:
            sources = self._sources[self._folders[runs[run].name]]
            if isinstance(each, dict):
                held = [sources.plugin, *sources.texts][tag]
                # A rerun states its values afresh. Merged, they could be a config that never ran.
                if latest.get((run, tag)) is not log and held.keys() & each.keys():
                    held.clear()
                held.update(each)
                latest[run, tag] = log
            else:
                sources.faults.append(f"{log.file.location}, tag {_SERIES[tag][1]!r}: {each}")

    def _read_configs(self, wanted: set[Place]) -> None:
        folders = [f for f in wanted if self._sources.setdefault(f, _Sources()).configs is None]
        workers = max([1, *(folder.storage.concurrency for folder in folders)])
        places = [(folder, name) for folder in folders for name in CONFIG_NAMES]
        listed = in_threads(lambda at: at[0].storage.stat(f"{at[0].path}/{at[1]}"), places, workers)
        files = [(folder, file) for (folder, _), file in zip(places, listed, strict=True) if file]
        stored = self._store.get_many([_config_key(file) for _, file in files])
        jobs = [(file, entry) for (_, file), entry in zip(files, stored, strict=True)]
        found = in_threads(lambda job: self._config(*job), jobs, workers)
        configs: dict[Place, list[Values]] = {folder: [] for folder in folders}
        for (folder, file), each in zip(files, found, strict=True):
            if isinstance(each, dict):
                configs[folder].append(each)
            else:
                self._sources[folder].faults.append(f"{file.location}: {each}")
        for folder, several in configs.items():
            self._sources[folder].configs = _earlier_winning(several)

    def _config(self, file: StoredFile, stored: bytes | None) -> Values | str:
        """A file's values, or why it has none."""
        if file.error:
            return file.error
        stamp, values = json.loads(stored) if stored else (None, {})
        if stamp == list(file.stamp):
            return values
        try:
            with file.open() as reader:
                if reader.size > MAX_BYTES:
                    return f"its {reader.size:,} bytes are over the limit of {MAX_BYTES:,}"
                settled = self._store.folder and reader.settle()
                values = parse_config(file.name, reader.read(0, reader.size))
        except OSError as error:
            return describe(error)
        except BadConfig as error:
            return str(error)
        if settled:
            self._store.put(_config_key(file), json.dumps([reader.stamp, values]).encode())
        return values


def _config_key(file: StoredFile) -> str:
    return f"{_LABEL}:{manifest_key(file.location)}"


def _logs_each_tag_once(run: Run) -> bool:
    """Tell a folder made by ``add_hparams`` from a training run that merely lies below another."""
    return all(log.rows <= len(log.series()) for log in run.logs)


def _decode(value: Any, plugins: dict[str, str]) -> Values | str:
    try:
        return from_summary(value)
    except BadConfig as error:
        return str(error)


def _is_same(logged: Any, original: Any) -> bool:
    return bool(logged == original) or (
        isinstance(logged, str)
        and (number(logged) == original or logged.translate(_AS_LIST) == str(original))
    )


def _earlier_winning(sources: Iterable[Values]) -> Values:
    merged: Values = {}
    for source in sources:
        merged |= source | merged
    return merged
