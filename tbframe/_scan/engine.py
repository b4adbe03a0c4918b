"""The choice between the C kernel and its Python twin."""

import importlib
import os
from types import ModuleType

from tbframe._scan import twin
from tbframe._util.messages import warn
from tbframe.errors import SlowScannerWarning

try:
    _kernel: ModuleType | None = importlib.import_module("tbframe._scan._kernel")
except ImportError:
    _kernel = None

_LARGE_WORK_BYTES = 32 << 20
_warned = False


def kernel() -> ModuleType | None:
    """Return the C kernel, unless it is missing or switched off."""
    return _kernel if os.environ.get("TBFRAME_PURE_PYTHON", "0") in ("", "0") else None


def kernel_or_twin() -> ModuleType:
    """Return the module whose ``frame``, ``find_header`` and ``copy_pieces`` are in use."""
    return kernel() or twin


def mention_slow_path(bytes_scanned: int) -> None:
    """Say once, after large work, that the kernel is missing."""
    global _warned
    if _kernel is None and not _warned and bytes_scanned >= _LARGE_WORK_BYTES:
        _warned = True
        warn(
            SlowScannerWarning(
                "tbframe was installed without its C kernel, so logs are scanned on the slow "
                "path, in Python. The results are the same. For full speed, install a C compiler "
                "and reinstall tbframe."
            )
        )
