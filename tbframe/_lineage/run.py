"""A run: the folders that it is made of, and the names that their tags take in it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Self

from msgspec import Struct

from tbframe._events import HPARAMS, HPARAMS_TAG, PLACEHOLDER
from tbframe._index import Manifest
from tbframe._lineage.tag_map import TagMap as TagMap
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
    #: Each log's place in the inventory, by its location.
    ids: dict[str, int]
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
