//! The values of the entries about vintages.

use std::sync::Arc;

use bincode::{Decode, Encode};
use vintagedb_format::key::{Key, KeyReader};
use vintagedb_format::log::{Clears, VintageColumn};
use vintagedb_format::{Ids, RowId};

use super::parts::{Part, StoredPart};
use super::{Mode, Shown};
use crate::Result;

/// A vintage's rank in its symbol's history. The version decides among those with one as_of.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Encode, Decode)]
pub(crate) struct Place {
    pub as_of: i64,
    pub version: u64,
}

/// What a new vintage does to those with its as_of.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Encode, Decode)]
pub(crate) enum Tie {
    Replaces,
    /// It is a further vintage.
    LiesOver,
}

impl Tie {
    /// That of an ordinary vintage. Bars and batches of events never replace each other.
    pub fn of(mode: Mode) -> Self {
        if mode.is_dated_by_fetch() {
            Self::LiesOver
        } else {
            Self::Replaces
        }
    }
}

impl Place {
    pub const FIRST: Self = Self::before(i64::MIN);
    pub const LAST: Self = Self::after(i64::MAX);

    /// A bound that leaves out the vintages at this as_of.
    pub const fn before(as_of: i64) -> Self {
        Self { as_of, version: 0 }
    }

    /// A bound that takes in the vintages at this as_of.
    pub const fn after(as_of: i64) -> Self {
        Self {
            as_of,
            version: u64::MAX,
        }
    }

    /// The bound for what a new vintage at this as_of lies over.
    pub fn under(tie: Tie, as_of: i64) -> Self {
        match tie {
            Tie::LiesOver => Self::after(as_of),
            Tie::Replaces => Self::before(as_of),
        }
    }

    /// A bound that takes in this vintage.
    pub fn next(self) -> Self {
        Self {
            version: self.version.saturating_add(1),
            ..self
        }
    }
}

impl Part for Place {
    fn write(&self, key: Key) -> Key {
        key.time(self.as_of).number(self.version)
    }
}

impl StoredPart for Place {
    fn read(key: &mut KeyReader) -> Result<Self> {
        Ok(Self {
            as_of: key.time()?,
            version: key.number()?,
        })
    }

    fn show(self, _: &'static str, shown: &mut Vec<(&'static str, Shown)>) {
        self.as_of.show("as_of", shown);
        self.version.show("version", shown);
    }
}

/// The first and the last of some vintages.
#[derive(Debug, Clone, Copy, Encode, Decode)]
pub(crate) struct Places {
    pub first: Place,
    pub last: Place,
}

impl Places {
    pub fn of_one(place: Place) -> Self {
        Self {
            first: place,
            last: place,
        }
    }

    pub fn joined(self, other: Option<Self>) -> Self {
        let other = other.unwrap_or(self);
        Self {
            first: self.first.min(other.first),
            last: self.last.max(other.last),
        }
    }
}

/// The ids from `first` to `last`, both included.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Encode, Decode)]
pub(crate) struct Span {
    pub first: RowId,
    pub last: RowId,
}

impl Span {
    pub const ALL: Self = Self {
        first: RowId::MIN,
        last: RowId::MAX,
    };

    /// The span of some rising ids, unless there are none.
    pub fn of(ids: Ids) -> Option<Self> {
        let last = ids.last()?;
        let first = ids.at(0);
        Some(Self { first, last })
    }

    pub fn of_one(id: RowId) -> Self {
        Self {
            first: id,
            last: id,
        }
    }

    /// All rows from one valid_time to another.
    pub fn of_times(first: i64, last: i64) -> Self {
        Self {
            first: RowId::first_at(first),
            last: RowId::last_at(last),
        }
    }

    /// All rows of the valid_times that it touches.
    pub fn whole_times(self) -> Self {
        Self::of_times(self.first.time, self.last.time)
    }

    pub fn contains(self, id: RowId) -> bool {
        self.first <= id && id <= self.last
    }

    pub fn covers(self, other: Self) -> bool {
        self.first <= other.first && other.last <= self.last
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.first <= other.last && other.first <= self.last
    }

    /// The least span that covers all of some, unless there are none.
    pub fn around(spans: impl IntoIterator<Item = Option<Self>>) -> Option<Self> {
        let spans = spans.into_iter().flatten();
        spans.reduce(|all, span| span.joined(Some(all)))
    }

    /// The ids that are in both, if there are any.
    pub fn within(self, other: Self) -> Option<Self> {
        let first = self.first.max(other.first);
        let last = self.last.min(other.last);
        (first <= last).then_some(Self { first, last })
    }

    /// The least span that covers this one and, if there is one, the other.
    pub fn joined(self, other: Option<Self>) -> Self {
        let other = other.unwrap_or(self);
        Self {
            first: self.first.min(other.first),
            last: self.last.max(other.last),
        }
    }
}

/// What the next vintage of a symbol needs to know.
#[derive(Debug, Clone, Copy, Default, Encode, Decode)]
pub(crate) struct Tip {
    pub next_version: u64,
    /// The last commit that changed the symbol.
    pub commit: u64,
    /// The latest place that any vintage has had.
    pub newest: Option<Place>,
    /// The latest id that any vintage has stated.
    pub latest_id: Option<RowId>,
    /// The highest slot that any vintage has stated.
    pub last_slot: u64,
    /// Whether any vintage has cleared some times.
    pub has_clears: bool,
    /// The start of the page that holds its open bundle, if it has one.
    pub open_page: Option<RowId>,
    /// How many vintages count.
    pub live: u64,
    /// The earliest place that a witnessed vintage has had.
    pub first_witnessed: Option<Place>,
    pub has_reconstructed: bool,
}

/// How far a symbol had come before a commit. No read at an earlier one finds anything beyond.
#[derive(Debug, Clone, Copy, Encode, Decode)]
pub(crate) struct Frontier {
    pub newest: Place,
    pub latest_id: RowId,
}

impl Tip {
    /// The tip after a commit has stored the vintage at a place, which states some rising ids.
    pub fn advanced(self, commit: u64, place: Place, stated: Ids) -> Self {
        let slots = stated.slots().iter().copied();
        Self {
            next_version: place.version + 1,
            commit,
            newest: self.newest.max(Some(place)),
            latest_id: self.latest_id.max(stated.last()),
            last_slot: slots.fold(self.last_slot, u64::max),
            ..self
        }
    }

    /// The tip with some more vintages that count, of which the first has this place.
    pub fn counting(mut self, vintages: u64, first: Place, reconstructed: bool) -> Self {
        self.live += vintages;
        self.has_reconstructed |= reconstructed;
        if !reconstructed {
            self.first_witnessed = Some(first.min(self.first_witnessed.unwrap_or(first)));
        }
        self
    }

    /// Whether any vintage has stated a row at or after an id.
    pub fn reaches(&self, id: RowId) -> bool {
        self.latest_id >= Some(id)
    }
}

/// Whether a vintage counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Encode, Decode)]
pub(crate) enum Status {
    Live,
    /// A forced vintage has its as_of.
    Replaced,
    Reverted,
}

#[derive(Debug, Clone, Encode, Decode)]
pub(crate) struct VintageEntry {
    pub place: Place,
    pub commit: u64,
    pub fetched_at: i64,
    pub reconstructed: bool,
    pub tie: Tie,
    pub source: Option<Arc<str>>,
    pub source_url: Option<Arc<str>>,
    pub columns: Arc<[VintageColumn]>,
    /// The rows that it changed when it was committed.
    pub rows_changed: u64,
    /// The rows that it stated as they were. Not counted in replace mode.
    pub rows_restated: u64,
    /// The ids that it stated.
    pub span: Option<Span>,
    /// In replace mode, from the first to the last row of the series that it makes.
    pub extent: Option<Span>,
    /// A JSON object.
    pub metadata: Option<Arc<str>>,
    /// Each later commit that changed its status, with the new status.
    pub changes: Vec<(u64, Status)>,
}

impl VintageEntry {
    /// `None` before its commit.
    pub fn status(&self, at: u64) -> Option<Status> {
        match self.changes.iter().rfind(|(commit, _)| *commit <= at) {
            Some((_, status)) => Some(*status),
            None => (self.commit <= at).then_some(Status::Live),
        }
    }

    pub fn rows_stated(&self) -> u64 {
        self.rows_changed + self.rows_restated
    }

    pub fn is_live(&self, at: u64) -> bool {
        self.status(at) == Some(Status::Live)
    }
}

/// Stretches of time in which a vintage leaves no row but its own.
#[derive(Debug, Clone, Encode, Decode)]
pub(crate) struct Clearing {
    /// From the first of them to the last.
    pub span: Span,
    pub reconstructed: bool,
    pub stretches: Clears,
}

/// One change to the metadata of a library or a symbol.
#[derive(Debug, Clone, Encode, Decode)]
pub(crate) struct MetadataEntry {
    /// `None` for what was always so.
    pub as_of: Option<i64>,
    pub json: String,
    pub reverted_by: Option<u64>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_vintage_lies_over_one_with_its_as_of_only_among_bars() {
        let held = Place {
            as_of: 5,
            version: 0,
        };
        assert!(held < Place::under(Tie::of(Mode::Degenerate), 5));
        assert!(held >= Place::under(Tie::of(Mode::Merge), 5));
    }

    #[test]
    fn spans_include_both_ends() {
        let span = Span::of_times(1, 5);
        assert!(span.overlaps(Span::of_times(5, 9)));
        assert!(!span.overlaps(Span::of_times(6, 9)));
        assert_eq!(
            span.joined(Some(Span::of_times(7, 9))),
            Span::of_times(1, 9)
        );
    }
}
