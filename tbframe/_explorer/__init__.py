"""The explorer and the pickers. Only ``pickers`` and ``hosts.notebook`` import a widget package."""

from tbframe._explorer.explorer import explore
from tbframe._explorer.hosts.file import to_html
from tbframe._explorer.session import Session
from tbframe._explorer.sources import LogsOrigin

__all__ = ["LogsOrigin", "Session", "explore", "to_html"]
