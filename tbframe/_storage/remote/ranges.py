"""Read byte ranges of a remote file in few requests, and never trust a reply's length."""

import errno
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from tbframe._storage.files import COARSE_TICK_NS, Reader, Stamp
from tbframe._storage.remote.connection import Connection
from tbframe._storage.remote.failures import FileChanged, http_status

#: Given the file system and the length of a reply that should have been another: whether the
#: file must be opened again, because it has shrunk or its listed size is not that of its contents.
IsStale = Callable[[Any, int], bool]

BLOCK_BYTES = 4 << 20

_MAX_AHEAD_PER_FILE = 4
#: Blocks that the whole process may fetch early. One large file gets parallel requests from
#: them; many files have those already, and add no more memory than this.
_PREFETCH_BLOCKS = threading.Semaphore(8)


class _WrongLength(ConnectionError):
    pass


def _changed() -> FileChanged:
    return FileChanged(errno.ESTALE, "it changed while it was being read")


class RemoteReader(Reader):
    """Fetches exactly what is asked for, or whole blocks of what it was told to ``expect``."""

    chunk_size = BLOCK_BYTES
    seek_cost_bytes = 256 << 10

    def __init__(self, connection: Connection, path: str, stamp: Stamp, is_stale: IsStale) -> None:
        super().__init__(stamp)
        self._connection = connection
        self._path = connection.site.backend_path(path)
        self._is_stale = is_stale
        #: The latest block, and where it starts. The next starts at its end.
        self._block, self._block_start = b"", stamp.size
        self._ahead: list[Future[bytes]] = []
        self._pool: ThreadPoolExecutor | None = None
        #: The whole file, from a server that ignores Range.
        self._whole_file: bytes | None = None
        #: A file system and a file open on it. Reopening a compressed one would start it over.
        self._opened: tuple[Any, Any] | None = None

    def expect(self, offset: int) -> None:
        if not self._block_start <= offset <= self._block_start + len(self._block):
            self._drop_ahead()
            self._block, self._block_start = b"", offset
        self.chunk_size = Reader.chunk_size  # The block is the large buffer now.

    def settle(self) -> bool:
        if self.stamp.version or self.stamp.mtime_ns % 1_000_000_000:
            return True
        return 0 < self.stamp.mtime_ns < time.time_ns() - COARSE_TICK_NS

    def close(self) -> None:
        self._drop_ahead()
        self._block, self._whole_file = b"", None
        if self._pool:
            self._pool.shutdown(wait=False)
        self._close_file()

    def _fill(self, buffer: memoryview, offset: int) -> None:
        while len(buffer):
            at = offset - self._block_start
            if at == len(self._block) and offset < self.size:
                self._advance()
                at = 0
            if 0 <= at < len(self._block):
                piece = memoryview(self._block)[at : at + len(buffer)]
            else:
                piece = memoryview(self._fetch(offset, len(buffer)))
            buffer[: len(piece)] = piece
            buffer, offset = buffer[len(piece) :], offset + len(piece)

    def _advance(self) -> None:
        self._block, self._block_start = b"", self._block_start + len(self._block)
        if self._ahead:
            self._block = self._ahead[0].result()
            del self._ahead[0]
            _PREFETCH_BLOCKS.release()
        else:
            self._block = self._fetch_block(self._block_start)
        while (
            (start := self._block_start + (1 + len(self._ahead)) * BLOCK_BYTES) < self.size
            and len(self._ahead) < _MAX_AHEAD_PER_FILE
            and self._connection.is_concurrent
            and self._whole_file is None
            and _PREFETCH_BLOCKS.acquire(blocking=False)
        ):
            self._pool = self._pool or ThreadPoolExecutor(_MAX_AHEAD_PER_FILE, "tbframe-ahead")
            self._ahead.append(self._pool.submit(self._fetch_block, start))

    def _drop_ahead(self) -> None:
        while self._ahead:
            self._ahead.pop().cancel()
            _PREFETCH_BLOCKS.release()

    def _fetch_block(self, start: int) -> bytes:
        return self._fetch(start, min(BLOCK_BYTES, self.size - start))

    def _fetch(self, offset: int, length: int) -> bytes:
        def request(system: Any) -> bytes:
            reply = self._whole_file or b""
            try:
                reply = reply or self._request(system, offset, length)
                if len(reply) >= max(self.stamp.size, offset + length) and len(reply) > length:
                    is_new = reply is not self._whole_file
                    if (
                        is_new
                        and len(reply) > self.stamp.size
                        and self._is_stale(system, len(reply))
                    ):
                        raise _changed()
                    self._whole_file, reply = reply, reply[offset : offset + length]
                if len(reply) != length:
                    raise _WrongLength(f"{len(reply):,} bytes came in place of {length:,}")
            except Exception as error:
                self._close_file()
                # A range past the end of a file that shrank is cut short, or refused.
                is_past_end = isinstance(error, _WrongLength) or http_status(error) == 416
                if is_past_end and self._is_stale(system, len(reply)):
                    raise _changed() from None
                raise
            return reply

        return self._connection.call(request)

    def _request(self, system: Any, offset: int, length: int) -> bytes:
        read = self._connection.backend.read
        if system.async_impl or read is None:
            return bytes(system.cat_file(self._path, start=offset, end=offset + length))
        if self._connection.is_concurrent:
            with system.open(self._path, "rb", cache_type="none") as file:
                return bytes(read(file, offset, length))
        self._opened = self._opened or (system, system.open(self._path, "rb", cache_type="none"))
        return bytes(read(self._opened[1], offset, length))

    def _close_file(self) -> None:
        opened, self._opened = self._opened, None
        if opened:
            with self._connection.exclusive(), suppress(Exception):  # Its socket may be gone.
                opened[1].close()
