"""Turn users' names into names of files and folders, and check where those may be written."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

LONGEST_NAME_BYTES = 255
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

#: What Windows cannot have in a name, devices such as NUL included.
UNSAFE_ANYWHERE = re.compile(
    r'[\x00-\x1f\\/<>:"|?*\ud800-\udfff]|[. ]$|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$)).',
    re.IGNORECASE,
)
#: What this system cannot.
UNSAFE_HERE = UNSAFE_ANYWHERE if os.name == "nt" else re.compile(r"[\x00/]")


def escaped(name: str, unsafe: re.Pattern[str]) -> str:
    """Percent-encode what is not a plain name. The empty part of ``/a`` or ``a//b`` is a slash."""
    if name in ("", ".", ".."):
        return "%2E" * len(name) or "%2F"
    return unsafe.sub(lambda match: f"%{ord(match[0]):02X}", name)


def local_folder(argument: str, folder: str | os.PathLike[str]) -> Path:
    """Check an argument that names a folder to write to."""
    if "://" in os.fspath(folder):
        raise ValueError(f"{argument} takes no URL. Write to a local folder, then upload it.")
    return Path(folder).expanduser()


@contextmanager
def naming_a_full_disk(target: str | os.PathLike[str]) -> Iterator[None]:
    """A write that finds no room names no file. The block must clear up after itself."""
    try:
        yield
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        remedy = "Nothing is left of it. Make room, or write less."
        cause = os.strerror(error.errno)
        message = f"{os.fspath(target)!r} could not be finished: {cause}. {remedy}"
        raise OSError(error.errno, message) from None
