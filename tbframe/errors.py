"""Exceptions and warnings."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

__all__ = [
    "CacheWarning",
    "CorruptLogError",
    "CorruptLogWarning",
    "HparamsWarning",
    "LogChangedError",
    "PoolingWarning",
    "ProfileError",
    "ProfileWarning",
    "RestartWarning",
    "SamplingWarning",
    "SelectionWarning",
    "SlowScannerWarning",
    "TbframeError",
    "TbframeWarning",
]


class TbframeError(Exception):
    """Base class of tbframe's own errors."""


class TbframeWarning(UserWarning):
    """Base class of tbframe's warnings."""


class _DamageReport(Exception):
    def __init__(self, message: str, problems: pd.DataFrame | None = None) -> None:
        super().__init__(message)
        self.problems = problems


class CorruptLogError(_DamageReport, TbframeError):
    """Part of a log cannot be read. ``problems`` lists the parts, as ``Logs.problems`` does."""


class CorruptLogWarning(_DamageReport, TbframeWarning):
    """Part of a log was skipped. ``problems`` lists the parts, as ``Logs.problems`` does."""


class LogChangedError(TbframeError):
    """A value can no longer be loaded, because its log changed after it was listed."""


class ProfileError(TbframeError, ValueError):
    """A file is not a whole profiler trace or perf report."""


class ProfileWarning(TbframeWarning):
    """A profile lacks absolute amounts, or two profiles did not measure the same thing."""


class RestartWarning(TbframeWarning):
    """Rows were dropped because a run restarted, or a run's steps go backward."""


class PoolingWarning(TbframeWarning):
    """A group counts one seed twice, or counts a fork as a seed."""


class SamplingWarning(TbframeWarning):
    """``compat.EventAccumulator`` returned a sample, as its size guidance asks."""


class SelectionWarning(TbframeWarning):
    """A requested name matches nothing, or a group's statistics leave runs out."""


class HparamsWarning(TbframeWarning):
    """A source of hyperparameters could not be read, or a run's files disagree about them."""


class CacheWarning(TbframeWarning):
    """The index could not be used or saved. Results are right, but cost a rescan."""


class SlowScannerWarning(TbframeWarning):
    """The C kernel is not installed, so large logs are scanned in Python."""
