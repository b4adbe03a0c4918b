"""``python -m tbframe``: the same as the ``tbframe`` command."""

import sys

from tbframe._cli import main

if __name__ == "__main__":
    sys.exit(main())
