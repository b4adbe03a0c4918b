import subprocess
import sys
from textwrap import dedent

import pytest


@pytest.fixture
def python():
    """Run a script in a new process that has imported tbframe."""

    def run(script, *prefix, first=""):
        command = [*prefix, sys.executable, "-c", f"{first}\nimport tbframe\n{dedent(script)}"]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
        assert done.returncode == 0, done.stderr
        return done

    return run
