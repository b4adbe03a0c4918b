"""Decode the Chrome trace JSON that PyTorch writes, keeping only the fields that are used."""

import codecs
import json
import re
from decimal import Decimal
from typing import Any, Generic, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from tbframe.profiles._files import Malformed

Time = TypeVar("Time", float, Decimal)

#: From here on a float64 of microseconds no longer tells nanoseconds apart.
_EXACT_BELOW_US = 2.0**43
_LARGEST_US = 2.0**62 / 1000
_FRACTIONAL_TIME = re.compile(rb'"ts": ?\d++\.')

_BARE_WORD = re.compile(r'(?<!\\)(":\s*)(?:N/A|-?nan|-?inf|NaN|-?Infinity)(?=\s*[,}])')
_BACKSLASH = re.compile(r'(\\["\\/bfnrt]|\\u(?![dD][89a-fA-F])[0-9a-fA-F]{4})|\\')
_TRAILING_COMMA = re.compile(r",(?=\s*\n\s*[\]}])")

_CUT_SHORT = (
    "is truncated: it ends in the middle of the trace. Wait until the profiler has written it, "
    "or copy or record it again"
)


class Arguments(msgspec.Struct, gc=False, frozen=True):
    # Writers disagree on the types, and one odd value must not cost the whole trace.
    external_id: Any = msgspec.field(default=None, name="External id")
    old_external_id: Any = msgspec.field(default=None, name="external id")
    correlation: Any = None
    size: Any = msgspec.field(default=None, name="Bytes")
    address: Any = msgspec.field(default=None, name="Addr")
    device_type: Any = msgspec.field(default=None, name="Device Type")
    device_id: Any = msgspec.field(default=None, name="Device Id")
    total_allocated: Any = msgspec.field(default=None, name="Total Allocated")
    total_reserved: Any = msgspec.field(default=None, name="Total Reserved")


NO_ARGUMENTS = Arguments()


class Event(msgspec.Struct, Generic[Time], gc=False):
    ph: str = ""
    cat: str | None = None
    name: str | None = None
    pid: int | str | None = None
    tid: int | str | None = None
    ts: Time | None = None
    dur: float | None = None
    args: Arguments | None = None


class _Device(msgspec.Struct):
    name: str = "unnamed"


class Document(msgspec.Struct, Generic[Time]):
    events: list[Event[Time]] = msgspec.field(name="traceEvents")
    base_time_ns: int = msgspec.field(default=0, name="baseTimeNanoseconds")
    devices: list[_Device] | None = msgspec.field(default=None, name="deviceProperties")
    old_devices: list[_Device] | None = msgspec.field(default=None, name="computeProperties")

    @property
    def hardware(self) -> str | None:
        """The accelerators' models; None if the trace does not say."""
        devices = self.old_devices if self.devices is None else self.devices
        if devices is None:
            return None
        return ", ".join(sorted({device.name for device in devices})) or "no accelerator"


def decode(data: bytes) -> tuple[Document[Any], NDArray[np.int64]]:
    """Return the trace, less the events that have no time, and each event's time in ns."""
    data = data.removeprefix(codecs.BOM_UTF8)
    if not re.match(rb"\s*[\[{]", data):
        what = "is not JSON" if data.strip() else "is empty"
        raise Malformed(f"{what}. Pass a trace exported by torch.profiler")

    document = _parse(data, float)
    micros = np.array([event.ts for event in document.events], dtype=np.float64)
    if not (np.abs(micros) < _LARGEST_US).all():
        raise Malformed("has times that are not microseconds. Record the trace again")
    if (micros >= _EXACT_BELOW_US).any() and _FRACTIONAL_TIME.search(data):
        exact = [int(event.ts * 1000) for event in _parse(data, Decimal).events]
        return document, np.array(exact, dtype=np.int64)
    whole = np.floor(micros)
    return document, whole.astype(np.int64) * 1000 + nanoseconds(micros - whole)


def nanoseconds(micros: NDArray[np.float64]) -> NDArray[np.int64]:
    """Convert durations. One that is missing or negative was never measured, and becomes 0."""
    micros = np.clip(np.nan_to_num(micros), 0, _LARGEST_US)
    return np.rint(micros * 1000).astype(np.int64)


def _parse(data: bytes, time: Any) -> Any:
    schema: Any = Document[time] | list[Event[time]]
    try:
        try:
            parsed = msgspec.json.decode(data, type=schema, strict=False)
        except msgspec.ValidationError:
            raise
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            if "truncated" in str(error):
                raise Malformed(_CUT_SHORT) from None
            parsed = msgspec.convert(_parse_leniently(data, time), schema, strict=False)
    except (msgspec.ValidationError, RecursionError) as error:
        raise Malformed(
            f"is JSON, but not a trace ({error}). Pass a trace exported by torch.profiler"
        ) from None
    document = Document(parsed) if isinstance(parsed, list) else parsed
    document.events = [event for event in document.events if event.ts is not None]
    return document


def _parse_leniently(data: bytes, time: Any) -> Any:
    """Accept what Kineto has been known to write: it does not escape or check its values."""
    text = data.decode(errors="replace")
    text = _BARE_WORD.sub(r"\1null", text)
    text = _BACKSLASH.sub(lambda match: match[1] or r"\\", text)
    text = _TRAILING_COMMA.sub("", text)
    try:
        return json.loads(text, strict=False, parse_float=time)
    except json.JSONDecodeError as error:
        if error.msg.startswith("Unterminated") or not text[error.pos :].strip("\0 \t\r\n"):
            raise Malformed(_CUT_SHORT) from None
        raise Malformed(
            f"is not valid JSON at line {error.lineno:,}, column {error.colno:,} ({error.msg}). "
            "Copy or record the trace again"
        ) from None
