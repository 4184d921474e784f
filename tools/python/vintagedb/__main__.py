"""The `vintagedb` command."""

import signal
import sys

from . import _native


def main() -> int:
    """Run the command line. Ctrl-C ends it at once, which a store survives as it does any crash."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return int(_native.command(sys.argv))


if __name__ == "__main__":
    sys.exit(main())
