"""The explorer and the pickers. Only ``pickers`` and ``hosts.notebook`` import a widget package."""

from tbframe._explorer.explorer import explore
from tbframe._explorer.hosts.file import to_html
from tbframe._explorer.hosts.server import Server
from tbframe._explorer.logs_origin import LogsOrigin
from tbframe._explorer.options import check_interval
from tbframe._explorer.session import Session

__all__ = ["LogsOrigin", "Server", "Session", "check_interval", "explore", "to_html"]
