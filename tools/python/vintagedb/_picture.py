"""Charts of revisions and of coverage."""

import os
from pathlib import Path
from typing import Any

from ._errors import InvalidInput, StorageError


class Picture:
    """A chart. A notebook shows it inline."""

    def __init__(self, native: Any) -> None:
        self._native = native

    def __repr__(self) -> str:
        return "<Picture: write it to a file with save()>"

    def _repr_svg_(self) -> str:
        return self.svg()

    def svg(self) -> str:
        """The chart as an SVG document."""
        return str(self._native.svg())

    def png(self) -> bytes:
        """The chart as a PNG file."""
        return bytes(self._native.png())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the chart to the file `path`, whose name ends in .svg or .png."""
        suffix = Path(path).suffix.lower()
        if suffix not in (".svg", ".png"):
            raise InvalidInput(f"{path}: end the name in .svg or .png")
        try:
            Path(path).write_bytes(self.png() if suffix == ".png" else self.svg().encode())
        except OSError as error:
            raise StorageError(str(error)) from error
