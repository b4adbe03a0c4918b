"""The ``tbframe`` command."""

import argparse
import sys
from collections.abc import Sequence

from tbframe._demo import run_demo


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="tbframe")
    demo = parser.add_subparsers(required=True).add_parser("demo")
    demo.add_argument("folder", nargs="?", metavar="DIR")
    try:
        run_demo(parser.parse_args(argv).folder)
    except OSError as error:
        print(f"tbframe: error: {error}", file=sys.stderr)
        return 2
    return 0
