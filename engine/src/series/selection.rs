//! What a read asks for: which rows, as known when, and which of their values.

use super::ahead::Ahead;
use super::options::ReadOptions;
use super::origin::Origin;
use crate::schema::{Place, Span, Vantage};
use crate::{Result, Time};

/// Which rows of a symbol to take.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Selection {
    /// The vintages before this bound count.
    pub before: Place,
    /// The commit to read at.
    pub at: u64,
    pub span: Span,
    /// Whether the caller will ask where each row came from.
    pub needs_origins: bool,
    pub witnessed_only: bool,
    /// Whether a history has the rows that a vintage stated without changing them.
    pub restated_too: bool,
}

impl Selection {
    /// The rows in a span, as all vintages before a bound make them.
    pub fn plain(span: Span, before: Place, at: u64) -> Self {
        Self {
            before,
            at,
            span,
            needs_origins: false,
            witnessed_only: false,
            restated_too: false,
        }
    }

    /// What a caller's options select.
    pub(super) fn from_options(options: &ReadOptions, vantage: Vantage) -> Result<Self> {
        if let (Some(start), Some(end)) = (options.start, options.end)
            && start > end
        {
            return Err(invalid!(
                "the range starts at {start}, after its end at {end}; swap the two"
            ));
        }
        let span = Span::of_times(
            options.start.map_or(i64::MIN, Time::nanos),
            options.end.map_or(i64::MAX, Time::nanos),
        );
        let as_of = vantage.as_of(options.as_of);
        let mut before = Place::after(as_of.map_or(i64::MAX, Time::nanos));
        // Reading ahead sees nothing after the last row's cutoff, not even a column.
        if let (Some(ahead), Some(end)) = (&options.ahead, options.end) {
            before = before.min(Place::after(ahead.cutoff(end.nanos())));
        }
        Ok(Self {
            before,
            at: vantage.at,
            span,
            needs_origins: options.provenance,
            witnessed_only: options.exclude_reconstructed,
            restated_too: options.stated,
        })
    }

    /// Whether it takes what a vintage gave.
    pub(super) fn takes(&self, origin: Origin) -> bool {
        !(self.witnessed_only && origin.is_reconstructed())
    }

    /// The same rows, leaving out what became known after an as_of too.
    pub fn known_by(self, as_of: i64) -> Self {
        Self {
            before: self.before.min(Place::after(as_of)),
            ..self
        }
    }
}

/// What a read makes of the values that each valid_time has had.
#[derive(Debug, Clone, Copy)]
pub(super) enum Question<'a> {
    Last,
    First,
    /// The nth, from 1.
    Nth(usize),
    All,
    /// The last that was known some time before the valid_time itself.
    Ahead(&'a Ahead),
}
