"""Which jobs lie near one another, and which of them a path in a job's settings names."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from tbframe._conventions import checkpoint_steps, is_earlier_attempt
from tbframe._hparams import Resume
from tbframe._sources import Place
from tbframe._util.arrays import Array

#: Siblings, and then cousins.
_MOST_CIRCLES = 2


class Tree:
    """The folders of some jobs, which are known by their places in a list."""

    def __init__(self, places: Sequence[Place], labels: Sequence[str]) -> None:
        """Jobs under different ``labels`` of a ``{name: path}`` argument are never near."""
        self._paths = [
            f"{label}\0{place.storage.location(place.path)}/"
            for place, label in zip(places, labels, strict=True)
        ]
        # NeMo moves a job's earlier attempts into its folder, where they are as its siblings.
        holders = {
            _above(p)
            for p, place in zip(self._paths, places, strict=True)
            if is_earlier_attempt(place.name)
        }
        self._paths = [f"{path}\0/" if path in holders else path for path in self._paths]
        self._order = np.array(sorted(range(len(places)), key=self._paths.__getitem__), np.int64)
        self._sorted = [self._paths[job] for job in self._order.tolist()]
        self._depths = np.array([path.count("/") for path in self._paths], np.int64)

    def circles(self, job: int) -> Iterator[Array]:
        """A job and its siblings, and then its cousins too. Folders of one job do not count."""
        folder, size, circles = self._paths[job], len(self._below(self._paths[job])), 0
        while circles < _MOST_CIRCLES and size < len(self._sorted) and (folder := _above(folder)):
            if len(below := self._below(folder)) > size:
                size, circles = len(below), circles + 1
                yield below[self._depths[below] == self._depths[job]]

    def levels_alone(self, job: int) -> int:
        """How many of the folders above a job's hold no other."""
        folder, levels = self._paths[job], 0
        while (folder := _above(folder)) and len(self._below(folder)) == 1:
            levels += 1
        return levels

    def named(self, job: int, resume: Resume) -> Array:
        """The jobs in the folder that a job says it goes on from, wherever the logs lie now."""
        own = self._paths[job]
        if resume.pattern is not None:
            return self._matching(own, resume.pattern)
        best, longest, has_checkpoint = "", 0, False
        for path in resume.paths:
            names = [name for name in path.split("/") if name not in ("", ".", "..")]
            folder = own
            while folder := _above(folder):
                for first in range(len(names)):
                    found, length = self._descend(folder, names[first:])
                    if length > longest:
                        best, longest = found, length
                        has_checkpoint = any(map(checkpoint_steps, names[first + length :][:1]))
        # A folder that holds the job itself is a shared one, or that of a job which is gone.
        # With the checkpoint right in it, it is an output folder that all attempts write to.
        is_named = bool(best) and (has_checkpoint or not own.startswith(best))
        return self._below(best) if is_named else self._order[:0]

    def _descend(self, folder: str, names: list[str]) -> tuple[str, int]:
        for count, name in enumerate(names):
            at = bisect_left(self._sorted, deeper := f"{folder}{name}/")
            if at == len(self._sorted) or not self._sorted[at].startswith(deeper):
                return folder, count
            folder = deeper
        return folder, len(names)

    def _matching(self, own: str, pattern: str) -> Array:
        """The last by name of the earlier siblings that match."""
        parent = _above(own)
        with suppress(re.error):
            for at in range(bisect_left(self._sorted, own) - 1, -1, -1):
                if not (path := self._sorted[at]).startswith(parent):
                    break
                if re.match(pattern, path[len(parent) : -1]):
                    return self._below(path)
        return self._order[:0]

    def _below(self, folder: str) -> Array:
        # "0" is the character after "/".
        first, stop = (bisect_left(self._sorted, each) for each in (folder, f"{folder[:-1]}0"))
        return self._order[first:stop]


def label_of(name: str, labels: Sequence[str]) -> str:
    """The name in a ``{name: path}`` argument that a run is below."""
    return max((each for each in labels if f"{name}/".startswith(f"{each}/")), key=len, default="")


def _above(folder: str) -> str:
    return folder[: folder.rfind("/", 0, -1) + 1]
