//! Noting the commits at which a compacted store cannot answer.

use std::collections::HashMap;
use std::ops::Range;

use vintagedb_format::log::{Record, Target};

use super::Compaction;
use crate::Result;
use crate::schema::Recorder;
use crate::store::Draft;

#[derive(Default)]
pub(super) struct Gaps {
    /// For each target, the commit until which reads would need something that was discarded.
    until: HashMap<Target, u64>,
    /// Every gap that was noted.
    all: Vec<Range<u64>>,
    vintages: u64,
    panel_changes: u64,
}

impl Gaps {
    /// Notes that this many vintages or changes are left out here. The note stands in the same
    /// commit, so that damage cannot part the two.
    pub fn note(
        &mut self,
        draft: &mut Draft,
        target: Target,
        gap: Range<u64>,
        count: u64,
    ) -> Result<()> {
        self.count(&target, count);
        let noted_until = self.until.entry(target.clone()).or_default();
        if *noted_until >= gap.end {
            return Ok(());
        }
        *noted_until = gap.end;
        self.record(draft, target, gap)
    }

    pub fn count(&mut self, target: &Target, count: u64) {
        match target {
            Target::Panel(_) => self.panel_changes += count,
            _ => self.vintages += count,
        }
    }

    /// Logs a gap, even if another covers it.
    pub fn record(&mut self, draft: &mut Draft, target: Target, gap: Range<u64>) -> Result<()> {
        let Range {
            start: from,
            end: to,
        } = gap;
        self.all.push(from..to);
        draft.record(Record::Discarded { target, from, to })
    }

    pub fn rename(&mut self, renamed: &Target, to: &str) {
        for (target, until) in std::mem::take(&mut self.until) {
            let held = self
                .until
                .entry(target.after_rename(renamed, to))
                .or_default();
            *held = until.max(*held);
        }
    }

    /// Whether what this commit says of a target may build on something that was discarded.
    pub fn lacks_its_base(&self, target: &Target, commit: u64) -> bool {
        self.until.get(target).is_some_and(|until| *until >= commit)
    }

    pub fn report(&self, commits: u64) -> Compaction {
        Compaction {
            commits,
            vintages_discarded: self.vintages,
            panel_changes_discarded: self.panel_changes,
        }
    }

    pub fn cover(&self, commit: u64) -> bool {
        self.all.iter().any(|gap| gap.contains(&commit))
    }
}
