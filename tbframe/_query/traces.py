"""Find the PyTorch profiler traces in log folders."""

import re
import zlib

import pandas as pd

from tbframe._lineage import Lineage
from tbframe._sources import Place, Source, is_event_name
from tbframe._storage import StoredFile
from tbframe._util.names import natural_key

_HEAD_BYTES = 1 << 16

#: What torch.profiler.tensorboard_trace_handler calls a file: worker[.time].pt.trace.json[.gz].
_HANDLER_NAME = re.compile(r"([^.].*?)(?:\.\d+)?\.pt\.trace\.json(?:\.gz)?")
_JSON_NAME = re.compile(r"([^.].*?)(?:\.trace)?\.json(?:\.gz)?", re.IGNORECASE)
_TRACE_CONTENT = re.compile(
    rb'"(?:device|compute)Properties"\s*:\s*\[|"pid"\s*:\s*"CPU functions"'
    rb'|"cat"\s*:\s*"(?:cpu_op|Operator|user_annotation|python_function|cuda_runtime)"'
)


def is_json_name(name: str) -> bool:
    return _JSON_NAME.fullmatch(name) is not None


def is_trace(file: StoredFile) -> bool:
    """Tell a trace from the other JSON in a log folder, by its name or else by its start.

    One that cannot be looked into counts if its name suggests so: its reader says what is wrong.
    """
    if file.is_folder or _HANDLER_NAME.fullmatch(file.name):
        return True
    try:
        with file.open() as reader:
            head = reader.read(0, min(reader.size, _HEAD_BYTES))
        if head.startswith(b"\x1f\x8b"):
            head = zlib.decompressobj(wbits=47).decompress(head, _HEAD_BYTES)
    except (OSError, zlib.error):
        return "trace" in file.name
    return _TRACE_CONTENT.search(head) is not None


def trace_table(source: Source, runs: Lineage) -> pd.DataFrame:
    """List each trace under the closest run above it, or else under its own folder's name."""
    # Searched together, so that folders are named exactly as their runs are.
    found = source.find(lambda name: is_json_name(name) or is_event_name(name))
    run_at = {member.place: run.name for run in runs for member in run.members}
    rows = []
    for name, files in found.items():
        for file in files:
            place = Place.of(file)
            while place.path and place not in run_at:
                place = place.parent
            run = run_at.get(place, name)
            match = _HANDLER_NAME.fullmatch(file.name) or _JSON_NAME.fullmatch(file.name)
            if match and not file.is_folder and is_trace(file):
                rows.append((run, match[1], file.location, file.stamp.size))
    rows.sort(key=lambda row: (natural_key(row[0]), natural_key(row[2])))
    frame = pd.DataFrame(rows, columns=["run", "worker", "file", "size_bytes"])
    return frame.astype(
        {
            "run": pd.CategoricalDtype(frame["run"].unique()),
            "worker": str,
            "file": str,
            "size_bytes": "int64",
        }
    )
