from typing import Any

__version__: str

# The private native module. Its functions take and return plain tuples and dictionaries.
def __getattr__(name: str) -> Any: ...
