//! The values of the entries about bundles. `series/bundles` explains how they work.

use std::ops::RangeInclusive;
use std::sync::Arc;

use bincode::{Decode, Encode};
use vintagedb_format::Numbers;
use vintagedb_format::log::{Data, VintageColumn};

use super::{Place, Places};

/// Vintages of one symbol whose versions follow each other and whose rows are stored together.
#[derive(Debug, Clone, Encode, Decode)]
pub(crate) struct Bundle {
    pub first: Place,
    pub last: Place,
    /// The latest `last` of this bundle and of those that start before it. It tells a scan
    /// backwards where it can stop.
    pub reach: Place,
    pub reconstructed: bool,
    /// The releases that change a row, by valid_time and vintage.
    pub changed: Data,
    /// How many those are.
    pub rows: usize,
    /// Whether two of them have one valid_time.
    pub has_revisions: bool,
    /// The releases that only restate a row.
    pub restated: Option<Data>,
    /// The commit of each vintage.
    pub commits: Numbers,
    /// The commit that reverted all its vintages at once.
    pub withdrawn_by: Option<u64>,
}

impl Bundle {
    pub fn places(&self) -> Places {
        Places {
            first: self.first,
            last: self.last,
        }
    }

    pub fn versions(&self) -> RangeInclusive<u64> {
        self.first.version..=self.last.version
    }

    /// Whether it may have a vintage from `start` up to, but without, `end`.
    pub fn overlaps(&self, start: Place, end: Place) -> bool {
        self.first < end && start <= self.last
    }

    pub fn is_withdrawn(&self, at: u64) -> bool {
        self.withdrawn_by.is_some_and(|commit| commit <= at)
    }
}

/// The vintages of a bundle. Releases that are held in an entry of this kind lack their columns,
/// which the bundle's entries in its pages have.
#[derive(Debug, Clone, Encode, Decode)]
pub(crate) struct BundledVintages {
    pub bundle: Bundle,
    /// For each vintage. `None` where each was fetched at its as_of.
    pub fetched_at: Option<Numbers>,
    pub source: Option<Arc<str>>,
    pub source_url: Option<Arc<str>>,
    pub columns: Arc<[VintageColumn]>,
}
