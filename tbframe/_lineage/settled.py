"""A lineage that can go to another process, where files have other places."""

from typing import NamedTuple, Self

from tbframe._lineage.table import Fork, Lineage, Row, Run
from tbframe._sources import Inventory


class SettledRun(NamedTuple):
    name: str
    #: Each row, with the name of its file's folder and the file's location.
    rows: list[tuple[Row, tuple[str, str]]]
    fork: Fork | None
    period: tuple[float, float] | None

    @property
    def folders(self) -> list[str]:
        return list(dict.fromkeys(folder for _, (folder, _) in self.rows))


class Settled(NamedTuple):
    keeps_all: bool
    runs: list[SettledRun]

    @classmethod
    def of(cls, lineage: Lineage) -> Self:
        keys = _keys(lineage.inventory)
        runs = [
            SettledRun(run.name, [(row, keys[row.file]) for row in run.rows], run.fork, run.period)
            for run in lineage
        ]
        return cls(lineage.keeps_all, runs)

    def lineage(self, inventory: Inventory) -> Lineage:
        places = {key: file for file, key in enumerate(_keys(inventory))}
        runs = []
        for name, keyed, fork, period in self.runs:
            if rows := [row._replace(file=places[key]) for row, key in keyed if key in places]:
                runs.append(Run(inventory, name, rows, fork, period))
        return Lineage.of(inventory, self.keeps_all, runs)


def _keys(inventory: Inventory) -> list[tuple[str, str]]:
    files = zip(inventory.folder.tolist(), inventory.manifests, strict=True)
    return [(inventory.names[folder], log.file.location) for folder, log in files]
