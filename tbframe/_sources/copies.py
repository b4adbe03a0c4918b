"""Tell a folder's logs from their copies, and from other files that lie beside them."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from operator import attrgetter

import numpy as np

from tbframe._index import Manifest, Store
from tbframe._sources.source import is_event_name, is_sidecar_name
from tbframe._util.arrays import Array, mixed

#: Files are compared this many bytes at a time.
_BLOCK_BYTES = 16 << 20

#: Gives the offset and the fingerprint of each row in a block of a file, known by its number.
_Fingerprints = Callable[[int, int], tuple[Array, Array]]


def is_no_log(manifest: Manifest, alone: bool) -> bool:
    """Whether a file holds no rows, and is not named as a log is.

    A file that the user names is worth a word if it is ``alone``, not if a shell listed it.
    """
    if manifest.rows or manifest.file.is_folder:
        return False
    name = manifest.file.name
    return is_sidecar_name(name) or not (alone or is_event_name(name))


def copies_among(manifests: list[Manifest], store: Store) -> list[int]:
    """The place of each file whose rows stand at the same offsets in another.

    That covers an identical copy, a gzipped one, and a stale one taken while the log grew.
    """
    places = [at for at, manifest in enumerate(manifests) if manifest.rows]
    places.sort(key=lambda at: _fullest_first(manifests[at]))
    files = [manifests[at] for at in places]
    fingerprints = lru_cache(maxsize=4)(partial(_fingerprints, files, store))
    copies: set[int] = set()
    # Only files that begin or end at the same instant are compared. By repr, NaN equals NaN.
    for instant in (attrgetter("first_time"), attrgetter("last_time")):
        groups = defaultdict(list)
        for number, file in enumerate(files):
            if number not in copies:
                groups[repr(instant(file))].append(number)
        for group in groups.values():
            for original, copy in _likely_pairs(group, files, fingerprints):
                if copies.isdisjoint((original, copy)) and _is_copy(
                    copy, original, files, fingerprints
                ):
                    copies.add(copy)
    return [places[number] for number in copies]


def _likely_pairs(
    group: list[int], files: list[Manifest], fingerprints: _Fingerprints
) -> Iterator[tuple[int, int]]:
    """Pairs of an original and a later file that may be its copy, without trying every pair.

    An undamaged original holds the last row of its copy's first block.
    """
    by_last_row: dict[int | None, list[int]] = defaultdict(list)
    for number in group:
        prints = fingerprints(number, 0)[1] if len(group) > 2 else np.empty(0)
        is_telling = len(prints) and not _is_unfinished_transfer(files[number])
        by_last_row[int(prints[-1]) if is_telling else None].append(number)
    last_rows = np.array(sorted(filter(None, by_last_row)), np.uint64)
    for original in group[:-1]:
        others = group
        if len(last_rows) and not any(damage.is_fault for damage in files[original].damage):
            prints = fingerprints(original, 0)[1]
            held = [None, *prints[_among(prints, last_rows)].tolist()]
            others = sorted({number for row in held for number in by_last_row[row]})
        yield from ((original, copy) for copy in others if copy > original)


def _is_unfinished_transfer(manifest: Manifest) -> bool:
    damaged = any(damage.is_fault for damage in manifest.damage)
    return damaged and is_sidecar_name(manifest.file.name)


def _fullest_first(manifest: Manifest) -> tuple[bool, int, int, bool, int, str]:
    name, unfinished = manifest.file.name, _is_unfinished_transfer(manifest)
    size = manifest.resume_offset
    return unfinished, -size, -manifest.rows, is_sidecar_name(name), len(name), name


def _is_copy(copy: int, original: int, files: list[Manifest], fingerprints: _Fingerprints) -> bool:
    """Whether they share rows, and the copy has no others except where the original is damaged."""
    ours, theirs = files[copy], files[original]
    excused = [(d.offset, d.offset + d.length) for d in theirs.damage if d.is_fault]
    if _is_unfinished_transfer(ours):
        excused.append((theirs.resume_offset, ours.resume_offset))
    start = ours.shared_bytes(theirs)
    shares = start > 0
    for block in range(start, ours.resume_offset, _BLOCK_BYTES):
        offsets, prints = fingerprints(copy, block)
        found = _among(prints, np.sort(fingerprints(original, block)[1]))
        shares |= bool(found.any())
        for first, end in excused:
            found[offsets.searchsorted(first) : offsets.searchsorted(end)] = True
        if not found.all():
            return False
    return shares


def _among(values: Array, ascending: Array) -> Array:
    """``np.isin``, at a tenth of its cost for a small file."""
    return np.asarray(ascending.searchsorted(values) != ascending.searchsorted(values, "right"))


def _fingerprints(
    files: list[Manifest], store: Store, number: int, start: int
) -> tuple[Array, Array]:
    rows, series = files[number].read_rows(store, start, start + _BLOCK_BYTES)
    prints = np.array([hash(each) for each in series], np.int64)[rows["series"]].view(np.uint64)
    for name in ("offset", "step", "wall_time", "value", "crc"):
        prints = mixed(prints, rows[name])
    return rows["offset"], prints
