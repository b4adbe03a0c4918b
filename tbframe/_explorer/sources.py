"""What users may pass as a source, and the origin that stands for it."""

from typing import TypeAlias

import pandas as pd

from tbframe._explorer.frame_origin import FrameOrigin
from tbframe._explorer.logs_origin import LogsOrigin
from tbframe._logs import Logs
from tbframe._sources import Paths

Readable: TypeAlias = Paths | Logs | pd.DataFrame


def origin_of(source: Readable, caller: str) -> LogsOrigin | FrameOrigin:
    return FrameOrigin(source, caller) if isinstance(source, pd.DataFrame) else LogsOrigin(source)
