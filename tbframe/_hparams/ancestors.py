"""The folders above a log from which it may take settings."""

import os
from collections import defaultdict
from collections.abc import Collection
from itertools import islice

from tbframe._conventions import JOB_CONFIGS, levels_in_job
from tbframe._sources import Place

#: A folder, and then some above it.
Line = tuple[Place, ...]

#: Folders are asked for in the order of their names, so only the latest lines are of use again.
_REMEMBERED = 1024


class Ancestors:
    """A search goes up to the folder that the user named, and at least to that of the log's job.

    Any further, it would meet the project's own config, which has been edited since the job ran.
    """

    def __init__(self, roots: Collection[Place]) -> None:
        self._roots = {*roots, *_glob_roots(roots)}
        self._named: dict[Place, Line] = {}

    def line(self, place: Place) -> Line:
        named, levels = self.named(place), levels_in_job(place.path)
        return named if len(named) > levels else tuple(islice(place.ancestry(), levels + 1))

    def named(self, place: Place) -> Line:
        """A folder and those above it, as far as the user named them. Empty if it lies outside."""
        if len(self._named) > _REMEMBERED:
            self._named.clear()
        line = self._named.get(place)
        if line is None:
            above = self.named(place.parent) if place.path else ()
            line = self._named[place] = (place, *above) if above or place in self._roots else ()
        return line


def beyond(line: Line) -> Line:
    """The folders above a line that may yet hold a whole job's config. No server is asked."""
    levels = max(JOB_CONFIGS.values()) + 1 - len(line)
    if levels <= 0 or line[0].storage.concurrency:
        return ()
    return tuple(islice(line[-1].ancestry(), 1, levels + 1))


def _glob_roots(roots: Collection[Place]) -> list[Place]:
    """Folders at one depth are what a shell makes of a glob, so they count as that glob."""
    alike = defaultdict(list)
    for storage, path in roots:
        alike[storage, path.count("/")].append(path.split("/"))
    common = (
        Place(storage, "/".join(os.path.commonprefix(paths)))  # noqa: RUF071 - of lists of names
        for (storage, _), paths in alike.items()
    )
    return [place for place in common if place.path]
