//! A library's mode.

use std::fmt;
use std::str::FromStr;

use vintagedb_format::log;

use crate::{Error, Result};

/// How the vintages of a library's symbols combine into the series as known at some time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// Each vintage is the whole series.
    Replace,
    /// Vintages lie over each other in as_of order, whole row by exact valid_time.
    Merge,
    /// Bars that are rarely revised: as merge, with as_of = fetched_at and ties in commit order.
    Degenerate,
    /// Trades and other events: rows are never merged, and any number may share a valid_time.
    Events,
}

impl Mode {
    /// Whether a vintage is known from when it was fetched.
    pub(crate) fn is_dated_by_fetch(self) -> bool {
        matches!(self, Self::Degenerate | Self::Events)
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Replace => "replace",
            Self::Merge => "merge",
            Self::Degenerate => "degenerate",
            Self::Events => "events",
        })
    }
}

impl FromStr for Mode {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_lowercase().as_str() {
            "replace" | "bitemporal_replace" => Ok(Self::Replace),
            "merge" | "bitemporal_merge" => Ok(Self::Merge),
            "degenerate" => Ok(Self::Degenerate),
            "events" => Ok(Self::Events),
            _ => Err(invalid!(
                "{text:?} is not a mode; use merge, replace, degenerate or events"
            )),
        }
    }
}

impl From<log::Mode> for Mode {
    fn from(mode: log::Mode) -> Self {
        match mode {
            log::Mode::Replace | log::Mode::Table => Self::Replace,
            log::Mode::Events => Self::Events,
            log::Mode::Merge => Self::Merge,
            log::Mode::Degenerate => Self::Degenerate,
        }
    }
}

impl From<Mode> for log::Mode {
    fn from(mode: Mode) -> Self {
        match mode {
            Mode::Replace => Self::Replace,
            Mode::Merge => Self::Merge,
            Mode::Events => Self::Events,
            Mode::Degenerate => Self::Degenerate,
        }
    }
}
