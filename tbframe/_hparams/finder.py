"""Find each run's hyperparameters: in its summaries, beside them, in its relatives and its path."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tbframe._hparams.configs import (
    CONFIG_NAMES,
    Values,
    number,
)
from tbframe._hparams.sources import read_configs, read_summaries
from tbframe._hparams.summaries import PLUGIN_TAG, TEXT_TAGS, from_path
from tbframe._runs.run import Place, Run
from tbframe._runs.snapshot import Snapshot
from tbframe._runs.source import as_text
from tbframe._util.threads import in_threads

_DIGITS = re.compile(r"[0-9]+")
_AS_LIST = str.maketrans("()", "[]")


@dataclass(slots=True)
class _Sources:
    """What one folder says for itself."""

    plugin: Values = field(default_factory=dict)
    #: None until the files have been looked for.
    configs: Values | None = None
    texts: dict[str, Values] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)
    #: Said of its logs that are damaged, if others' values are taken in place of its own.
    damaged: list[str] = field(default_factory=list)
    #: The same, of subfolders that ``add_hparams`` may have made.
    damaged_below: list[str] = field(default_factory=list)

    def values(self) -> Values:
        others = _earlier_winning([self.configs or {}, *(self.texts.get(t, {}) for t in TEXT_TAGS)])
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
        logs = [(run.name, log) for run in snapshot.runs.values() for log in run.logs]
        found = read_summaries([log for _, log in logs], snapshot.indexer)
        for (name, log), summaries in zip(logs, found, strict=True):
            sources, seen = self._sources[self._folders[name]], set()
            for written, outcome in summaries:
                tag = written.removesuffix("/text_summary")
                if isinstance(outcome, str):
                    sources.faults.append(f"{log.file.location}, tag {tag!r}: {outcome}")
                    continue
                held = sources.plugin if tag == PLUGIN_TAG else sources.texts.setdefault(tag, {})
                # A rerun states its values afresh. Merged, they could be a config that never ran.
                if tag not in seen and held.keys() & outcome.keys():
                    held.clear()
                held.update(outcome)
                seen.add(tag)

    def _read_configs(self, wanted: set[Place]) -> None:
        folders = [f for f in wanted if self._sources.setdefault(f, _Sources()).configs is None]
        workers = max([1, *(folder.storage.concurrency for folder in folders)])
        places = [(folder, name) for folder in folders for name in CONFIG_NAMES]
        listed = in_threads(lambda at: at[0].storage.stat(f"{at[0].path}/{at[1]}"), places, workers)
        files = [(folder, file) for (folder, _), file in zip(places, listed, strict=True) if file]
        found = read_configs([file for _, file in files], self._store)
        configs: dict[Place, list[Values]] = {folder: [] for folder in folders}
        for (folder, file), each in zip(files, found, strict=True):
            if isinstance(each, dict):
                configs[folder].append(each)
            else:
                self._sources[folder].faults.append(f"{file.location}: {each}")
        for folder, several in configs.items():
            self._sources[folder].configs = _earlier_winning(several)


def _logs_each_tag_once(run: Run) -> bool:
    """Tell a folder made by ``add_hparams`` from a training run that merely lies below another."""
    return all(log.rows <= len(log.series()) for log in run.logs)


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
