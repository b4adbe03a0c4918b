"""The file that ``-o`` names."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import BinaryIO

from tbframe._sources import is_event_name
from tbframe._storage import describe, draft_name
from tbframe._util.filenames import naming_a_full_disk


def local_file(output: str) -> str:
    if "://" in output:
        raise ValueError("-o takes no URL. Write a local file, then upload it.")
    if is_event_name(os.path.basename(os.path.realpath(output))):
        raise ValueError(f"{output!r} would be taken for a log. Use a name without 'tfevents'.")
    return output


@contextmanager
def whole_or_not_at_all(output: str) -> Iterator[BinaryIO]:
    """Open a file to write. A pipe or a device, which cannot be replaced, is written in place."""
    target = os.path.expanduser(output)
    if os.path.isdir(target):
        raise IsADirectoryError(f"{output!r} is a folder. Name a file.")
    is_special = os.path.exists(target) and not os.path.isfile(target)
    with naming_a_full_disk(output), open(target, "wb") if is_special else _drafted(output) as file:
        yield file


@contextmanager
def _drafted(output: str) -> Iterator[BinaryIO]:
    """Write beside the target, and take its place only once all is on the disk."""
    target = os.path.realpath(os.path.expanduser(output))
    draft = os.path.join(os.path.dirname(target), draft_name())
    # Until it has the mode of the file that it replaces, nobody else may open it.
    opener = partial(os.open, mode=0o600 if os.path.exists(target) else 0o666)
    try:
        try:
            file = open(draft, "xb", opener=opener)  # noqa: SIM115 - closed below
        except OSError as error:
            cause = f"{describe(error)}. Name a file in a folder that you can write to."
            raise OSError(f"{output!r} cannot be written: {cause}") from None
        with file:
            with suppress(OSError):
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    finally:
        with suppress(OSError):
            os.unlink(draft)
