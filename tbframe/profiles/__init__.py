"""Where a job's time and memory went, and what changed between two versions."""

from tbframe.profiles._compare import compare, plot_comparison
from tbframe.profiles._perf import read_perf_report
from tbframe.profiles._trace import Trace, read_trace

__all__ = ["Trace", "compare", "plot_comparison", "read_perf_report", "read_trace"]
