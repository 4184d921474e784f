//! What a library's other ruled loads mean for one that is made or reverted.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use vintagedb_format::log::Record;

use crate::schema::LibraryId;
use crate::schema::keys::FetchKey;
use crate::series::bundles::Unpacker;
use crate::series::reader::Reader;
use crate::storage::State;
use crate::{Result, Warning};

/// A library's other ruled loads, as one that was fetched at some time sees them.
pub(super) struct Fetches {
    /// From the first to the latest of those that were fetched earlier.
    pub earlier: Option<RangeInclusive<i64>>,
    /// The commits of those that were fetched later.
    pub later_commits: BTreeSet<u64>,
    pub has_same_time: bool,
}

impl Fetches {
    pub fn read(reader: Reader, library: LibraryId, fetched_at: i64) -> Result<Self> {
        let key = |fetched_at, commit| FetchKey {
            library,
            fetched_at,
            commit,
        };
        let entries = reader.entries();
        let earlier = || key(i64::MIN, 0)..key(fetched_at, 0);
        let first = entries.range(earlier()).next();
        let latest = entries.range_back(earlier()).next();
        let mut ends = Vec::new();
        for found in first.into_iter().chain(latest) {
            ends.push(found?.key()?.fetched_at);
        }
        let mut fetches = Self {
            earlier: ends
                .first()
                .zip(ends.last())
                .map(|(first, latest)| *first..=*latest),
            later_commits: BTreeSet::new(),
            has_same_time: false,
        };
        for found in entries.range(key(fetched_at, 0)..=key(i64::MAX, u64::MAX)) {
            let other = found?.key()?;
            if other.fetched_at == fetched_at {
                fetches.has_same_time = true;
            } else {
                fetches.later_commits.insert(other.commit);
            }
        }
        Ok(fetches)
    }
}

/// The warnings for the revert of a commit, if that is a ruled load on which later ones may rest.
pub(crate) fn warnings_of_revert(state: &State, commit: u64) -> Result<Vec<Warning>> {
    let mut fetches = Vec::new();
    let mut has_rows = false;
    Unpacker::without_rows(state).for_each_record(commit, |record| {
        match record {
            Record::Fetch {
                library,
                fetched_at,
            } => fetches.push((library, fetched_at)),
            Record::FurtherVintage(_) | Record::Vintage(_) | Record::Bundle(_) => has_rows = true,
            _ => {}
        }
        Ok(())
    })?;
    let reader = Reader::new(state);
    let mut warnings = Vec::new();
    for (name, fetched_at) in fetches.into_iter().filter(|_| has_rows) {
        if let Some(library) = reader.catalog().find_library(&name, commit)? {
            let others = Fetches::read(reader, library.id, fetched_at)?;
            let later = others.later_commits.range(commit + 1..).next();
            warnings.extend(later.map(|later| Warning::held_rows_reverted(&name, commit, *later)));
        }
    }
    Ok(warnings)
}
