"""The migrations, as `python -m vintagedb.migrate`."""

import sys

from ._command import main

if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
