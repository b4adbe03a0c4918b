"""Read whole profile files, plain or gzip, and blame the file for what goes wrong."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from tbframe._scan import is_gzip, known_foreign
from tbframe._storage import BrokenStream, Reader, StoredFile, describe, inflate
from tbframe._util.messages import printable
from tbframe.errors import ProfileError


class Malformed(Exception):
    """The message completes a sentence that starts with the file's name."""


@contextmanager
def blaming(file: StoredFile) -> Iterator[None]:
    """Put a file's name on any error in reading or parsing it."""
    name = printable(file.location)
    try:
        yield
    except Malformed as error:
        raise ProfileError(f"{name} {error}.") from None
    except BrokenStream as error:
        raise ProfileError(f"{name} is truncated or damaged: {error}. Copy it again.") from None
    except OSError as error:
        raise OSError(
            error.errno or errno.EIO, f"{name} cannot be read: {describe(error)}."
        ) from error


def contents(reader: Reader) -> bytes:
    head = reader.read(0, min(reader.size, 512))
    if is_gzip(head):
        return b"".join(inflate(reader))
    if what := known_foreign(head):
        raise Malformed(f"is {what}")
    return reader.read(0, reader.size)
