//! The vintages of a bundle, one by one.

use std::ops::Range;

use vintagedb_format::Stamps;
use vintagedb_format::log::Data;

use super::read_releases;
use crate::schema::{BundledVintages, Place, Span, Status, Tie, VintageEntry};
use crate::storage::State;
use crate::{Error, Result, work};

/// What one vintage states.
#[derive(Clone, Copy, Default)]
struct VintageCounts {
    changed: u64,
    restated: u64,
    span: Option<Span>,
}

/// A bundle's vintages, decoded. They are numbered from 0.
pub(crate) struct VintageTable {
    pub entry: BundledVintages,
    pub as_ofs: Vec<i64>,
    pub fetched_at: Vec<i64>,
    pub commits: Vec<i64>,
    changed: Stamps,
}

fn read_stamps(state: &State, data: &Data) -> Result<Stamps> {
    Ok(read_releases(state, data.clone())?.stamps()?)
}

fn miscounted() -> Error {
    Error::index("a bundle has other vintages than its rows")
}

impl VintageTable {
    pub fn read(state: &State, entry: BundledVintages) -> Result<Self> {
        let commits = entry.bundle.commits.to_vec()?;
        let changed = read_stamps(state, &entry.bundle.changed)?;
        work::count_rows(changed.len() / 4);
        let mut as_ofs = vec![0; commits.len()];
        for (number, as_of) in changed.vintages.iter().zip(&changed.as_ofs) {
            *as_ofs.get_mut(*number as usize).ok_or_else(miscounted)? = *as_of;
        }
        let fetched_at = match &entry.fetched_at {
            Some(times) => times.to_vec()?,
            None => as_ofs.clone(),
        };
        Ok(Self {
            entry,
            as_ofs,
            fetched_at,
            commits,
            changed,
        })
    }

    pub fn place(&self, number: usize) -> Place {
        Place {
            as_of: self.as_ofs[number],
            version: self.entry.bundle.first.version + number as u64,
        }
    }

    /// The numbers of the vintages from `start` up to, but without, `end`.
    pub fn numbers(&self, start: Place, end: Place) -> Range<usize> {
        let count_before = |bound: Place| {
            let earlier = self.as_ofs.partition_point(|as_of| *as_of < bound.as_of);
            let tied = (earlier..self.as_ofs.len()).take_while(|at| self.place(*at) < bound);
            earlier + tied.count()
        };
        count_before(start)..count_before(end)
    }

    /// The numbers of the vintages from a version on.
    pub fn numbers_from(&self, version: u64) -> Range<usize> {
        let first = version.saturating_sub(self.entry.bundle.first.version);
        first as usize..self.commits.len()
    }

    /// The entries of the vintages with these numbers.
    pub fn entries(
        &self,
        state: &State,
        numbers: Range<usize>,
    ) -> Result<impl Iterator<Item = VintageEntry> + use<'_>> {
        let tallies = self.tallies(state, numbers.clone())?;
        let each = numbers.zip(tallies);
        Ok(each.map(|(number, tally)| self.entry_of(number, tally)))
    }

    fn tallies(&self, state: &State, numbers: Range<usize>) -> Result<Vec<VintageCounts>> {
        let mut tallies = vec![VintageCounts::default(); numbers.len()];
        let mut count = |stamps: &Stamps, counter: fn(&mut VintageCounts) -> &mut u64| {
            for (row, number) in stamps.vintages.iter().enumerate() {
                if let Some(tally) = tallies.get_mut((*number as usize).wrapping_sub(numbers.start))
                {
                    *counter(tally) += 1;
                    tally.span = Some(Span::of_one(stamps.ids.ids().at(row)).joined(tally.span));
                }
            }
        };
        count(&self.changed, |tally| &mut tally.changed);
        if let Some(data) = &self.entry.bundle.restated {
            count(&read_stamps(state, data)?, |tally| &mut tally.restated);
        }
        Ok(tallies)
    }

    fn entry_of(&self, number: usize, tally: VintageCounts) -> VintageEntry {
        let bundle = &self.entry.bundle;
        let reverted = bundle.withdrawn_by.map(|commit| (commit, Status::Reverted));
        VintageEntry {
            place: self.place(number),
            commit: self.commits[number] as u64,
            fetched_at: self.fetched_at[number],
            reconstructed: bundle.reconstructed,
            tie: Tie::LiesOver,
            source: self.entry.source.clone(),
            source_url: self.entry.source_url.clone(),
            columns: self.entry.columns.clone(),
            rows_changed: tally.changed,
            rows_restated: tally.restated,
            span: tally.span,
            extent: None,
            metadata: None,
            changes: Vec::from_iter(reverted),
        }
    }
}
