"""Turn users' names into names of files and folders, and check where those may be written."""

import os
import re
from pathlib import Path

LONGEST_NAME_BYTES = 255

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
