"""Series by their instrument id."""

from typing import Any

from ._library_writer import LibraryWriter
from ._values import moment


class Instrument:
    """The series that an instrument id stands for. It has the calls of its library, without their `symbol`."""

    _CALLS = (
        "commit_vintage",
        "write_bars",
        "write_events",
        "retract",
        "set_metadata",
        "metadata",
        "read_as_of",
        "read_ahead",
        "vintages",
        "history",
        "diff",
        "first_release",
        "release",
        "triangle",
        "plot",
    )

    def __init__(self, handle: Any, kind: type[LibraryWriter], instrument_id: str) -> None:
        self._handle = handle
        self._kind = kind
        self._id = instrument_id
        self.library, self.symbol = self._resolved(None)

    def __repr__(self) -> str:
        return f"<Instrument {self._id!r}: {self.symbol!r} of {self.library.name!r}>"

    def _resolved(self, at_commit: int | str | None) -> tuple[LibraryWriter, str]:
        library, symbol = self._handle.instrument(self._id, moment(None, None, at_commit))
        return self._kind(self._handle, library), symbol

    def __getattr__(self, name: str) -> Any:
        if name not in self._CALLS:
            raise AttributeError(name)

        def call(*args: Any, **kwargs: Any) -> Any:
            # A read at a commit follows the symbology of that commit.
            library, symbol = self._resolved(kwargs.get("at_commit"))
            return getattr(library, name)(symbol, *args, **kwargs)

        return call

    def __dir__(self) -> list[str]:
        return ["library", "symbol", *self._CALLS]
