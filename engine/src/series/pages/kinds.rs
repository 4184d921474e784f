//! The two kinds of entry that a page holds per vintage and commit, for code that serves both.

use crate::schema::keys::{DeltaKey, EntryKey, RestatedKey, SeriesKeys};
use crate::schema::{Delta, PageId, Place, Restated};

/// The vintage that an entry is about, and the commit from which it holds.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    pub place: Place,
    pub commit: u64,
}

/// A kind of entry. `None` as a value cancels the earlier entries of its vintage.
pub(super) trait EntryKind {
    type Entry: Clone;
    type Key: EntryKey<Owner = SeriesKeys, Value = Option<Self::Entry>>;

    fn key(page: PageId, slot: Slot) -> Self::Key;
    fn slot(key: &Self::Key) -> Slot;
}

/// The rows that vintages changed.
pub(super) enum Deltas {}

impl EntryKind for Deltas {
    type Entry = Delta;
    type Key = DeltaKey;

    fn key(page: PageId, Slot { place, commit }: Slot) -> DeltaKey {
        DeltaKey {
            page,
            place,
            commit,
        }
    }

    fn slot(key: &DeltaKey) -> Slot {
        Slot {
            place: key.place,
            commit: key.commit,
        }
    }
}

/// The ids that vintages stated without changing them.
pub(super) enum Restatements {}

impl EntryKind for Restatements {
    type Entry = Restated;
    type Key = RestatedKey;

    fn key(page: PageId, Slot { place, commit }: Slot) -> RestatedKey {
        RestatedKey {
            page,
            place,
            commit,
        }
    }

    fn slot(key: &RestatedKey) -> Slot {
        Slot {
            place: key.place,
            commit: key.commit,
        }
    }
}
