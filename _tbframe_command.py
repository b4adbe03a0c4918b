"""Where the ``tbframe`` command starts.

``import tbframe`` loads pandas and the whole library, to add ``pd.read_tfevents`` and ``df.tb``.
The command needs neither for ``--help``, and only a part otherwise. So it starts outside the
package, and makes the package's modules importable without running ``tbframe/__init__.py``.
"""

import gc
import sys
from importlib.util import find_spec, module_from_spec


def main() -> int:
    spec = find_spec("tbframe")
    assert spec is not None
    sys.modules.setdefault("tbframe", module_from_spec(spec))
    from tbframe import _cli

    status = _cli.main()
    gc.freeze()  # Or Python would search all of pandas for garbage as it exits.
    return status


if __name__ == "__main__":
    sys.exit(main())
