"""Tell a run's logs from the copies and litter beside them."""

from operator import attrgetter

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
    copies: set[int] = set()
    # Only files that begin or end at the same instant are compared. By repr, NaN equals NaN.
    for instant in (attrgetter("first_time"), attrgetter("last_time")):
        originals: dict[str, list[Manifest]] = {}
        for manifest in sorted(manifests, key=_fullest_first):
            if manifest.rows and id(manifest) not in copies:
                peers = originals.setdefault(repr(instant(manifest)), [])
                if any(_contains(original, manifest, store) for original in peers):
                    copies.add(id(manifest))
                else:
                    peers.append(manifest)
    return [each for each in manifests if id(each) not in copies]


def _fullest_first(manifest: Manifest) -> tuple[int, int, bool, int, str]:
    name = manifest.file.name
    return -manifest.rows, len(manifest.damage), is_sidecar_name(name), len(name), name


def _contains(original: Manifest, copy: Manifest, store: Store) -> bool:
    keys = {segment.key for segment in original.segments}
    for segment in copy.segments:
        if segment.key in keys or not segment.extent.rows:
            continue
        start, end = segment.extent.start, segment.extent.end
        around = [s for s in original.segments if s.extent.start < end and start < s.extent.end]
        if not set(segment.series) <= {each for other in around for each in other.series}:
            return False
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
