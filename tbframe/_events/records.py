"""Fetch single records by their offsets, checking that they are the ones that were indexed."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import Any, NamedTuple

from tbframe._events.schema import Undecodable, event_class, parse
from tbframe._scan import Damage, payload_of, stored_checksum
from tbframe._storage import StoredFile, describe, unpack
from tbframe._util.messages import printable
from tbframe.errors import LogChangedError


class Address(NamedTuple):
    offset: int
    size: int
    #: The payload's stored checksum, if the index kept it.
    crc: int | None


class RecordFetcher:
    """Reads events from one file."""

    def __init__(self, file: StoredFile, packed: bool) -> None:
        self._file = file
        self._packed = packed
        self.bytes_read = 0

    def fetch(self, addresses: Iterable[Address]) -> Iterator[tuple[Address, Any]]:
        """Yield each distinct address in file order, with its event or else its ``Damage``."""
        wanted = sorted(set(addresses))
        done = 0
        try:
            with ExitStack() as stack:
                reader = source = stack.enter_context(self._file.open())
                stack.callback(lambda: self._count(source.bytes_read))
                if self._packed:
                    reader = stack.enter_context(unpack(source)[0])
                for group in _neighbours(wanted, reader.seek_cost_bytes, reader.chunk_size):
                    start = group[0].offset
                    end = min(group[-1].offset + group[-1].size, reader.size)
                    data = memoryview(reader.read(start, max(0, end - start)))
                    for address in group:
                        yield (
                            address,
                            _decode(data[address.offset - start :][: address.size], address),
                        )
                        done += 1
        except OSError as error:
            for address in wanted[done:]:
                yield address, Damage(address.offset, address.size, "unreadable", describe(error))

    def _count(self, bytes_read: int) -> None:
        self.bytes_read += bytes_read


def fetch_intact(
    file: StoredFile, packed: bool, addresses: Iterable[Address]
) -> Iterator[tuple[Address, Any]]:
    """Like ``RecordFetcher.fetch``, for callers that cannot do without any of the records."""
    for address, event in RecordFetcher(file, packed).fetch(addresses):
        if isinstance(event, Damage):
            raise log_changed(file, event.offset, event.cause)
        yield address, event


def log_changed(file: StoredFile, offset: int, cause: str) -> LogChangedError:
    return LogChangedError(
        f"{printable(file.location)} has changed since it was indexed, or is damaged: the record "
        f"at byte {offset:,} cannot be loaded ({cause}). Read the logs again, or call "
        f"Logs.verify() if this persists."
    )


def _neighbours(addresses: list[Address], gap: int, most: int) -> Iterator[list[Address]]:
    group: list[Address] = []
    for address in addresses:
        if group and (
            address.offset > group[-1].offset + group[-1].size + gap
            or address.offset + address.size > group[0].offset + most
        ):
            yield group
            group = []
        group.append(address)
    if group:
        yield group


def _decode(record: memoryview, address: Address) -> Any:
    payload = payload_of(record)
    if payload is None or address.crc not in (None, stored_checksum(record)):
        cause = "a record that has changed since it was indexed, or fails its checksum"
        return Damage(address.offset, address.size, "bad_checksum", cause)
    try:
        return parse(event_class(), payload)
    except Undecodable as error:
        return Damage(address.offset, address.size, "undecodable", str(error))
