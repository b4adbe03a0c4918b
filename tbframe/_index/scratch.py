"""Blobs kept for one snapshot alone, when the index is off, full or failing."""

import os
import tempfile
import threading
import weakref
from typing import IO

_MEMORY_BYTES = 32 << 20


class Scratch:
    """Holds blobs in memory up to a budget, then in a nameless temporary file."""

    def __init__(self) -> None:
        self._blobs: dict[str, bytes | tuple[IO[bytes], int]] = {}
        self._bytes_held = 0
        self._files: dict[int, IO[bytes]] = {}
        self._lock = threading.Lock()

    def put(self, key: str, blob: bytes) -> None:
        with self._lock:
            if key in self._blobs:
                return
            if self._bytes_held + len(blob) > _MEMORY_BYTES:
                try:
                    self._blobs[key] = self._spill(blob)
                    return
                except OSError:  # No room on disk either: memory is what is left.
                    pass
            self._blobs[key] = blob
            self._bytes_held += len(blob)

    def read(self, key: str, start: int, length: int) -> bytes | None:
        blob = self._blobs.get(key)
        if not isinstance(blob, tuple):
            return blob and blob[start : start + length]
        file, offset = blob
        if hasattr(os, "pread"):  # A forked process shares the file's position.
            return os.pread(file.fileno(), length, offset + start)
        with self._lock:
            file.seek(offset + start)
            return file.read(length)

    def keep_only(self, keys: set[str]) -> None:
        with self._lock:
            self._blobs = {key: blob for key, blob in self._blobs.items() if key in keys}
            self._bytes_held = sum(len(b) for b in self._blobs.values() if isinstance(b, bytes))

    def __len__(self) -> int:
        return len(self._blobs)

    def _spill(self, blob: bytes) -> tuple[IO[bytes], int]:
        if (file := self._files.get(os.getpid())) is None:
            file = self._files[os.getpid()] = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            weakref.finalize(self, file.close)
        offset = file.seek(0, os.SEEK_END)
        if file.write(blob) != len(blob):
            raise OSError("short write")
        return file, offset
