"""An archive on a disk, read without holding it open: Windows could not replace or delete it."""

import errno
import io
import os
from typing import Any

from tbframe._storage.files import Stamp, StoredFile
from tbframe._storage.local import LOCAL


class LocalArchive(io.RawIOBase):
    """Opens the file for each read, and fails if it is no longer the one first opened."""

    def __init__(self, path: str) -> None:
        self.name = path
        self._file = StoredFile(LOCAL, path)
        self._position = 0
        with self._file.open() as reader:
            self.stamp: Stamp = reader.stamp

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + (0, self._position, self.stamp.size)[whence]
        if position < 0:
            raise OSError(errno.EINVAL, "a position before the start of the file")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        wanted = memoryview(buffer)[: max(0, self.stamp.size - self._position)]
        with self._file.open() as reader:
            if reader.stamp != self.stamp:
                raise OSError(errno.ESTALE, "the archive changed while it was being read")
            reader.read_into(wanted, self._position)
        self._position += len(wanted)
        return len(wanted)
