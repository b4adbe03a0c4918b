"""The choice between the C kernel and its Python twin."""

import importlib
import os
import sys
from pathlib import Path
from types import ModuleType

from tbframe._scan import twin
from tbframe._util.messages import warn
from tbframe.errors import SlowScannerWarning

try:
    _kernel: ModuleType | None = importlib.import_module("tbframe._scan._kernel")
except ImportError:
    _kernel = None

_LARGE_WORK_BYTES = 32 << 20
_KERNEL_FILES = "tbframe/_scan/_kernel.*[od]"  # .so or .pyd
_warned = False


def kernel() -> ModuleType | None:
    """Return the C kernel, unless it is missing or switched off."""
    return _kernel if os.environ.get("TBFRAME_PURE_PYTHON", "0") in ("", "0") else None


def kernel_or_twin() -> ModuleType:
    """Return the module that frames records, and packs and unpacks rows."""
    return kernel() or twin


def mention_slow_path(bytes_scanned: int) -> None:
    """Say once that the kernel is missing: after large work, or at once if it is only hidden."""
    global _warned
    if _kernel is not None or _warned:
        return
    here = Path(__file__).resolve().parents[2]
    hidden = [f for f in sys.path if Path(f).resolve() != here and any(Path(f).glob(_KERNEL_FILES))]
    cause = "tbframe was installed without its C kernel. Install a C compiler and reinstall it."
    if hidden:
        cause = (
            f"tbframe was imported from {str(here)!r}, which has no C kernel and shadows the "
            f"package installed in {hidden[0]!r}. Start Python in another folder, or build the "
            f"kernel in the source tree with: pip install -e ."
        )
    if _warned := bytes_scanned >= _LARGE_WORK_BYTES or bool(hidden):
        slow = "Logs are scanned on the slow path, in Python, with the same results."
        warn(SlowScannerWarning(f"{slow} {cause}"))
