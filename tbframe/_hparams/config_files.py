"""The config files in some folders, each read once."""

from collections.abc import Callable, Iterable
from itertools import chain

from tbframe._conventions import CONFIG_NAMES, JOB_CONFIGS, RUN_SETTINGS
from tbframe._hparams.merging import earlier_winning
from tbframe._hparams.sources import Stated, read_configs
from tbframe._hparams.values import Values
from tbframe._index import Store
from tbframe._sources import Place, files_named
from tbframe._storage import Files, StoredFile

#: Reading this many at a time bounds the memory that their bytes take.
_AT_ONCE = 4096


class ConfigFiles:
    def __init__(self, store: Store, is_named: Callable[[Place], object]) -> None:
        """``is_named`` tells the folders that the user asked for. Others may be barred."""
        self._store, self._is_named = store, is_named
        #: The folders that were searched for every name, and the files in them, in that order.
        self._searched: dict[Place, None] = {}
        self._files: list[Files] = []
        #: What was found of the configs of whole jobs, where no others were looked for.
        self._distant: dict[tuple[Place, str], StoredFile | None] = {}
        self._is_lasting = True
        #: All of a folder's files as one, and their faults.
        self._values: dict[Place, Values] = {}
        self._faults: dict[Place, list[str]] = {}
        #: The configs of whole jobs, by their name and then their folder.
        self.of_jobs: dict[str, dict[Place, Stated]] = {}
        #: For a copied run whose sources disagree, all its values. No other folder takes them.
        self.final: dict[Place, Values] = {}

    def __bool__(self) -> bool:
        """Whether any folder has been searched."""
        return bool(self._searched)

    def read(self, places: Iterable[Place]) -> None:
        """Read all of these folders' files, many at a time."""
        new = [place for place in dict.fromkeys(places) if place not in self._searched]
        if not new:
            return
        files, place_of, name_of = files_named(new, CONFIG_NAMES)
        found = chain.from_iterable(
            read_configs(files[at : at + _AT_ONCE], self._store)
            for at in range(0, len(files), _AT_ONCE)
        )
        self._searched |= dict.fromkeys(new)
        self._files.append(files)
        barred = {at for at, file in files.others.items() if file.error}
        for file, (at, name) in enumerate(zip(place_of.tolist(), name_of.tolist(), strict=True)):
            place, stated = new[at], next(found)
            if file in barred and not self._is_named(place):
                continue
            self._note(place, CONFIG_NAMES[name], stated)
            if CONFIG_NAMES[name] == RUN_SETTINGS and not stated.fault:
                self.final[place] = stated.values
                continue
            held = self._values.get(place)
            self._values[place] = earlier_winning([held, stated.values]) if held else stated.values
            if stated.fault:
                self._faults.setdefault(place, []).append(f"{stated.source}: {stated.fault}")

    def read_of_jobs(self, places: Iterable[Place]) -> None:
        """Read only the configs of whole jobs. These folders may be huge, and are not listed."""
        wanted = {(place, name) for place in places for name in JOB_CONFIGS}
        for place, name in wanted - self._distant.keys():
            if file := self._distant.setdefault((place, name), _stat(place, name)):
                self._note(place, name, read_configs(Files.of([file]), self._store)[0])

    def values_in(self, place: Place, faults: list[str]) -> Values:
        faults += self._faults.get(place, ())
        return self._values.get(place, {})

    def is_current(self) -> bool:
        """Whether none has come, gone or changed since."""
        return (
            self._is_lasting
            and all(_stat(*at) == file for at, file in self._distant.items())
            and (
                not self._searched
                or files_named(list(self._searched), CONFIG_NAMES)[0] == Files.concat(self._files)
            )
        )

    def _note(self, place: Place, name: str, stated: Stated) -> None:
        self._is_lasting &= stated.is_lasting
        if name in JOB_CONFIGS:
            self.of_jobs.setdefault(name, {})[place] = stated


def _stat(place: Place, name: str) -> StoredFile | None:
    return place.storage.stat(f"{place.path}/{name}")
