//! How far a read can see: to which commit, and to which as_of.

use std::fmt::Display;

use super::{NEWEST, Place};
use crate::error::some_of;
use crate::{Error, Time};

/// The commit that a read is at, and the as_of past which nothing exists for it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Vantage {
    /// A commit's number, or [`NEWEST`].
    pub at: u64,
    /// The as_of of a snapshot. Unlike that of a single read, it hides names too.
    pub horizon: Option<Time>,
}

impl Vantage {
    /// Everything.
    pub const ALL: Self = Self::at(NEWEST);

    /// Everything that a commit shows.
    pub const fn at(at: u64) -> Self {
        Self { at, horizon: None }
    }

    /// The as_of that a read gets when it asks for one, or for all.
    pub fn as_of(self, asked: Option<Time>) -> Option<Time> {
        asked.into_iter().chain(self.horizon).min()
    }

    /// The bound before which vintages can be seen.
    pub fn bound(self) -> Place {
        Place::after(self.horizon.map_or(i64::MAX, Time::nanos))
    }
}

/// The error for a name that is unknown at a horizon. It is the same whether or not the name comes
/// later, since the difference would be news from the future.
pub(crate) fn not_known(
    kind: &str,
    name: &str,
    horizon: Time,
    known: impl IntoIterator<Item = impl Display>,
) -> Error {
    let known = some_of(known.into_iter().map(|it| format!("{:?}", it.to_string())));
    not_found!("there is no {kind} {name:?} as of {horizon}; those known by then are: {known}")
}
