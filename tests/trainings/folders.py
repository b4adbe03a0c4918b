"""Write logs launch after launch, and read them back as plain lists."""

import json
import random

import tbframe
from tests.events import T0, read_every_way, scalar, version, write


def points(tag, steps, value=None):
    """Rows of one tag. ``value`` is a number or a function of the step; by default, noise."""
    return [(tag, step, value(step) if callable(value) else value) for step in steps]


def by_step(*tags):
    """Rows of several tags, in the order that a training logs them."""
    return sorted((row for rows in tags for row in rows), key=lambda row: row[1])


class Disk:
    """Each launch begins after all the others have ended, unless ``at`` says when."""

    def __init__(self, root):
        self.root, self._launches = root, 0

    def launch(self, folder, rows, *, at=None, seed=None, **config):
        """A row is a tag, a step and a value, or a function from a time to a record."""
        self._launches += 1
        began = T0 + (100_000 * self._launches if at is None else at)
        seed = self._launches if seed is None else seed
        if not isinstance(rows, list):
            rows = points("loss", rows)
        records = []
        for number, row in enumerate(rows, 1):
            if callable(row):
                records.append(row(began + number))
            else:
                tag, step, value = row
                noise = random.Random(f"{seed}{tag}{step}").random()
                records.append(scalar(tag, step, noise if value is None else value, began + number))
        path = write(self.root / folder, version(began), records, name=f"tfevents.{self._launches}")
        if config:
            (self.root / folder / "config.json").write_text(json.dumps(config))
        return path

    def steps(self, **options):
        """By run and tag. The index must make no difference."""
        found = {}
        frame = read_every_way(self.root, **options)
        for (run, tag), rows in frame.groupby(["run", "tag"], observed=True):
            found.setdefault(run, {})[tag] = rows["step"].tolist()
        return found

    def folders(self, **options):
        files = tbframe.Logs(self.root, **options).files()
        return {run: sorted(set(own["folder"])) for run, own in files.groupby("run", observed=True)}

    def forks(self, **options):
        runs = tbframe.Logs(self.root, **options).runs().dropna(subset="parent")
        return {
            run: (parent, step) for run, parent, step in runs[["run", "parent", "fork_step"]].values
        }

    def reason(self, folder):
        return tbframe.Logs(self.root).files().set_index("folder")["reason"][folder]


def apart(*names):
    return {name: [name] for name in names}
