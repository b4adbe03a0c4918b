"""Small traces with known answers, and where the recorded ones lie."""

import json
from pathlib import Path

DATA = Path(__file__).parent.parent / "data" / "profiles"


def recorded(name):
    return DATA / f"{name}.pt.trace.json.gz"


def span(name, ts, dur, cat="cpu_op", tid=1, pid=1, **args):
    if "id" in args:
        args["External id"] = args.pop("id")
    return {
        "ph": "X",
        "cat": cat,
        "name": name,
        "pid": pid,
        "tid": tid,
        "ts": ts,
        "dur": dur,
        "args": args,
    }


def kernel(name, ts, dur, **args):
    return span(name, ts, dur, cat="kernel", pid=0, tid="stream 7", **args)


def record(ts, size, address=None, tid=1, device=(0, -1)):
    args = {"Bytes": size, "Device Type": device[0], "Device Id": device[1]}
    args |= {} if address is None else {"Addr": address}
    return {"ph": "i", "name": "[memory]", "pid": 1, "tid": tid, "ts": ts, "args": args}


def write(path, events, **top):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({**top, "traceEvents": events}, indent=1))
    return path
