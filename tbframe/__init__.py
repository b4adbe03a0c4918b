"""TensorBoard logs in pandas. Importing this adds ``pd.read_tfevents`` and ``df.tb``."""

import typing as _typing

import pandas as _pd

from tbframe import _accessor, errors  # noqa: F401 - registers df.tb
from tbframe._cache import CacheInfo, cache_info, clear_cache
from tbframe._events import Audio, Image
from tbframe._follow import Follower, Update
from tbframe._index import Stats
from tbframe._kinds import Embedding
from tbframe._logs import Logs, read_tfevents
from tbframe._version import __version__ as __version__
from tbframe.errors import (
    CacheWarning,
    CorruptLogError,
    CorruptLogWarning,
    HparamsWarning,
    LogChangedError,
    PoolingWarning,
    ProfileError,
    ProfileWarning,
    RestartWarning,
    SamplingWarning,
    SelectionWarning,
    SlowScannerWarning,
    TbframeError,
    TbframeWarning,
)

if _typing.TYPE_CHECKING:
    from tbframe._explorer.explorer import explore
    from tbframe._explorer.pickers import RunPicker, TagPicker

__all__ = [
    "Audio",
    "CacheInfo",
    "CacheWarning",
    "CorruptLogError",
    "CorruptLogWarning",
    "Embedding",
    "Follower",
    "HparamsWarning",
    "Image",
    "LogChangedError",
    "Logs",
    "PoolingWarning",
    "ProfileError",
    "ProfileWarning",
    "RestartWarning",
    "RunPicker",
    "SamplingWarning",
    "SelectionWarning",
    "SlowScannerWarning",
    "Stats",
    "TagPicker",
    "TbframeError",
    "TbframeWarning",
    "Update",
    "cache_info",
    "clear_cache",
    "errors",
    "explore",
    "read_tfevents",
]

_pd.read_tfevents = read_tfevents  # type: ignore[attr-defined]

# Loaded when first asked for: ipywidgets, for one, brings IPython with it.
_WIDGETS = {"explore": "explorer", "RunPicker": "pickers", "TagPicker": "pickers"}
_MODULES = ("compat", "dask", "profiles", "tfrecord")

if not _typing.TYPE_CHECKING:

    def __getattr__(name):
        from importlib import import_module

        if name in _MODULES:
            return import_module(f"tbframe.{name}")
        if name in _WIDGETS:
            return getattr(import_module(f"tbframe._explorer.{_WIDGETS[name]}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return sorted({*globals(), *_WIDGETS})
