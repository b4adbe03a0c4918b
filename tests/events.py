"""Event files for tests, built with TensorBoard's messages and no code of tbframe's."""

import struct
import tempfile
import warnings

import pandas as pd
from crc32c import crc32c
from tensorboard.compat.proto.event_pb2 import Event

import tbframe

NAME = "events.out.tfevents.1700000000.host"
T0 = 1_700_000_000.0


def checksum(data):
    crc = crc32c(data)
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def header(length):
    packed = struct.pack("<Q", length)
    return packed + checksum(packed)


def record(payload):
    return header(len(payload)) + payload + checksum(payload)


def event(step=0, time=None, **fields):
    wall_time = T0 + step % 10**6 if time is None else time
    return record(Event(wall_time=wall_time, step=step, **fields).SerializeToString())


def version(time=T0):
    return event(time=time, file_version="brain.Event:2")


def start(step, time=None):
    return event(step, time, session_log={"status": "START"})


def summary(step, time=None, **value):
    return event(step, time, summary={"value": [value]})


def scalar(tag, step, value, time=None):
    return summary(step, time, tag=tag, simple_value=value)


def tensor(tag, step, time=None, *, plugin=None, shape=(), **fields):
    fields["tensor_shape"] = {"dim": [{"size": size} for size in shape]}
    metadata = {"metadata": {"plugin_data": {"plugin_name": plugin}}} if plugin else {}
    return summary(step, time, tag=tag, tensor=fields, **metadata)


def image(tag, step, data, time=None):
    return summary(
        step, time, tag=tag, image={"width": 3, "height": 2, "encoded_image_string": data}
    )


def curve(steps, tag="loss", *, plus=0.0, time=T0):
    """One record a second, whose value is its step plus ``plus``."""
    return [scalar(tag, step, step + plus, time + at) for at, step in enumerate(steps)]


def write(folder, *parts, name=NAME):
    """Write records, or lists of them, to an event file."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(joined(*parts))
    return folder / name


def append(path, *parts):
    with path.open("ab") as file:
        file.write(joined(*parts))


def joined(*parts):
    return b"".join(part if isinstance(part, bytes) else b"".join(part) for part in parts)


def flipped(data, at, bit=1):
    changed = bytearray(data)
    changed[at] ^= bit
    return bytes(changed)


def read_and_warnings(path, **options):
    with warnings.catch_warnings(record=True, action="always") as caught:
        frame = tbframe.read_tfevents(path, **options)
    return frame, [each.message for each in caught]


def read_every_way(path, **options):
    """Read cold, warm, through the test's own index and with none. All must say the same.

    Issues the warnings once, and returns the frame.
    """
    frame, said = read_and_warnings(path, cache=False, **options)
    with tempfile.TemporaryDirectory() as empty:
        for cache in (empty, empty, True):
            again, said_again = read_and_warnings(path, cache=cache, **options)
            pd.testing.assert_frame_equal(again, frame, check_exact=True)
            assert list(map(repr, said_again)) == list(map(repr, said))
    for warning in said:
        warnings.warn(warning, stacklevel=2)
    return frame
