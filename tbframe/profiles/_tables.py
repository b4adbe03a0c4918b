"""Turn the events of one trace into its tables of spans and memory records."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tbframe.profiles import _chrome, _tree
from tbframe.profiles._chrome import NO_ARGUMENTS, Event
from tbframe.profiles._files import Malformed
from tbframe.profiles._tree import ROOT, Integers

Key = TypeVar("Key", bound=Hashable)

#: Names these tables in the cache. Any change to what they hold needs a new one.
FORMAT = "trace-1"

KINDS = ("operator", "annotation", "runtime", "kernel", "memcpy", "memset", "python", "other")
OPERATOR, ANNOTATION, RUNTIME, KERNEL, MEMCPY, MEMSET, PYTHON, OTHER = range(len(KINDS))
DEVICE_KINDS = KINDS[KERNEL : MEMSET + 1]

_KIND_OF_CATEGORY = {
    "operator": OPERATOR,
    "cpu_op": OPERATOR,
    "cpu functions": OPERATOR,
    "user_annotation": ANNOTATION,
    "python": ANNOTATION,
    "kernel": KERNEL,
    "cuda functions": KERNEL,
    "memcpy": MEMCPY,
    "gpu_memcpy": MEMCPY,
    "memset": MEMSET,
    "gpu_memset": MEMSET,
    "python_function": PYTHON,
}

#: Older traces file these annotations under operators.
_ANNOTATION_NAME = re.compile(
    r"ProfilerStep#|Optimizer\.|enumerate\(Data(Loader|Pipe)\)#|\[pl\]\["
    r"|(Distributed)?DataParallel\.forward$"
)

#: The codes of c10::DeviceType.
_DEVICE_TYPES = {
    0: "cpu",
    1: "cuda",
    6: "hip",
    9: "xla",
    10: "vulkan",
    12: "xpu",
    13: "mps",
    15: "hpu",
    19: "mtia",
    20: "privateuseone",
}


@dataclass(frozen=True, slots=True)
class _Spans:
    """Spans in order of start, the longer first. Times are in ns."""

    name: pa.DictionaryArray
    kind: Integers
    start: Integers
    end: Integers
    #: Positions in the trace's list of (process, thread).
    thread: Integers
    #: Both ids are 0 where there is none.
    external_id: Integers
    correlation: Integers


def tabulate(data: bytes) -> dict[str, pa.Table]:
    """Return the tables ``ops``, ``memory`` and ``files`` (one row) for a trace's JSON."""
    document, times = _chrome.decode(data)
    events = document.events
    span_rows = [row for row, event in enumerate(events) if event.ph == "X"]
    record_rows = [
        row for row, event in enumerate(events) if event.name == "[memory]" and event.ph != "X"
    ]
    record_rows.sort(key=times.__getitem__)
    rows = span_rows + record_rows
    origin = int(times[rows].min()) if rows else 0
    times -= origin

    thread, threads = _threads([events[row] for row in rows])
    record_thread = thread[len(span_rows) :]
    spans = _spans([events[row] for row in span_rows], times[span_rows], thread[: len(span_rows)])
    if (spans.kind == OTHER).all() and not record_rows and document.devices is None:
        raise Malformed(
            "holds no PyTorch operators, kernels or memory records. "
            "Pass a trace exported by torch.profiler"
        )

    process = _number([process for process, _ in threads])[0]
    parent, record_span = _link(spans, process, times[record_rows], record_thread)
    record_op = _tree.nearest(record_span, parent, spans.kind == OPERATOR)
    memory = {
        "time_us": times[record_rows] / 1000,
        **_thread_columns(record_thread, threads),
        **_memory_columns([events[row] for row in record_rows], record_op, spans, parent),
    }
    files = {
        "start": pa.array([origin // 1000 + document.base_time_ns // 1000], "timestamp[us]").cast(
            pa.timestamp("us", "UTC")
        ),
        "hardware": pa.array([document.hardware], pa.string()),
    }
    ops = _ops_table(spans, parent, threads)
    return {"ops": ops, "memory": pa.table(memory), "files": pa.table(files)}


def _number(keys: Sequence[Key]) -> tuple[Integers, list[Key]]:
    """Return each key's position among the distinct keys, and those keys."""
    position = {key: index for index, key in enumerate(dict.fromkeys(keys))}
    return np.fromiter(map(position.__getitem__, keys), np.int64, len(keys)), list(position)


def _labels(codes: Integers, names: Sequence[str]) -> pa.DictionaryArray:
    merged, distinct = _number(names)
    indices = merged[codes].astype(np.int32)
    return pa.DictionaryArray.from_arrays(indices, pa.array(distinct, pa.string()))


def _threads(events: list[Event[Any]]) -> tuple[Integers, list[tuple[str, str]]]:
    # One trace can write the same thread as a number and as text.
    codes, as_written = _number([(event.pid, event.tid) for event in events])
    merged, threads = _number([(str(process), str(thread)) for process, thread in as_written])
    return merged[codes], threads


def _thread_columns(codes: Integers, threads: list[tuple[str, str]]) -> dict[str, pa.Array]:
    return {
        "process": _labels(codes, [process for process, _ in threads]),
        "thread": _labels(codes, [thread for _, thread in threads]),
    }


def _integers(values: list[Any]) -> pa.Array:
    try:
        return pa.array(values, pa.int64())
    except (pa.ArrowException, OverflowError):
        return pa.array([_integer(value) for value in values], pa.int64())


def _integer(value: Any) -> int | None:
    try:
        number = int(value, 0) if isinstance(value, str) else int(value)
    except (TypeError, ValueError, OverflowError):
        return None
    # Addresses and ids are unsigned: keep their 64 bits.
    return (number + 2**63) % 2**64 - 2**63


def _or_zero(values: list[Any]) -> Integers:
    return np.asarray(_integers(values).fill_null(0))


def _kind(category: int | str | None) -> int:
    lower = str(category).lower()
    return _KIND_OF_CATEGORY.get(lower, RUNTIME if lower.endswith(("runtime", "driver")) else OTHER)


def _spans(events: list[Event[Any]], start: Integers, thread: Integers) -> _Spans:
    name, names = _number([event.name or "" for event in events])
    # The profiler that came before Kineto has no categories, but names its processes.
    category, categories = _number([event.cat or event.pid for event in events])
    kind = np.array([_kind(each) for each in categories], dtype=np.int64)[category]
    annotates = np.array([bool(_ANNOTATION_NAME.match(each)) for each in names], dtype=bool)
    kind[(kind == OPERATOR) & annotates[name]] = ANNOTATION

    end = start + _chrome.nanoseconds(np.array([event.dur for event in events], dtype=np.float64))
    arguments = [event.args or NO_ARGUMENTS for event in events]
    external_id = _or_zero([each.external_id or each.old_external_id for each in arguments])
    correlation = _or_zero([each.correlation for each in arguments])
    order = np.lexsort((external_id, -end, start))
    columns = (kind, start, end, thread, external_id, correlation)
    return _Spans(_labels(name[order], names), *(column[order] for column in columns))


def _link(
    spans: _Spans, process: Integers, record_time: Integers, record_thread: Integers
) -> tuple[Integers, Integers]:
    """Return the parent of each span, and the span around each memory record."""
    # Operators with annotations, runtime calls, and Python functions each nest among themselves:
    # an annotation starts inside one Python function and ends inside another.
    is_op = spans.kind <= ANNOTATION
    is_call = spans.kind == RUNTIME
    is_python = spans.kind == PYTHON
    nested, calls = np.flatnonzero(is_op | is_call | is_python), np.flatnonzero(is_call)
    lanes = spans.thread * 3 + is_call + 2 * is_python

    # Instants in the operators' lanes find what lies around the runtime calls and the records.
    instants = np.concatenate([spans.start[calls], record_time])
    found = _tree.nest(
        lane=np.concatenate([lanes[nested], spans.thread[calls] * 3, record_thread * 3]),
        start=np.concatenate([spans.start[nested], instants]),
        end=np.concatenate([spans.end[nested], instants]),
    )
    found = np.append(nested, ROOT)[found]
    inside, around_call, around_record = np.split(found, [len(nested), len(nested) + len(calls)])
    parent = np.full(len(is_op), ROOT)
    parent[nested] = inside

    # An id settles what rounded times cannot. Some versions repeat the correlation in its place.
    named = _find(calls, is_op, spans.external_id, process[spans.thread])
    trusted = (
        (named != ROOT)
        & (spans.external_id[calls] != spans.correlation[calls])
        & (spans.start[named] <= spans.end[calls])
        & (spans.start[calls] <= spans.end[named])
    )
    outermost = parent[calls] == ROOT
    parent[calls[outermost]] = np.where(trusted, named, around_call)[outermost]

    work = np.flatnonzero(_on_device(spans.kind))
    anywhere = np.zeros_like(parent)
    launch = _find(work, is_call, spans.correlation, anywhere)
    own_id = spans.external_id[work] != spans.correlation[work]
    op = np.where(own_id, _find(work, is_op, spans.external_id, anywhere), ROOT)
    parent[work] = np.where(launch != ROOT, launch, op)
    return parent, around_record


def _find(seekers: Integers, among: NDArray[np.bool_], ids: Integers, scope: Integers) -> Integers:
    """For each seeker, find the last of the other spans that has its id and scope."""
    if not len(seekers):
        return seekers
    rows = np.flatnonzero(among & (ids != 0))
    keys = zip(scope[rows].tolist(), ids[rows].tolist(), strict=True)
    row_of = dict(zip(keys, rows.tolist(), strict=True))
    sought = zip(scope[seekers].tolist(), ids[seekers].tolist(), strict=True)
    return np.array([row_of.get(key, ROOT) for key in sought], dtype=np.int64)


def _on_device(kind: Integers) -> NDArray[np.bool_]:
    return (kind >= KERNEL) & (kind <= MEMSET)


def _rows(positions: Integers) -> pa.Array:
    return pa.array(positions, pa.int64(), mask=positions == ROOT)


def _ops_table(spans: _Spans, parent: Integers, threads: list[tuple[str, str]]) -> pa.Table:
    depth = _tree.depths(parent)
    duration = spans.end - spans.start
    on_device = _on_device(spans.kind)
    on_host = ~on_device & (spans.kind != OTHER)
    self_host = _tree.uncovered(spans.start, spans.end, np.where(on_host, parent, ROOT))

    self_device = duration * on_device
    device = _tree.sum_upward(self_device, parent, depth)
    launcher = _tree.nearest(parent[on_device], parent, spans.kind <= ANNOTATION)
    np.add.at(self_device, launcher[launcher != ROOT], duration[on_device][launcher != ROOT])
    return pa.table(
        {
            "name": spans.name,
            "kind": _labels(spans.kind, KINDS),
            **_thread_columns(spans.thread, threads),
            "parent": _rows(parent),
            "depth": depth,
            "start_us": spans.start / 1000,
            "duration_us": duration / 1000,
            "self_host_us": self_host * on_host / 1000,
            "total_host_us": duration * on_host / 1000,
            "self_device_us": self_device / 1000,
            "total_device_us": device / 1000,
        }
    )


def _device_name(code: int, index: int | None) -> str:
    name = _DEVICE_TYPES.get(code, f"device{code}")
    return name if name == "cpu" or index is None or index < 0 else f"{name}:{index}"


def _memory_columns(
    events: list[Event[Any]], op: Integers, spans: _Spans, parent: Integers
) -> dict[str, Any]:
    arguments = [event.args or NO_ARGUMENTS for event in events]
    types = _or_zero([each.device_type for each in arguments]).tolist()
    indices = _integers([each.device_id for each in arguments]).to_pylist()
    device, devices = _number(list(zip(types, indices, strict=True)))
    size = _or_zero([each.size for each in arguments])
    address = _integers([each.address for each in arguments])

    # A free undoes the record just before it at the same address, if that is an allocation.
    place = np.asarray(address.fill_null(0))
    order = np.lexsort((place, device))
    before, after = order[:-1], order[1:]
    same_block = (place[before] == place[after]) & (device[before] == device[after])
    undoes = same_block & (place[after] != 0) & (size[before] > 0) & (size[after] < 0)
    allocator = np.where(size > 0, op, ROOT)
    allocator[after[undoes]] = op[before[undoes]]

    return {
        "device": _labels(device, [_device_name(*each) for each in devices]),
        "bytes": size,
        "address": pc.cast(address, pa.uint64(), safe=False),
        "total_allocated": _integers([each.total_allocated for each in arguments]),
        "total_reserved": _integers([each.total_reserved for each in arguments]),
        "in_op": op != ROOT,
        "op": spans.name.take(_rows(op)),
        "parent_op": spans.name.take(_rows(np.append(parent, ROOT)[op])),
        "allocated_by": spans.name.take(_rows(allocator)),
        "op_row": _rows(op),
    }
