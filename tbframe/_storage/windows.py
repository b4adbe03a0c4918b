"""When a file last changed on Windows, which ``os.stat`` does not say.

Its ctime there is the time of creation, and that of ``os.fstat`` differs by Python version.
"""

import ctypes
import msvcrt
import sys
from ctypes import wintypes

assert sys.platform == "win32"  # Type checkers on other systems stop here.

_READ_ATTRIBUTES, _SHARE_ALL, _OPEN_EXISTING, _BASIC_INFO = 0x80, 7, 3, 0
#: Windows counts ticks of 100 ns from the year 1601.
_TICKS_BEFORE_1970 = 116_444_736_000_000_000

_kernel32 = ctypes.WinDLL("kernel32")
_kernel32.CreateFileW.restype = wintypes.HANDLE


def change_time_ns(file: str | int) -> int:
    """Of a path or a descriptor. 0 if the disk keeps none, or the file cannot be opened."""
    if isinstance(file, int):
        return _of_handle(wintypes.HANDLE(msvcrt.get_osfhandle(file)))
    # Asking only for attributes starts no virus scan, and no download of a file in the cloud.
    opened = _kernel32.CreateFileW(
        file, _READ_ATTRIBUTES, _SHARE_ALL, None, _OPEN_EXISTING, 0, None
    )
    handle = wintypes.HANDLE(opened)
    if handle.value == wintypes.HANDLE(-1).value:
        return 0
    try:
        return _of_handle(handle)
    finally:
        _kernel32.CloseHandle(handle)


def _of_handle(handle: wintypes.HANDLE) -> int:
    info = (ctypes.c_int64 * 5)()  # Created, read, written, changed, and the attributes.
    _kernel32.GetFileInformationByHandleEx(handle, _BASIC_INFO, info, ctypes.sizeof(info))
    return max(0, int(info[3]) - _TICKS_BEFORE_1970) * 100
