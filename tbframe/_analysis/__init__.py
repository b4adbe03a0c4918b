"""Stateless functions from a frame to a frame. ``df.tb`` is their front door and documents them."""

from tbframe._analysis.alignment import across_runs
from tbframe._analysis.comparison import compare, importance
from tbframe._analysis.ranking import best, summary
from tbframe._analysis.reshaping import derive, rename, wide
from tbframe._analysis.scores import Measure, score
from tbframe._analysis.selection import downsample, select
from tbframe._analysis.smoothing import smooth
from tbframe._analysis.spikes import spikes
from tbframe._analysis.statistics import Estimate
from tbframe._analysis.timing import with_tag, with_time

__all__ = [
    "Estimate",
    "Measure",
    "across_runs",
    "best",
    "compare",
    "derive",
    "downsample",
    "importance",
    "rename",
    "score",
    "select",
    "smooth",
    "spikes",
    "summary",
    "wide",
    "with_tag",
    "with_time",
]
