"""Tell a run's logs from the copies and litter beside them."""

from itertools import groupby

import numpy as np

from tbframe._index.manifest import Manifest
from tbframe._index.sealing import unseal
from tbframe._index.segment import Segment
from tbframe._index.store import Store
from tbframe._scan.rows import Array
from tbframe._storage.source import is_sidecar_name


def is_litter(manifest: Manifest) -> bool:
    """Whether a file is named like a sidecar or temporary file, and is indeed no log."""
    has_rows = any(segment.extent.rows for segment in manifest.segments)
    if has_rows and not (manifest.damage and manifest.damage[0].offset == 0):
        return False
    return not manifest.file.is_folder and is_sidecar_name(manifest.file.name)


def without_copies(manifests: list[Manifest], store: Store) -> list[Manifest]:
    """Leave out each file whose every row stands at the same offset in another.

    That covers an identical copy, a gzipped one, and a stale one taken while the log grew.
    """
    # NaN equals nothing, so files without a time are compared under one key instead.
    timed = [(repr(each.first_time), each) for each in manifests if each.rows]
    timed.sort(key=lambda pair: (pair[0], -pair[1].rows, *_plainest_first(pair[1])))
    copies: set[int] = set()
    for _, group in groupby(timed, key=lambda pair: pair[0]):
        originals: list[Manifest] = []
        for _, manifest in group:
            if any(_contains(original, manifest, store) for original in originals):
                copies.add(id(manifest))
            else:
                originals.append(manifest)
    return [each for each in manifests if id(each) not in copies]


def _plainest_first(manifest: Manifest) -> tuple[int, bool, int, str]:
    name = manifest.file.name
    return len(manifest.damage), is_sidecar_name(name), len(name), name


def _contains(original: Manifest, copy: Manifest, store: Store) -> bool:
    keys = {segment.key for segment in original.segments}
    for segment in copy.segments:
        if segment.key in keys or not segment.extent.rows:
            continue
        start, end = segment.extent.start, segment.extent.end
        around = [s for s in original.segments if s.extent.start < end and start < s.extent.end]
        if not np.isin(_fingerprints([segment], store), _fingerprints(around, store)).all():
            return False
    return True


def _fingerprints(segments: list[Segment], store: Store) -> Array:
    rows, series = unseal(segments, store)
    prints = np.array([hash(each) for each in series], np.int64)[rows["series"]].view(np.uint64)
    for name in ("offset", "step", "wall_time", "value", "crc"):
        prints = (prints ^ rows[name].view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        prints ^= prints >> np.uint64(29)
    return prints
