import sys

import pytest


def not_on_windows(needs):
    return pytest.mark.skipif(sys.platform == "win32", reason=f"needs POSIX for {needs}")
