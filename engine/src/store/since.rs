//! The earlier state from which commits and changes are listed.

use super::View;
use crate::schema::At;
use crate::time::{duration, nanos_of};
use crate::{ErrorKind, Result, Time};

/// The state from which [`Store::changes`](super::Store::changes) and
/// [`Store::commits`](super::Store::commits) count. Make one with `into`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Since(Named);

#[derive(Debug, Clone, PartialEq, Eq)]
enum Named {
    At(At),
    Time(Time),
}

/// The state after this commit. Commit 0 is the empty store.
impl From<u64> for Since {
    fn from(commit: u64) -> Self {
        Self(Named::At(commit.into()))
    }
}

/// Digits are a commit's number. Anything else is a pin, or where there is no such pin, a time or a
/// length of time ago, such as `24h`.
impl From<&str> for Since {
    fn from(text: &str) -> Self {
        Self(Named::At(text.into()))
    }
}

/// The state after this commit, or what the pin's name gives as a text.
impl From<At> for Since {
    fn from(at: At) -> Self {
        Self(Named::At(at))
    }
}

/// The state after the last commit which was made by this instant.
impl From<Time> for Since {
    fn from(time: Time) -> Self {
        Self(Named::Time(time))
    }
}

impl Since {
    pub(super) fn commit(&self, view: &View, now: Time) -> Result<u64> {
        let catalog = view.catalog();
        let time = match &self.0 {
            Named::At(At::Commit(0)) => return Ok(0),
            Named::At(At::Pin(text)) if catalog.find_pin(text)?.is_none() => {
                let ago = |length| now.nanos().saturating_sub_unsigned(nanos_of(length));
                let time = text
                    .parse()
                    .or(duration(text).map(ago).map(Time::from_nanos));
                time.map_err(|_| {
                    not_found!(
                        "there is no pin {text:?}; give a commit, a pin, a time, or a length of \
                         time such as 24h"
                    )
                })?
            }
            Named::At(at) => return catalog.resolve(Some(at)),
            Named::Time(time) => *time,
        };
        match catalog.stored_by(time) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(0),
            found => found,
        }
    }
}
