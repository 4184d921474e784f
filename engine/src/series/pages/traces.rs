//! What a walk finds of one vintage, and whether that is a reason to meet it.

use vintagedb_format::IdList;
use vintagedb_format::log::Clears;

use super::rows::RowRef;
use crate::Result;
use crate::schema::{Delta, Restated, Span};
use crate::series::ids::ids_within;

/// What is known of a vintage before its own entries are read.
#[derive(Default)]
pub(super) struct Foreseen {
    pub reconstructed: bool,
    /// What a bundle has of it.
    pub put: Vec<RowRef>,
    pub restated: IdList,
}

/// A vintage's own entry of one kind.
pub(super) enum Own<T> {
    /// It has none, so what a bundle says of it counts.
    Absent,
    /// It has nothing of this kind, whatever a bundle says.
    Cancelled,
    Entry(T),
}

impl<T> Own<T> {
    /// From what the index has for the vintage, if anything.
    pub fn of(found: Option<Option<T>>) -> Self {
        match found {
            None => Self::Absent,
            Some(None) => Self::Cancelled,
            Some(Some(entry)) => Self::Entry(entry),
        }
    }

    pub fn is_absent(&self) -> bool {
        matches!(self, Self::Absent)
    }

    fn entry(&self) -> Option<&T> {
        match self {
            Self::Entry(entry) => Some(entry),
            Self::Absent | Self::Cancelled => None,
        }
    }
}

/// An entry of restated ids, decoded.
pub(super) struct RestatedIds {
    reconstructed: bool,
    pub ids: IdList,
}

impl Own<Restated> {
    pub fn decoded(self) -> Result<Own<RestatedIds>> {
        Ok(match self {
            Self::Absent => Own::Absent,
            Self::Cancelled => Own::Cancelled,
            Self::Entry(own) => Own::Entry(RestatedIds {
                reconstructed: own.reconstructed,
                ids: own.ids.to_ids()?,
            }),
        })
    }
}

/// A reason to meet a vintage, with what it tells of that vintage.
#[derive(Clone, Copy)]
pub(super) struct Reason {
    pub reconstructed: bool,
}

/// All that a page has of one vintage, before the run of its delta is read.
pub(super) struct Traces {
    pub delta: Own<Delta>,
    pub restated: Own<RestatedIds>,
    pub clears: Vec<Clears>,
    /// That it clears times, or states the whole series.
    pub covering: Option<Reason>,
    pub foreseen: Option<Foreseen>,
}

impl Traces {
    /// `None` where the vintage has nothing to do with a span.
    pub fn reason_to_meet(&self, span: Span) -> Option<Reason> {
        let reason = |reconstructed| Some(Reason { reconstructed });
        if let Some(delta) = self.delta.entry()
            && delta.span.overlaps(span)
        {
            return reason(delta.reconstructed);
        }
        if let Some(restated) = self.restated.entry()
            && !ids_within(restated.ids.ids(), span).is_empty()
        {
            return reason(restated.reconstructed);
        }
        self.covering
            .or_else(|| reason(self.foreseen.as_ref()?.reconstructed))
    }
}
