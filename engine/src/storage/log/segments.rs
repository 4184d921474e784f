//! A log's segments, of which only a few are open at a time.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use super::segment::Segment;

/// Where the segments start, and the ones that were last opened.
///
/// Each open one holds a file descriptor and a mapping, and a large store has thousands.
pub(super) struct Segments {
    bases: BTreeSet<u64>,
    /// The one that was opened last comes last.
    open: VecDeque<Arc<Segment>>,
    most_open: usize,
}

impl Segments {
    pub fn new(most_open: usize) -> Self {
        Self {
            bases: BTreeSet::new(),
            open: VecDeque::new(),
            most_open,
        }
    }

    pub fn bases(&self) -> &BTreeSet<u64> {
        &self.bases
    }

    pub fn find_open(&self, base: u64) -> Option<Arc<Segment>> {
        self.open.iter().rfind(|open| open.base == base).cloned()
    }

    /// Takes in a segment that was just opened, unless another thread has done so meanwhile. The
    /// first and the last always stay open: one tells this store from another at its path, and every
    /// read looks at the other.
    pub fn add(&mut self, segment: Segment) -> Arc<Segment> {
        if let Some(open) = self.find_open(segment.base) {
            return open;
        }
        self.bases.insert(segment.base);
        let may_close =
            |open: &Arc<Segment>| open.base > 0 && self.bases.last() != Some(&open.base);
        if self.open.len() >= self.most_open
            && let Some(oldest) = self.open.iter().position(may_close)
        {
            self.open.remove(oldest);
        }
        let segment = Arc::new(segment);
        self.open.push_back(segment.clone());
        segment
    }
}
