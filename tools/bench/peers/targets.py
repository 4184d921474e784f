"""The least ratio of the best peer's figure to VintageDB's, for each line that has one."""

TARGETS: dict[str, dict[str, float]] = {
    "bulk": {"write one, ms": 1, "read one, ms": 1.5, "read 1%, ms": 2, "disk, MB": 1},
    "noise": {"write one, ms": 1},
    "rolling": {"commit, ms": 4, "read all, ms": 5, "read a week, ms": 10, "disk, MB": 1},
    "forecast": {"commit, ms": 4, "read all, ms": 8, "read a week, ms": 10, "disk, MB": 1},
    "panel": {
        "write, ms": 3,
        "append a day, ms": 100,
        "read all, ms": 4,
        "one symbol's history, ms": 15,
        "one day, ms": 15,
        "disk, MB": 1.3,
    },
    "cube": {"write, ms": 2, "append a day, ms": 20, "read all, ms": 3, "one site, ms": 3},
    "join": {"asof_join, ms": 2},
    "cdc": {"load, ms": 1},
    "wide": {"one commit, ms": 1, "read_many, ms": 2},
    "vendor": {"load, ms": 1, "one symbol as of mid-history, ms": 5, "all symbols on one day, ms": 1, "disk, MB": 1},
    "scan": {
        "all symbols in SQL, ms": 1,
        "ten symbols in SQL, ms": 3,
        "all symbols in polars, ms": 1,
        "ten symbols in polars, ms": 3,
    },
    "features": {"the matrix, ms": 5},
    "daily": {"commit, ms": 1, "all symbols on one day, ms": 1, "read_many with provenance, ms": 1, "disk, MB": 1},
    "ticks": {"append, ms": 1, "read all, ms": 1.5, "read a minute, ms": 2, "disk, MB": 1},
    "keyed": {"commit, ms": 2, "read as of, ms": 4, "one member, ms": 4},
}
