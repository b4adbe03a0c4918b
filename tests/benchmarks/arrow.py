"""DuckDB and polars query the ``long`` workload through ``to_arrow``, under a cap on memory."""

import math
import tempfile
from pathlib import Path

import tbframe
from tests.benchmarks import workloads
from tests.benchmarks.measure import duration, megabytes, numbers_from, print_table

#: What a query may take beyond the imports. The frame alone is 260 MB.
CAP_BYTES = 200_000_000

_QUERY = """
import os, resource, sys, time
os.environ |= {{"ARROW_DEFAULT_MEMORY_POOL": "system", "POLARS_MAX_THREADS": "2"}}
import pandas, tbframe
{setup}

def memory(field):
    with open("/proc/self/status") as status:
        return 1024 * int(next(line for line in status if field in line).split()[1])

logs = tbframe.Logs(sys.argv[1], cache=sys.argv[2])
query(logs, steps=0)  # Starts the engine's threads, whose stacks count against the cap.
before = memory("VmRSS")
resource.setrlimit(resource.RLIMIT_DATA, (memory("VmData") + int(sys.argv[3]), -1))
start = time.perf_counter()
try:
    means = query(logs)
except MemoryError:
    means = []
print(time.perf_counter() - start, memory("VmHWM") - before, *means)
"""
ENGINES = {
    "pandas, through `read`": """
def query(logs, **selection):
    return logs.read(**selection).groupby("tag", observed=True)["value"].mean().tolist()
""",
    "DuckDB": """
import duckdb
def query(logs, **selection):
    rows = logs.to_arrow(**selection)
    found = duckdb.sql("select avg(value) from rows group by tag order by tag::varchar")
    return [mean for mean, in found.fetchall()]
""",
    "polars": """
import polars as pl
from polars.io.plugins import register_io_source
def query(logs, **selection):
    def source(columns, *_):
        for batch in logs.to_arrow(**selection):
            yield pl.from_arrow(batch).select(columns or pl.all())
    schema = pl.from_arrow(logs.to_arrow(**selection).schema.empty_table()).schema
    means = register_io_source(source, schema=schema).group_by("tag").agg(pl.mean("value"))
    return means.collect(engine="streaming").sort(pl.col("tag").cast(str))["value"].to_list()
""",
}


def run(work: Path) -> None:
    root, rows = workloads.ensure("long", work), []
    with tempfile.TemporaryDirectory(dir=work) as cache:
        frame = tbframe.read_tfevents(root, cache=cache)
        expected = frame.groupby(frame["tag"].astype(str))["value"].mean().tolist()
        for name, setup in ENGINES.items():
            seconds, peak, *means = numbers_from(_QUERY.format(setup=setup), root, cache, CAP_BYTES)
            if not means:
                rows.append([name, "", "", "out of memory"])
                continue
            assert all(map(math.isclose, means, expected)), (means, expected)
            rows.append([name, duration(seconds), megabytes(peak), "as pandas with no cap"])
    print(f"The mean of each tag over {len(frame):,} points, within {megabytes(CAP_BYTES)}.\n")
    print_table(["engine", "time", "peak memory", "result"], rows)
