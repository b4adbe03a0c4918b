"""Which folders can be read without the others, and still make the same runs."""

from collections.abc import Sequence

import numpy as np

from tbframe._conventions import is_phase, rank_of
from tbframe._index import Manifests, Store
from tbframe._lineage.beginnings import beginning_of, may_go_on
from tbframe._lineage.launches import Lane, Launch, Log
from tbframe._lineage.spans import Extents
from tbframe._lineage.subfolders import may_have_parts
from tbframe._sources import Listing
from tbframe._util.arrays import Array


def families(paths: Sequence[str]) -> Array:
    """Number the folders, alike for those that may be parts of one job or pass on settings."""
    if not may_have_parts(paths):
        return np.arange(len(paths))
    heads = set(paths)
    for path in paths:
        while is_phase(name := path.rpartition("/")[2]) or rank_of(name) is not None:
            heads.add(path := path.rpartition("/")[0])
    numbers: dict[str, int] = {}
    found = []
    for path in paths:
        top = path
        while path := path.rpartition("/")[0]:
            top = path if path in heads else top
        found.append(numbers.setdefault(top, len(numbers)))
    return np.array(found, np.int64)


def any_may_go_on(listing: Listing, heads: Manifests, store: Store) -> bool:
    """Whether the beginnings of some files leave room for a job that goes on from another."""
    doubtful = np.flatnonzero(may_go_on(heads, store) | (heads.is_head & (heads.rows == 0)))
    if not len(doubtful):
        return False
    family = families(listing.paths).repeat(np.diff(listing.starts))
    has_training = np.isin(
        family, np.delete(family, np.append(doubtful, np.flatnonzero(heads.rows == 0)))
    )
    extents = Extents(heads, store)
    extents.add(doubtful.tolist())
    for file in doubtful.tolist():
        launch = Launch([Log.of(file, Lane(), extents)], extents)
        # Lone scores beside a training are its own. A head with no curve shows nothing.
        if not launch.curves and (heads.is_head[file] or not has_training[file]):
            return True
        # A head may end before the epoch has moved.
        is_ahead = heads.is_head[file] and launch.epoch and launch.first_epochs()[0] > 1
        if is_ahead or beginning_of([launch]):
            return True
    return False
