"""Which library or table each symbol goes to."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace

from ..._store import Store
from .history import TABLE, History, Shape
from .plain import PlainHistory


class Placing:
    """Symbols of one shape share a library. One library gets the caller's name, and the others add to it."""

    def __init__(self, store: Store, name: str) -> None:
        self._store = store
        self._name = name
        family = [it for it in store.libraries() if it == name or it.startswith((f"{name}.", f"{name}/"))]
        self._symbols = {library: set(store[library].symbols()) for library in family}
        self._tables = set(store.tables())

    def place(self, histories: list[History], notes: dict[str, list[str]]) -> None:
        for history in histories:
            self._keep_earlier_shape(history)
        series = [it for it in histories if it.shape.mode != TABLE]
        groups: dict[tuple[Shape, str | None], list[History]] = defaultdict(list)
        for history in series:
            groups[history.shape, history.name if history.shape.symbol_column else None].append(history)

        heir = self._heir(list(groups.values()))
        taken = set()
        for group in groups.values():
            shared = self._name if group is heir else _longer_name(self._name, group[0])
            for history in group:
                # Keys of one name may be of two types, which one library cannot hold.
                history.target = f"{self._name}/{history.name}" if shared in taken else shared
                notes[history.name] += self._notes_on_other_copies(history)
            taken.add(shared)
        for history in histories:
            history.target = history.target or f"{self._name}/{history.name}"

    def _holders(self, history: History) -> list[str]:
        """The libraries that have a copy of it."""
        if not history.shape.symbol_column:
            return [library for library, symbols in self._symbols.items() if history.name in symbols]
        firsts = {library: min(symbols) for library, symbols in self._symbols.items() if symbols}
        return [it for it, first in firsts.items() if history.has_own_url(self._store[it].vintages(first)).any()]

    def _fits(self, library: str, shape: Shape) -> bool:
        return (self._store[library].mode, tuple(self._store[library].keys)) == (shape.mode, shape.keys)

    def _keep_earlier_shape(self, history: History) -> None:
        """A later run goes on with the copy that is there, although its versions might now suggest another."""
        table = f"{self._name}/{history.name}"
        if history.shape.mode == TABLE and table in self._tables:
            history.shape = replace(history.shape, keys=tuple(self._store.table(table).key))
        elif isinstance(history, PlainHistory) and history.is_auto and history.shape.mode == "replace":
            merged = replace(history.shape, mode="merge")
            if any(self._fits(library, merged) for library in self._holders(history)):
                history.shape = merged

    def _heir(self, groups: list[list[History]]) -> list[History] | None:
        """The group that gets the name itself. Other shapes, and deleted symbols, never push plain series off it."""
        live = [group for group in groups if not all(it.is_deleted for it in group)] or groups
        plain = [group for group in live if group[0].shape.is_plain]
        if self._name in self._tables:
            return None
        if self._name not in self._symbols:
            candidates = plain or live
            return candidates[0] if len(candidates) == 1 else None
        for group in live:
            first = group[0]
            if first.shape.is_plain:
                has_claim = len(plain) == 1
            elif first.shape.symbol_column:
                has_claim = self._name in self._holders(first) or not self._symbols[self._name]
            else:
                has_claim = _longer_name(self._name, first) not in self._symbols or self._name in self._holders(first)
            if has_claim and self._fits(self._name, first.shape):
                return group
        return None

    def _notes_on_other_copies(self, history: History) -> list[str]:
        others = [library for library in self._holders(history) if library != history.target]
        return [f"the library {library!r} also has it, and is not brought up to date" for library in others]


def _longer_name(name: str, history: History) -> str:
    shape = history.shape
    if shape.symbol_column:
        return f"{name}/{history.name}"
    return ".".join([name, shape.mode_word or shape.mode, *shape.keys])
