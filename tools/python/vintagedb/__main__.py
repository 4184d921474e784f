"""The command, as `python -m vintagedb`."""

import sys

from _vintagedb_command import main

if __name__ == "__main__":
    sys.exit(main())
