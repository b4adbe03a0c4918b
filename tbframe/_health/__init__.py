"""How each run stands, from a few facts that a frame and the index can both give."""

from tbframe._health.curves import Curves, dead_losses, step_counters
from tbframe._health.difference import difference_table
from tbframe._health.indexed import by_urgency, status_table
from tbframe._health.rule import bears_on_status, begins_late, setting_codes, statuses

__all__ = [
    "Curves",
    "bears_on_status",
    "begins_late",
    "by_urgency",
    "dead_losses",
    "difference_table",
    "setting_codes",
    "status_table",
    "statuses",
    "step_counters",
]
