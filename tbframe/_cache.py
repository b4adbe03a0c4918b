"""Look at the index as a whole, and clear it."""

import errno
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from tbframe._index import (
    FOLDER_PREFIX,
    FORMAT_VERSION,
    Cache,
    Store,
    cache_folder,
    count_files,
    empty_index,
    forget,
    former_folders,
    index_folder,
    own_files,
    size_limit,
)
from tbframe._sources import Paths, Source
from tbframe._storage import describe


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
    size = count = 0
    with _as_owner(folder):
        for entry in (entry for index in _indexes(folder) for entry in own_files(index)):
            with suppress(FileNotFoundError):
                size += entry.stat().st_size
        if own_files(index_folder(folder)):
            count = count_files(Store(folder))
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
                # Logs that have been deleted are no longer listed, but are below their folder.
                forget(Store(folder), source.listing().files.locations(), source.plain_folders())
            elif not source or index in former_folders(folder):
                empty_index(index)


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
