"""A run: the folders that it is made of, and the names that their tags take in it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Self

from msgspec import Struct

from tbframe._events.classify import HPARAMS, HPARAMS_TAG, PLACEHOLDER
from tbframe._events.collector import Series
from tbframe._index.manifest import Manifest
from tbframe._sources import Place as Place
from tbframe._util.names import natural_key

Values = dict[str, Any]

_RENAMED = ("text", PLACEHOLDER)


class Folder(Struct, eq=False, gc=False):
    """A folder that holds event files."""

    #: What it is called as a run of its own.
    name: str
    place: Place
    #: Every file that counts, copies included, by name.
    files: list[Manifest]
    #: Those that are not copies, in ``restart_order``.
    logs: list[Manifest]
    #: If this is one of several trainings in the folder: when it began, and when the next did.
    period: tuple[float, float] | None = None

    @property
    def logs_each_tag_once(self) -> bool:
        return all(log.rows <= len(log.series()) for log in self.logs)

    @property
    def is_added_hparams(self) -> bool:
        """Whether it holds what ``add_hparams`` writes, and no training."""
        states = any((HPARAMS, HPARAMS_TAG) in log.series() for log in self.logs)
        return states and self.logs_each_tag_once


class TagMap(NamedTuple):
    """Turns a series as it was written into the series that a frame shows."""

    prefix: str = ""
    suffix: str = ""
    #: Whether it is for a folder of ``add_hparams``, whose metrics go under ``hparams/``.
    is_hparams: bool = False

    def __call__(self, series: Series) -> Series:
        kind, tag = series
        if kind == HPARAMS:
            return series
        if kind == "text":
            tag = tag.removesuffix("/text_summary")
        if self.is_hparams and not tag.startswith("hparam"):
            tag = f"hparams/{tag}"
        return "scalars" if kind == PLACEHOLDER else kind, f"{self.prefix}{tag}{self.suffix}"

    @property
    def is_main(self) -> bool:
        """Whether it is for a training's own folder, or for its ``train`` subfolder."""
        return self[1:] == ("", False) and self.prefix.lower() in ("", "train/", "training/")

    def changes(self, written: Iterable[Series]) -> dict[Series, Series]:
        """Those of some series that are shown as another, with that other. Most are not."""
        if not any(self):
            written = [each for each in written if each[0] in _RENAMED]
        return {each: self(each) for each in written}


class Member(NamedTuple):
    folder: Folder
    tag_map: TagMap = TagMap()


class Run(Struct, eq=False, gc=False):
    """Never changed: a run whose files change is a new object."""

    name: str
    members: list[Member]
    #: The members' logs, in ``restart_order``, and the member that each belongs to.
    logs: list[Manifest]
    owners: list[Member]
    #: What the restart rule made of it, once it has been asked.
    verdict: Any = None

    @classmethod
    def of(cls, folder: Folder) -> Self:
        members = [Member(folder)]
        return cls(folder.name, members, folder.logs, members * len(folder.logs))

    @classmethod
    def joining(cls, name: str, members: list[Member]) -> Self:
        owned = [(log, member) for member in members for log in member.folder.logs]
        if len(members) > 1:
            owned.sort(key=lambda pair: restart_order(pair[0]))
        return cls(name, members, [log for log, _ in owned], [member for _, member in owned])

    @property
    def files(self) -> list[Manifest]:
        return [file for folder, _ in self.members for file in folder.files]


@dataclass(slots=True, eq=False)
class Training:
    """Folders on their way to being joined as a run."""

    name: str
    #: The folder that holds it all, or that it began in.
    place: Place
    members: list[Member]

    @classmethod
    def of(cls, folder: Folder) -> Self:
        return cls(folder.name, folder.place, [Member(folder)])

    def run(self) -> Run:
        return Run.joining(self.name, self.members)


class Evidence(Protocol):
    """What joining and splitting ask about hyperparameters, which a later layer finds."""

    def logged(self, folders: Sequence[Folder]) -> list[Values]:
        """The values in each folder's own summaries."""

    def settings(self, runs: Sequence[Run]) -> tuple[list[Values], list[bool]]:
        """Each run's values but those that a resume may change, and whether all could be read."""

    def conflicts(self, one: Values, other: Values, *, parallel: bool = False) -> list[str]:
        """The names of the settings that both state, and differently."""


def restart_order(log: Manifest) -> tuple[float, object]:
    time = log.first_time
    return math.inf if math.isnan(time) else time, natural_key(log.file.name)


def written_series(runs: Iterable[Run]) -> dict[TagMap, set[Series]]:
    """The series that these runs' files hold, by the map that applies to them."""
    found: dict[TagMap, set[Series]] = {}
    latest_map = latest = None
    for run in runs:
        for at, log in enumerate(run.logs):
            series, tag_map = log.series(), run.owners[at].tag_map
            if series is not latest or tag_map is not latest_map:  # Most log alike.
                found.setdefault(tag_map, set()).update(series)
                latest, latest_map = series, tag_map
    return found


def series_in(runs: Iterable[Run]) -> set[Series]:
    """Every kind and tag of these runs, as frames show them."""
    shown: set[Series] = set()
    for tag_map, series in written_series(runs).items():
        changes = tag_map.changes(series)
        shown.update(series.difference(changes), changes.values())
    return shown


def has_kind(run: Run, kind: str) -> bool:
    return any(its_kind == kind for log in run.logs for its_kind, _ in log.series())
