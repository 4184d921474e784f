"""Which of a snapshot's libraries, tables and panels a query is about."""

from __future__ import annotations

import datetime as dt
import difflib
import re
from typing import Any, Literal, NamedTuple

from .._errors import InvalidInput, NotFound

# The share of letters that two names have in common where one of four is wrong.
_CLOSE_ENOUGH = 0.75


class Relation(NamedTuple):
    """A table in SQL."""

    schema: Literal["main", "history", "panels"]
    name: str
    shape: Literal["library", "table", "panel"]

    def __str__(self) -> str:
        return self.name if self.schema == "main" else f"{self.schema}.{self.name}"


def quoted(name: str) -> str:
    """A name as SQL takes it, whatever is in it."""
    return '"' + name.replace('"', '""') + '"'


def relations(handle: Any) -> list[Relation]:
    """All that a query could name. A panel with the name of a library or a table is only in the schema `panels`."""
    series = [Relation("main", name, "library") for name in handle.libraries()]
    series += [Relation("main", name, "table") for name in handle.tables()]
    panels = [Relation("panels", name, "panel") for name in handle.panels({})]
    taken = {relation.name for relation in series}
    plain = [panel._replace(schema="main") for panel in panels if panel.name not in taken]
    return [*series, *plain, *(relation._replace(schema="history") for relation in series), *panels]


def _occurs(name: str, query: str, flags: int = re.IGNORECASE) -> bool:
    spellings = "|".join(map(re.escape, {name, name.replace('"', '""'), name.replace("'", "''")}))
    return re.search(rf"(?<!\w)({spellings})(?!\w)", query, flags) is not None


def mentioned(all_relations: list[Relation], query: str) -> list[Relation]:
    """Those whose names are in a query's text. One that names none, such as SHOW TABLES, gets all plain ones."""
    in_reach = [it for it in all_relations if it.schema == "main" or _occurs(it.schema, query)]
    named = [it for it in in_reach if _occurs(it.name, query)]
    alike: dict[tuple[str, str], list[Relation]] = {}
    for relation in named or in_reach:
        alike.setdefault((relation.schema, relation.name.lower()), []).append(relation)
    return [_meant(group, query) if named else group[0] for group in alike.values()]


def _meant(alike: list[Relation], query: str) -> Relation:
    """SQL ignores case, and a store does not."""
    spelled = [it for it in alike if len(alike) == 1 or _occurs(it.name, query, flags=0)]
    if len(spelled) != 1:
        names = " and ".join(repr(it.name) for it in alike)
        raise InvalidInput(f"SQL cannot tell {names} apart; spell just one of them in a query, or rename one")
    return spelled[0]


def as_written(name: str, query: str) -> str:
    """A table's name with the schema that a query gives it, which DuckDB leaves out of its message."""
    spelled = re.escape(name.replace('"', '""'))
    schema = re.search(rf'\b(history|panels)"?\s*\.\s*"?{spelled}(?!\w)', query, re.IGNORECASE)
    return f"{schema[1].lower()}.{name}" if schema else name


def _nearest(written: str, all_relations: list[Relation]) -> Relation | None:
    """The one of which this may be a misspelling. The schema does not count, since it makes any two names alike."""
    schema, _, name = written.lower().partition(".")
    if schema not in ("history", "panels") or not name:
        schema, name = "main", written.lower()
    close = difflib.get_close_matches(name, {it.name.lower() for it in all_relations}, n=1, cutoff=_CLOSE_ENOUGH)
    named = [it for it in all_relations if it.name.lower() in close]
    return min(named, key=lambda it: it.schema != schema, default=None)


def not_found(name: str, all_relations: list[Relation], as_of: dt.datetime | None) -> NotFound:
    """The error for a table that is not there."""
    missing = f"there is no table {name!r}" + (f" as of {as_of.isoformat()}" if as_of else "")
    if nearest := _nearest(name, all_relations):
        return NotFound(f"{missing}; did you mean {str(nearest)!r}?")
    plain = [it.name for it in all_relations if it.schema == "main"]
    return NotFound(f"{missing}; the tables are {plain[:20]}" + " and more" * (len(plain) > 20))
