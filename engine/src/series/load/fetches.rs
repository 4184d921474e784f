//! What a library's other ruled loads mean for one that is made or reverted.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use vintagedb_format::log::Record;

use crate::schema::keys::FetchKey;
use crate::schema::{LibraryId, Vantage};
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
    /// The commit of the last that was fetched at this very time.
    same_time: Option<u64>,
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
            same_time: None,
        };
        for found in entries.range(key(fetched_at, 0)..=key(i64::MAX, u64::MAX)) {
            let other = found?.key()?;
            if other.fetched_at == fetched_at {
                fetches.same_time = Some(other.commit);
            } else {
                fetches.later_commits.insert(other.commit);
            }
        }
        Ok(fetches)
    }

    /// Whether a fetch at this time is noted for good. One that shares its commit goes if that is
    /// reverted.
    pub fn is_noted(&self, state: &State) -> Result<bool> {
        match self.same_time {
            None => Ok(false),
            Some(commit) if commit == state.next_commit() => Ok(true),
            Some(commit) => Loaded::by(state, commit).map(|it| !it.has_rows && !it.has_other_data),
        }
    }
}

/// What a commit has of ruled loads.
#[derive(Default)]
struct Loaded {
    /// Each library, and when it was fetched.
    fetches: Vec<(String, i64)>,
    has_rows: bool,
    /// Metadata or a panel's change.
    has_other_data: bool,
}

impl Loaded {
    fn by(state: &State, commit: u64) -> Result<Self> {
        let mut loaded = Self::default();
        Unpacker::without_rows(state).for_each_record(commit, |record| {
            match record {
                Record::Fetch {
                    library,
                    fetched_at,
                } => loaded.fetches.push((library, fetched_at)),
                Record::FurtherVintage(_) | Record::Vintage(_) | Record::Bundle(_) => {
                    loaded.has_rows = true
                }
                Record::Metadata(_) | Record::Panel(_) => loaded.has_other_data = true,
                _ => {}
            }
            Ok(())
        })?;
        Ok(loaded)
    }
}

/// The times of a library's fetches that a read sees. They tell which rows come late.
pub(crate) fn fetch_times(
    reader: Reader,
    library: LibraryId,
    vantage: Vantage,
) -> Result<BTreeSet<i64>> {
    let mut times = BTreeSet::new();
    for found in reader.entries().under::<FetchKey>(&library) {
        let key = found?.key()?;
        let is_known = vantage
            .horizon
            .is_none_or(|it| key.fetched_at <= it.nanos());
        times.extend((key.commit <= vantage.at && is_known).then_some(key.fetched_at));
    }
    Ok(times)
}

/// The warnings for the revert of a commit, if that is a ruled load on which later ones may rest.
pub(crate) fn warnings_of_revert(state: &State, commit: u64) -> Result<Vec<Warning>> {
    let loaded = Loaded::by(state, commit)?;
    let reader = Reader::new(state);
    let mut warnings = Vec::new();
    for (name, fetched_at) in loaded.fetches.into_iter().filter(|_| loaded.has_rows) {
        if let Some(library) = reader.catalog().find_library(&name, commit)? {
            let others = Fetches::read(reader, library.id, fetched_at)?;
            let commits = others.later_commits.into_iter().chain(others.same_time);
            let later = commits.filter(|other| *other > commit).min();
            warnings.extend(later.map(|later| Warning::held_rows_reverted(&name, commit, later)));
        }
    }
    Ok(warnings)
}
