"""The arguments that compare.py and growth.py share."""

import argparse
from collections.abc import Collection


def parse(parser: argparse.ArgumentParser, choices: Collection[str]) -> argparse.Namespace:
    """Adds `names`, which are some or all of the choices, and `scale`."""
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(choices)}; the default is all")
    parser.add_argument("--scale", type=float, default=1, help="a fraction of the full size, for trying things out")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in choices]:
        parser.error(f"unknown: {', '.join(unknown)}; choose from {', '.join(choices)}")
    if not arguments.scale > 0:
        parser.error("--scale must be above 0")
    arguments.names = arguments.names or list(choices)
    return arguments
