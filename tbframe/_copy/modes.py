"""Keep a copy from being more open than what it is made of."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from tbframe._sources import Place
from tbframe._storage import LOCAL, StoredFile


def restrict(target: Path, sources: Iterable[Place | StoredFile]) -> None:
    """Take from a new file or folder each permission that one of its sources lacks."""
    if os.name == "nt":  # There, what a folder holds inherits its permissions.
        return
    own = target.stat()
    # The owner goes on reading files and filling folders, which may hand down their group.
    kept = stat.S_IRWXU | stat.S_ISGID if stat.S_ISDIR(own.st_mode) else stat.S_IRUSR
    mode = stat.S_IMODE(own.st_mode)
    for source in sources:
        if source.storage is LOCAL:
            with suppress(OSError):  # What is not there has given nothing.
                mode &= kept | _allowed(os.stat(source.path or "/"), own.st_gid)
    if mode != stat.S_IMODE(own.st_mode):
        with suppress(PermissionError):  # A memory stick has no modes.
            target.chmod(mode)


def _allowed(source: os.stat_result, group: int) -> int:
    mode = stat.S_IMODE(source.st_mode)
    if source.st_gid == group:
        return mode
    # The copy's group may hold people who are others to the source.
    return mode & (~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3)
