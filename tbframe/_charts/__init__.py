"""One chart model, which every view draws.

Two modules complete this interface, and are imported on use: ``figure``, which needs matplotlib,
and ``table``, which needs Jinja.
"""

from tbframe._charts.build import chart_of
from tbframe._charts.colours import Colours, Group
from tbframe._charts.distributions import pr_lines
from tbframe._charts.gallery import Gallery, show
from tbframe._charts.labels import (
    Labels,
    distinct_labels,
    group_rows,
    is_missing,
    label_of,
    shortened,
)
from tbframe._charts.model import Chart, Line, Panel, y_range

__all__ = [
    "Chart",
    "Colours",
    "Gallery",
    "Group",
    "Labels",
    "Line",
    "Panel",
    "chart_of",
    "distinct_labels",
    "group_rows",
    "is_missing",
    "label_of",
    "pr_lines",
    "shortened",
    "show",
    "y_range",
]
