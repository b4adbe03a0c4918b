"""The file that ``-o`` names."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from tbframe._sources import is_event_name
from tbframe._storage.files import describe


def local_file(output: str) -> str:
    if "://" in output:
        raise ValueError("-o takes no URL. Write a local file, then upload it.")
    if is_event_name(os.path.basename(os.path.realpath(output))):
        raise ValueError(f"{output!r} would be taken for a log. Use a name without 'tfevents'.")
    return output


@contextmanager
def whole_or_not_at_all(output: str) -> Iterator[BinaryIO]:
    """Write beside the target, and take its place only once all is on the disk."""
    target = os.path.realpath(os.path.expanduser(output))
    draft = os.path.join(os.path.dirname(target), f".tbframe-{os.urandom(6).hex()}.tmp")
    if os.path.isdir(target):
        raise IsADirectoryError(f"{output!r} is a folder. Name a file.")
    try:
        try:
            file = open(draft, "xb")  # noqa: SIM115 - closed below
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
