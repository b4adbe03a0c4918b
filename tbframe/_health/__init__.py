"""How each run stands, from a few facts that a frame and the index can both give."""

from tbframe._health.curves import Curves, dead_losses
from tbframe._health.rule import Statuses, bears_on_status, begins_late, setting_codes, statuses

__all__ = [
    "Curves",
    "Statuses",
    "bears_on_status",
    "begins_late",
    "dead_losses",
    "setting_codes",
    "statuses",
]
