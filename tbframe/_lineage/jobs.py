"""A job: a folder, with the subfolders that are parts of it."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from tbframe._lineage.launches import Lane, Launch, Log, launches_of
from tbframe._lineage.spans import Extents
from tbframe._lineage.table import Row, Run
from tbframe._sources import Inventory, Place, written_order


@dataclass(eq=False)
class Job:
    #: What its run is called, unless it goes on from another.
    name: str
    #: The folder that holds it all.
    place: Place
    #: Its files, in the order written.
    lanes: dict[int, Lane]
    #: If its folder holds other trainings too: when it began, and when the next did.
    period: tuple[float, float] | None = None
    _launches: list[Launch] = field(default_factory=list)

    @classmethod
    def of(
        cls, inventory: Inventory, name: str, place: Place, folders: Iterable[tuple[int, Lane]]
    ) -> "Job":
        members = list(folders)
        lanes = {file: lane for folder, lane in members for file in inventory.logs_in(folder)}
        if len(members) > 1:
            files = sorted(lanes, key=lambda file: written_order(inventory.manifests[file]))
            lanes = {file: lanes[file] for file in files}
        return cls(name, place, lanes)

    @classmethod
    def of_folder(cls, inventory: Inventory, folder: int) -> "Job":
        return cls.of(
            inventory, inventory.names[folder], inventory.place(folder), [(folder, Lane())]
        )

    @classmethod
    def of_file(cls, inventory: Inventory, folder: int, file: int) -> "Job":
        """That of a folder which is known to hold one log."""
        return cls(inventory.names[folder], inventory.place(folder), {file: Lane()})

    def part(self, launches: list[Launch], period: tuple[float, float]) -> "Job":
        """One of the trainings in it."""
        lanes = {log.file: log.lane for launch in launches for log in launch.logs}
        return Job(self.name, self.place, lanes, period, launches)

    def launches(self, extents: Extents) -> list[Launch]:
        """Its files must have been added to ``extents``."""
        if not self._launches:
            logs = [Log.of(file, lane, extents) for file, lane in self.lanes.items()]
            self._launches = launches_of(logs, extents)
        return self._launches

    def as_run(self, inventory: Inventory) -> Run:
        """Its files as they were written, for asking about its settings."""
        rows = [Row(file, lane.tag_map) for file, lane in self.lanes.items()]
        return Run(inventory, self.name, rows, period=self.period)
