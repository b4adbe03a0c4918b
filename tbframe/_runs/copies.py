"""Tell a run's logs from the copies and litter beside them."""

from collections import Counter
from collections.abc import Callable
from functools import lru_cache, partial
from operator import attrgetter

import numpy as np

from tbframe._index.manifest import Manifest
from tbframe._index.sealing import unseal
from tbframe._index.segment import Segment
from tbframe._index.store import Store
from tbframe._runs.source import is_event_name, is_sidecar_name
from tbframe._util.arrays import Array

_MOST_COMPARED = 16

#: Gives the offset and the fingerprint of each of a segment's rows, in file order.
Fingerprints = Callable[[Segment], tuple[Array, Array]]


def is_litter(manifest: Manifest, alone: bool) -> bool:
    """Whether a file holds no rows, and is not named as a log is.

    A file that the user names is worth a word if it is ``alone``, not if a shell listed it.
    """
    if manifest.rows or manifest.file.is_folder:
        return False
    name = manifest.file.name
    return is_sidecar_name(name) or not (alone or is_event_name(name))


def without_copies(manifests: list[Manifest], store: Store) -> list[Manifest]:
    """Leave out each file whose rows stand at the same offsets in another.

    That covers an identical copy, a gzipped one, and a stale one taken while the log grew.
    """
    fingerprint = partial(_fingerprints, store)
    small, large = lru_cache(maxsize=4096)(fingerprint), lru_cache(maxsize=4)(fingerprint)

    def remembered(segment: Segment) -> tuple[Array, Array]:
        return (small if segment.is_inline else large)(segment)

    copies: set[int] = set()
    ranked = sorted((manifest for manifest in manifests if manifest.rows), key=_fullest_first)
    # Only files that begin or end at the same instant are compared. By repr, NaN equals NaN.
    for end, instant in ((0, attrgetter("first_time")), (-1, attrgetter("last_time"))):
        originals: dict[tuple[str, int], list[Manifest]] = {}
        crowds = Counter(repr(instant(manifest)) for manifest in ranked)
        for manifest in ranked:
            if id(manifest) not in copies:
                time, row = repr(instant(manifest)), 0
                if crowds[time] > _MOST_COMPARED:  # Converted logs may have one time throughout.
                    filled = [segment for segment in manifest.segments if segment.extent.rows]
                    row = int(remembered(filled[end])[1][end])
                peers = originals.setdefault((time, row), [])
                if any(_is_copy(manifest, original, remembered) for original in peers):
                    copies.add(id(manifest))
                else:
                    peers.append(manifest)
    return [each for each in manifests if id(each) not in copies]


def _is_unfinished_transfer(manifest: Manifest) -> bool:
    damaged = any(damage.is_fault for damage in manifest.damage)
    return damaged and is_sidecar_name(manifest.file.name)


def _fullest_first(manifest: Manifest) -> tuple[bool, int, int, bool, int, str]:
    name, unfinished = manifest.file.name, _is_unfinished_transfer(manifest)
    return (
        unfinished,
        -manifest.resume_offset,
        -manifest.rows,
        is_sidecar_name(name),
        len(name),
        name,
    )


def _is_copy(copy: Manifest, original: Manifest, fingerprints: Fingerprints) -> bool:
    """Whether they share rows, and the copy has no others except where the original is damaged."""
    excused = [(d.offset, d.offset + d.length) for d in original.damage if d.is_fault]
    if _is_unfinished_transfer(copy):
        excused.append((original.resume_offset, copy.resume_offset))
    keys, shares = {segment.key for segment in original.segments}, False
    for segment in copy.segments:
        if not segment.extent.rows or segment.key in keys:
            shares |= bool(segment.extent.rows)
            continue
        offsets, prints = fingerprints(segment)
        found = np.zeros(len(prints), bool)
        for other in original.segments:
            if other.extent.start < segment.extent.end and segment.extent.start < other.extent.end:
                found |= _among(prints, fingerprints(other)[1])
        shares |= bool(found.any())
        for start, end in excused:
            found[offsets.searchsorted(start) : offsets.searchsorted(end)] = True
        if not found.all():
            return False
    return shares


def _among(values: Array, known: Array) -> Array:
    """``np.isin``, at a tenth of its cost for a small file."""
    known = np.sort(known)
    return np.asarray(known.searchsorted(values) != known.searchsorted(values, "right"))


def _fingerprints(store: Store, segment: Segment) -> tuple[Array, Array]:
    rows, series = unseal([segment], store)
    prints = np.array([hash(each) for each in series], np.int64)[rows["series"]].view(np.uint64)
    for name in ("offset", "step", "wall_time", "value", "crc"):
        prints = (prints ^ rows[name].view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        prints ^= prints >> np.uint64(29)
    return rows["offset"], prints
