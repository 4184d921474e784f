"""The command, as `python -m _vintagedb_command`."""

import sys

from . import main

sys.exit(main())
