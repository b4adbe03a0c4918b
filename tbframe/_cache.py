"""Look at the index as a whole, and clear it."""

import errno
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from tbframe._index.batches import BATCH_LABEL, batches_in
from tbframe._index.database import own_files, wipe
from tbframe._index.groups import Groups
from tbframe._index.location import (
    FOLDER_PREFIX,
    FORMAT_VERSION,
    Cache,
    cache_folder,
    former_folders,
    index_folder,
    size_limit,
)
from tbframe._index.manifest import MANIFEST_PREFIX, manifest_key, stored_blob_keys
from tbframe._index.segment import is_blob_key
from tbframe._index.store import Store
from tbframe._sources import Paths, Source
from tbframe._storage.files import describe


@dataclass(frozen=True, slots=True)
class CacheInfo:
    """The state of the index."""

    #: The cache folder.
    path: str
    #: How many log files the index knows.
    files: int
    size_bytes: int
    limit_bytes: int
    format_version: int


def cache_info(*, cache: Cache = True) -> CacheInfo:
    """Say where the index is, how large it is, and how large it may grow.

    Parameters
    ----------
    cache : True or path
        The cache folder, as for ``read_tfevents``.

    Examples
    --------
    >>> df = tbframe.read_tfevents("logs/*")
    >>> tbframe.cache_info().files
    12
    """
    folder = _folder(cache)
    size, files = 0, set[str]()
    with _as_owner(folder):
        for entry in (entry for index in _indexes(folder) for entry in own_files(index)):
            with suppress(FileNotFoundError):
                size += entry.stat().st_size
        if own_files(index_folder(folder)):
            with Store(folder).session() as store:
                files.update(keys := store.all_keys())
                for key in keys:
                    batch = Groups.label_in(key) == BATCH_LABEL and batches_in(store).read(key)
                    files.update(map(manifest_key, batch.locations) if batch else ())
    count = sum(key.startswith(MANIFEST_PREFIX) for key in files)
    return CacheInfo(folder, count, size, size_limit(), FORMAT_VERSION)


def clear_cache(
    path: Paths | None = None,
    *,
    cache: Cache = True,
    storage_options: Mapping[str, Any] | None = None,
) -> None:
    """Empty the index, or forget some logs. Only tbframe's own files are removed.

    Parameters
    ----------
    path : path, optional
        Logs to forget, in any form that ``read_tfevents`` takes, or a cache folder to empty.
        By default the whole index goes.
    cache : True or path
        The cache folder, as for ``read_tfevents``.
    storage_options : dict, optional
        As for ``read_tfevents``.

    Examples
    --------
    >>> df = tbframe.read_tfevents("logs/*")
    >>> tbframe.clear_cache("logs/*seed=0")
    >>> tbframe.cache_info().files
    8
    >>> tbframe.clear_cache()
    >>> tbframe.cache_info().size_bytes
    0
    """
    folder = _folder(cache)
    with suppress(PermissionError):
        if isinstance(path, str | os.PathLike) and _indexes(os.path.expanduser(path)):
            folder, path = _folder(path), None
    source = None if path is None else Source(path, storage_options)
    with _as_owner(folder):
        for index in _indexes(folder):
            _check_writable(index)
            if source and index == index_folder(folder):
                _forget(source, Store(folder))
            elif not source or index in former_folders(folder):
                _empty(index)


def _empty(index: str) -> None:
    folder = os.path.dirname(index)
    # Windows keeps the files that another process has open. Then the entries go one by one.
    if wipe(index) and index == index_folder(folder):
        with Store(folder).session() as store:
            for key in store.all_keys():
                store.delete(key)
    with suppress(OSError):  # Someone else's file is in it.
        os.rmdir(index)


def _forget(source: Source, store: Store) -> None:
    listed = {manifest_key(file.location) for run in source.find().values() for file in run}
    # Logs that have been deleted are no longer listed, but are still below their folder.
    folders = tuple(manifest_key(f"{folder}/") for folder in source.plain_folders())

    def is_doomed(key: str) -> bool:
        # What is derived from a file has a label before its manifest key.
        key = key[key.find(MANIFEST_PREFIX) :]
        return key in listed or key.startswith(folders)

    with store.session():
        keys, batches, in_use = store.all_keys(), batches_in(store), set()
        for key in keys:
            stored = store.get(key) if key.startswith(MANIFEST_PREFIX) else None
            blobs = stored_blob_keys(stored) if stored else []
            if Groups.label_in(key) == BATCH_LABEL:
                batches.rewrite(key, lambda location: is_doomed(manifest_key(location)))
            elif is_doomed(key):
                for doomed in [key, *blobs]:
                    store.delete(doomed)
            elif "hash:" in key and is_doomed((store.get(key) or b"").decode()):
                store.delete(key)  # It leads from a file's hash to its key.
            else:
                in_use.update(blobs)
        # Nothing says whose these were: they may hold what a log held before it was rewritten.
        for key in set(filter(is_blob_key, keys)) - in_use:
            store.delete(key)


def _check_writable(index: str) -> None:
    if own_files(index) and not os.access(index, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), index)


@contextmanager
def _as_owner(folder: str) -> Iterator[None]:
    try:
        yield
    except PermissionError as error:
        raise PermissionError(
            f"The index in {folder!r} is another user's, or read-only ({describe(error)}). Ask its "
            f"owner, or set TBFRAME_CACHE_DIR or pass cache= to name a folder of your own."
        ) from None


def _folder(cache: Cache) -> str:
    if (folder := cache_folder(cache)) is None:
        raise ValueError("cache=False names no index. Use True or a cache folder.")
    return folder


def _indexes(folder: str) -> list[str]:
    """The index folders of all format versions in a cache folder."""
    try:
        with os.scandir(folder) as entries:
            return [
                entry.path
                for entry in entries
                if entry.name.startswith(FOLDER_PREFIX) and entry.is_dir(follow_symlinks=False)
            ]
    except PermissionError:
        raise
    except OSError:
        return []
