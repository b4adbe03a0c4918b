"""Where the index lives and how large it may grow."""

import os
import re

#: Raise it with any change to what is stored. Each version has its own folder, so an index of
#: another version is never opened, and the logs are scanned again.
FORMAT_VERSION = 3
FOLDER_PREFIX = "tbframe-index-v"

DEFAULT_LIMIT = 10 << 30

Cache = bool | str | os.PathLike[str]


def cache_folder(cache: Cache) -> str | None:
    """Resolve the ``cache`` argument."""
    if cache is False:
        return None
    if cache is True:
        if not (folder := os.environ.get("TBFRAME_CACHE_DIR")):
            import platformdirs

            folder = platformdirs.user_cache_dir("tbframe", appauthor=False)
    elif not isinstance(cache, str | os.PathLike) or not (folder := os.fspath(cache)):
        raise TypeError(f"cache={cache!r} is not valid. Use True, False or a folder.")
    return os.path.abspath(os.path.expanduser(os.path.expandvars(folder)))


def index_folder(folder: str) -> str:
    return os.path.join(folder, f"{FOLDER_PREFIX}{FORMAT_VERSION}")


def former_folders(folder: str) -> list[str]:
    """Where earlier releases kept their indexes, which go once this one is written."""
    return [os.path.join(folder, f"{FOLDER_PREFIX}{each}") for each in range(1, FORMAT_VERSION)]


def size_limit() -> int:
    text = os.environ.get("TBFRAME_CACHE_LIMIT", "").strip()
    if not text:
        return DEFAULT_LIMIT
    match = re.fullmatch(r"(\d+(?:\.\d+)?(?:e\d{1,2})?) *(?:([kmgt])(i?))?b?", text.lower())
    if not match:
        raise ValueError(
            f"TBFRAME_CACHE_LIMIT={text!r} is not a size. Use bytes, or a form like 20GiB or 500MB."
        )
    number, unit, binary = match.groups()
    return int(float(number) * (1024 if binary else 1000) ** " kmgt".index(unit or " "))
