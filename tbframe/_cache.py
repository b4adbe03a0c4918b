"""Look at the index as a whole, and clear it."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from tbframe._index.database import own_files, wipe
from tbframe._index.location import (
    FOLDER_PREFIX,
    FORMAT_VERSION,
    Cache,
    cache_folder,
    index_folder,
    size_limit,
)
from tbframe._index.manifest import MANIFEST_PREFIX, blob_keys, manifest_key
from tbframe._index.store import Store
from tbframe._runs.source import Paths, Source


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
    size = 0
    for entry in (entry for index in _indexes(folder) for entry in own_files(index)):
        with suppress(FileNotFoundError):
            size += entry.stat().st_size
    files = 0
    if own_files(index_folder(folder)):
        with Store(folder).session() as store:
            files = sum(key.startswith(MANIFEST_PREFIX) for key in store.all_keys())
    return CacheInfo(folder, files, size, size_limit(), FORMAT_VERSION)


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
    if isinstance(path, str | os.PathLike) and _indexes(os.path.expanduser(path)):
        folder, path = os.path.expanduser(path), None
    if path is None:
        for index in _indexes(folder):
            wipe(index)
            with suppress(OSError):  # Someone else's file is in it.
                os.rmdir(index)
    elif own_files(index_folder(folder)):
        _forget(Source(path, storage_options), Store(folder))


def _forget(source: Source, store: Store) -> None:
    listed = {manifest_key(file.location) for run in source.find().values() for file in run}
    # Logs that have been deleted are no longer listed, but are still below their folder.
    folders = tuple(manifest_key(f"{folder}/") for folder in source.plain_folders())
    with store.session():
        for key in store.all_keys():
            # What is derived from a trace or a data set has a label before its manifest key.
            label, prefix, location = key.partition(MANIFEST_PREFIX)
            if prefix + location in listed or (prefix + location).startswith(folders):
                stored = None if label else store.get(key)
                for doomed in [key, *(blob_keys(stored) if stored else [])]:
                    store.delete(doomed)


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
    except OSError:
        return []
