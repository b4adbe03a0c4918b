"""Stateless functions from a frame to a frame. ``df.tb`` is their front door and documents them."""

from tbframe._analysis.alignment import across_runs, aligned_statistics, samples
from tbframe._analysis.columns import (
    OWN_COLUMNS,
    SCALAR_COLUMNS,
    Floats,
    Integers,
    Mask,
    column_list,
    equality_codes,
    floats,
    free_name,
    need_columns,
    positions,
    seconds,
)
from tbframe._analysis.comparison import compare
from tbframe._analysis.deriving import derive
from tbframe._analysis.influence import importance
from tbframe._analysis.measures import THRESHOLD_HOWS, Measure
from tbframe._analysis.points import final_points, step_means
from tbframe._analysis.profiles import is_profile, profile, profile_as_statistics
from tbframe._analysis.ranking import best, summary
from tbframe._analysis.renaming import Renaming, rename
from tbframe._analysis.reshaping import wide
from tbframe._analysis.scores import COUNTS, Grouping, Scores, report, score, score_runs
from tbframe._analysis.selection import downsample, select
from tbframe._analysis.series import (
    Layout,
    attempts_of,
    changes,
    lay_out,
    lay_out_points,
    lay_out_series,
    run_constants,
    series_columns,
    split_into_points,
)
from tbframe._analysis.smoothing import moving_average, smooth
from tbframe._analysis.spikes import spikes
from tbframe._analysis.statistics import (
    BANDS,
    ESTIMATES,
    ESTIMATORS,
    STATISTICS,
    Estimate,
    group_name,
    is_statistics,
    statistics_keys,
)
from tbframe._analysis.survey import status
from tbframe._analysis.tasks import Normalize, TaskColumn, Tasks
from tbframe._analysis.timing import X_AXES, with_tag, with_time, with_x

__all__ = [
    "BANDS",
    "COUNTS",
    "ESTIMATES",
    "ESTIMATORS",
    "OWN_COLUMNS",
    "SCALAR_COLUMNS",
    "STATISTICS",
    "THRESHOLD_HOWS",
    "X_AXES",
    "Estimate",
    "Floats",
    "Grouping",
    "Integers",
    "Layout",
    "Mask",
    "Measure",
    "Normalize",
    "Renaming",
    "Scores",
    "TaskColumn",
    "Tasks",
    "across_runs",
    "aligned_statistics",
    "attempts_of",
    "best",
    "changes",
    "column_list",
    "compare",
    "derive",
    "downsample",
    "equality_codes",
    "final_points",
    "floats",
    "free_name",
    "group_name",
    "importance",
    "is_profile",
    "is_statistics",
    "lay_out",
    "lay_out_points",
    "lay_out_series",
    "moving_average",
    "need_columns",
    "positions",
    "profile",
    "profile_as_statistics",
    "rename",
    "report",
    "run_constants",
    "samples",
    "score",
    "score_runs",
    "seconds",
    "select",
    "series_columns",
    "smooth",
    "spikes",
    "split_into_points",
    "statistics_keys",
    "status",
    "step_means",
    "summary",
    "wide",
    "with_tag",
    "with_time",
    "with_x",
]
