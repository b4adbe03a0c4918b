"""Give each local path one spelling, on Windows and macOS, where it has several."""

import os
import re
import sys
import unicodedata
from functools import lru_cache

IS_WINDOWS = sys.platform == "win32"
_IGNORES_CASE = sys.platform in ("win32", "darwin")

_LONG_PREFIX = re.compile(r"[\\/]{2}\?[\\/](?:(UNC)[\\/]|(?=[a-z]:))", re.IGNORECASE)
#: Windows needs the prefix from 248 characters for a folder, unless it is set up otherwise.
_LONG_PATH = 240


def without_long_prefix(path: str) -> str:
    r"""Drop the ``\\?\`` that starts a long path on Windows, and would pass for a wildcard."""
    if IS_WINDOWS and (match := _LONG_PREFIX.match(path)):
        return ("//" if match[1] else "") + path[match.end() :]
    return path


def native(path: str) -> str:
    """Spell an absolute path for a system call."""
    if not IS_WINDOWS or len(path) < _LONG_PATH or path.startswith("//?/"):
        return path
    return ("//?/" + re.sub("^//", "UNC/", path)).replace("/", "\\")


def as_on_disk(path: str) -> str:
    """Respell the levels of an absolute path that exist as their folders list them."""
    if not _IGNORES_CASE:
        return path
    drive, rest = os.path.splitdrive(path)
    spelled = drive.upper() if drive.endswith(":") else drive
    for name in rest.split("/")[1:]:
        try:
            os.lstat(native(f"{spelled}/{name}"))  # On a disk that minds case, others do not count.
            names = _names_in(spelled, os.stat(native(f"{spelled}/")).st_mtime_ns)
        except OSError:
            names = {}
        spelled += "/" + (names.get(name) or names.get(_folded(name), name))
    return spelled


@lru_cache(maxsize=64)  # A list of 1,000 runs need not list their parent 1,000 times.
def _names_in(folder: str, _mtime_ns: int) -> dict[str, str]:
    names = os.listdir(native(f"{folder}/"))
    return {_folded(name): name for name in names} | {name: name for name in names}


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
