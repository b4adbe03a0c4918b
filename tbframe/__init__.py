"""TensorBoard logs in pandas. Importing this adds ``pd.read_tfevents`` and ``df.tb``."""

import pandas as _pd

from tbframe import _accessor, errors  # noqa: F401 - registers df.tb
from tbframe._events.media import Audio, Image
from tbframe._index.indexer import Stats
from tbframe._index.maintenance import CacheInfo, cache_info, clear_cache
from tbframe._logs import Logs, read_tfevents
from tbframe.errors import (
    CacheWarning,
    CorruptLogError,
    CorruptLogWarning,
    HparamsWarning,
    LogChangedError,
    RestartWarning,
    SelectionWarning,
    SlowScannerWarning,
    TbframeError,
    TbframeWarning,
)

__version__ = "0.1.0"

__all__ = [
    "Audio",
    "CacheInfo",
    "CacheWarning",
    "CorruptLogError",
    "CorruptLogWarning",
    "HparamsWarning",
    "Image",
    "LogChangedError",
    "Logs",
    "RestartWarning",
    "SelectionWarning",
    "SlowScannerWarning",
    "Stats",
    "TbframeError",
    "TbframeWarning",
    "cache_info",
    "clear_cache",
    "errors",
    "read_tfevents",
]

_pd.read_tfevents = read_tfevents  # type: ignore[attr-defined]
