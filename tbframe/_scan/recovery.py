"""What is wrong where framing fails, and where whole records resume."""

from collections.abc import Iterator
from typing import NamedTuple

from crc32c import crc32c

from tbframe._scan.checksums import (
    FRAMING,
    HEADER,
    MAX_RECORD_BYTES,
    crc_of_suffix,
    declared_length,
    mask,
    stored_checksum,
)
from tbframe._scan.engine import kernel_or_twin
from tbframe._scan.window import Window

_BLOCK = 4096


class Damage(NamedTuple):
    """A range of a file that gives no rows."""

    offset: int
    length: int
    status: str
    cause: str

    @property
    def is_fault(self) -> bool:
        """A half-written last record is not: every live run has one now and then."""
        return self.status != "incomplete"


class Inspector:
    """Judges the bytes at a record boundary, in time linear in the file over all calls."""

    def __init__(self, window: Window) -> None:
        self._window = window
        self._find_header = kernel_or_twin().find_header
        self._wasted_bytes = 0
        #: CRCs of the file's first 0, 1, 2... blocks, filled in only once false headers abound.
        self._prefix_crcs = [0]
        #: The declared end of the last record shown to be torn.
        self._torn_until = 0

    def diagnose(self, offset: int) -> Damage | None:
        """Describe the damage that starts at ``offset``, or return None if a whole record does."""
        size = self._window.size
        header = bytes(self._window.view(offset, HEADER)[:HEADER])
        length = declared_length(header)
        half_written = Damage(offset, size - offset, "incomplete", "a half-written last record")
        if len(header) < HEADER and not any(header[4:8]):
            return half_written
        if length is None:
            what = "bytes that are not a record" if any(header) else "zeros in place of records"
            return self._lost_framing(offset, what)
        if length > MAX_RECORD_BYTES:
            what = f"a header that declares {length:,} bytes, over the limit of 2 GiB"
            return self._lost_framing(offset, what)
        end = offset + FRAMING + length
        if end > size:
            if not any(self.is_whole(*found) for found in self._headers(offset + 1, size)):
                return half_written
            return self._lost_framing(offset, "a torn record with whole ones after it")
        if self.is_whole(offset, end):
            return None
        if self._starts_record(end) and not self._is_torn(offset, end):
            return Damage(offset, end - offset, "bad_checksum", "a record that fails its checksum")
        return self._lost_framing(offset, "a torn or overwritten record")

    def _lost_framing(self, offset: int, cause: str) -> Damage:
        """The range up to the next whole record, else up to a half-written last one."""
        resume = size = self._window.size
        for start, end in self._headers(offset + 1, size):
            if end > size:
                resume = min(resume, start)
            elif self.is_whole(start, end):
                resume = start
                break
        return Damage(offset, resume - offset, "bad_framing", cause)

    def _starts_record(self, offset: int) -> bool:
        header = self._window.peek(offset, HEADER)
        return len(header) < HEADER or declared_length(header) is not None

    def _is_torn(self, offset: int, end: int) -> bool:
        """Whether a bad record's declared end meets a later record's end by coincidence.

        Records that are merely part of its payload stop short of its checksum.
        """
        # Searching to the end again inside a torn record would be quadratic.
        nested = offset < self._torn_until
        for inner_start, inner_end in self._headers(offset + 1, end):
            fits = inner_end <= end if nested else inner_end == end
            if fits and self.is_whole(inner_start, inner_end):
                self._torn_until = max(self._torn_until, end)
                return True
        return False

    def _headers(self, offset: int, stop: int) -> Iterator[tuple[int, int]]:
        """Yield the start and declared end of each valid header in a range."""
        while stop - offset >= HEADER:
            view = self._window.view(offset, HEADER)[: stop - offset]
            at = self._find_header(view)
            if at < 0:
                offset += len(view) - HEADER + 1
                continue
            length = int.from_bytes(view[at : at + 8], "little")
            if length <= MAX_RECORD_BYTES:
                yield offset + at, offset + at + FRAMING + length
            offset += at + 1

    def is_whole(self, start: int, end: int) -> bool:
        if end > self._window.size:
            return False
        first, last = start + HEADER, end - 4
        if self._wasted_bytes > self._window.size and last - first > 2 * _BLOCK:
            crc = crc_of_suffix(self._prefix_crc(first), self._prefix_crc(last), last - first)
        else:
            crc = 0
            for piece in self._window.stream(first, last):
                crc = crc32c(piece, crc)
        whole = mask(crc) == stored_checksum(self._window.peek(last, 4))
        self._wasted_bytes += 0 if whole else end - start
        return whole

    def _prefix_crc(self, end: int) -> int:
        blocks, rest = divmod(end, _BLOCK)
        crcs = self._prefix_crcs
        while len(crcs) <= blocks:
            crc = crcs[-1]
            for piece in self._window.stream((len(crcs) - 1) * _BLOCK, len(crcs) * _BLOCK):
                crc = crc32c(piece, crc)
            crcs.append(crc)
        return crc32c(self._window.peek(end - rest, rest), crcs[blocks])
