"""The `vintagedb` command.

It stands outside the package, and loads the native module alone, because importing the package imports pandas. That
takes far longer than most commands do.
"""

import importlib.machinery
import importlib.util
import signal
import sys
from types import ModuleType

_NATIVE = "vintagedb._native"


def _native() -> ModuleType:
    if _NATIVE in sys.modules:
        return sys.modules[_NATIVE]
    package = importlib.util.find_spec("vintagedb")
    spec = package and importlib.machinery.PathFinder.find_spec(_NATIVE, package.submodule_search_locations)
    if spec is None or spec.loader is None:
        sys.exit("error: the native module of vintagedb is missing; install the package again")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def main() -> int:
    """Run the command line. Ctrl-C ends it at once, which a store survives as it does any crash."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if sys.argv[1:2] == ["migrate"]:
        return int(importlib.import_module("vintagedb.migrate._command").main(sys.argv[2:]))
    return int(_native().command(sys.argv))
