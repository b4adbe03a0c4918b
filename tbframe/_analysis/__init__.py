"""Stateless functions from a frame to a frame. ``df.tb`` is their front door and documents them."""

from tbframe._analysis.alignment import across_runs
from tbframe._analysis.ranking import best, summary
from tbframe._analysis.reshaping import wide, with_tag
from tbframe._analysis.selection import downsample, select
from tbframe._analysis.smoothing import smooth
from tbframe._analysis.timing import with_time

__all__ = [
    "across_runs",
    "best",
    "downsample",
    "select",
    "smooth",
    "summary",
    "wide",
    "with_tag",
    "with_time",
]
