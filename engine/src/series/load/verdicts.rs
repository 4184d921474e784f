//! What becomes of each row and each vintage, where a load compares many vintages at once.

use std::ops::Range;

use vintagedb_format::{IdList, RowId};

use super::given::Given;
use crate::Result;
use crate::schema::{NEWEST, Place, Tie, VintageEntry};
use crate::series::baseline::Baseline;
use crate::series::held::HeldRows;
use crate::series::provenance::Provenance;
use crate::series::reader::Reader;
use crate::series::write::{brings_columns, changes_columns};

/// What a row does to the series.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Fate {
    Changes,
    Restates,
    /// It is not stored.
    Dropped,
}

/// The given rows by id, and then by as_of.
pub(super) fn by_id(given: &Given) -> Vec<usize> {
    if given.ids_rise {
        return (0..given.len()).collect();
    }
    // Each vintage is a sorted run already, and this sort merges runs.
    let mut order: Vec<(RowId, usize)> = given.ids().iter().zip(0..).collect();
    order.sort_by_key(|(id, _)| *id);
    order.into_iter().map(|(_, row)| row).collect()
}

/// Finds the rows that only repeat the one before them: an earlier given row, or else the last one
/// that is held. `order` is from [`by_id`].
pub(super) fn find_restated(
    fates: &mut [Fate],
    order: &[usize],
    given: &Given,
    held: &HeldRows,
    reconstructed: bool,
) {
    if given.ids_rise && held.is_empty() {
        return;
    }
    let ids = given.ids();
    for rows in order.chunk_by(|row, next| ids.at(*row) == ids.at(*next)) {
        let mut earlier = None;
        for &row in rows {
            if fates[row] == Fate::Dropped {
                continue;
            }
            let repeats_held =
                |release| held.is_repeated(release, &given.frame, row, reconstructed);
            let is_repeated = match earlier.replace(row) {
                Some(earlier) => given.same(row, earlier),
                None => held.at(ids.at(row)).last().is_some_and(repeats_held),
            };
            if is_repeated {
                fates[row] = Fate::Restates;
            }
        }
    }
}

/// What a vintage is to the symbol that already has later ones.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Verdict {
    Exists {
        differs: bool,
    },
    Unchanged,
    /// The symbol never held any of its rows, so no later vintage needs a repair.
    Fresh,
    /// It has to be written by itself.
    Backfill,
}

/// A symbol's whole history in the span of some given rows.
pub(super) struct HeldHistory<'a> {
    pub reader: Reader<'a>,
    /// Its bound is not used.
    pub baseline: Baseline<'a>,
    pub tie: Tie,
    pub given: &'a Given,
    pub held: HeldRows,
    pub provenance: Vec<Provenance>,
}

impl HeldHistory<'_> {
    /// The verdicts on the first given vintages: on those that need to be written by themselves,
    /// or else on those that do not.
    pub fn leading_verdicts(&self) -> Result<Vec<Verdict>> {
        let start = Place::before(self.given.as_ofs[0]);
        let symbol = self.baseline.symbol.id;
        let mut stored = self.reader.vintages(symbol, start, Place::LAST).peekable();
        let may_be_fresh = !self.may_remove_between_repeats(start)?;
        let mut verdicts = Vec::<Verdict>::new();
        for rows in self.given.vintages() {
            let as_of = self.given.as_ofs[rows.start];
            let is_due =
                |next: &Result<VintageEntry>| !matches!(next, Ok(it) if it.place.as_of > as_of);
            let mut rows_stated = None;
            while let Some(vintage) = stored.next_if(is_due).transpose()? {
                if vintage.place.as_of == as_of && vintage.is_live(NEWEST) {
                    *rows_stated.get_or_insert(0) += vintage.rows_stated();
                }
            }
            let verdict = match rows_stated {
                Some(stated) if self.tie == Tie::Replaces => self.against_existing(rows, stated),
                _ if may_be_fresh && self.is_new(rows.clone()) => Verdict::Fresh,
                _ => self.against_earlier(rows)?,
            };
            let is_backfill = |verdict: &Verdict| *verdict == Verdict::Backfill;
            if verdicts
                .first()
                .is_some_and(|first| is_backfill(first) != is_backfill(&verdict))
            {
                break;
            }
            verdicts.push(verdict);
        }
        Ok(verdicts)
    }

    /// Whether a stored vintage has a say about an id that was never held, and that several given rows
    /// have. That is a removal, which no history lists, and a row after it is no repeat of one before.
    fn may_remove_between_repeats(&self, start: Place) -> Result<bool> {
        if self.given.ids_rise {
            return Ok(false);
        }
        let mut ids = Vec::from_iter(self.given.ids().iter());
        ids.sort();
        let repeated = ids.chunk_by(RowId::eq).filter(|same| same.len() > 1);
        let is_never_held = |id: &RowId| self.held.at(*id).is_empty();
        let ids = IdList::from_iter(repeated.map(|same| same[0]).filter(is_never_held));
        let symbol = self.baseline.symbol.id;
        Ok(self
            .reader
            .vintage_stating(symbol, start, ids.ids())?
            .is_some())
    }

    /// The rows of a given vintage that count.
    fn rows(&self, vintage: Range<usize>) -> impl Iterator<Item = usize> {
        vintage.filter(|row| !self.given.is_superseded(*row))
    }

    fn is_new(&self, vintage: Range<usize>) -> bool {
        let ids = self.given.ids();
        self.rows(vintage)
            .all(|row| self.held.at(ids.at(row)).is_empty())
    }

    fn repeats_held(&self, vintage: Range<usize>, reconstructed: bool) -> bool {
        let frame = &self.given.frame;
        self.rows(vintage).all(|row| {
            let repeats = |release| self.held.is_repeated(release, frame, row, reconstructed);
            self.release_under(row).is_some_and(repeats)
        })
    }

    fn baseline_of(&self, vintage: &Range<usize>) -> Baseline<'_> {
        Baseline {
            before: Place::after(self.given.as_ofs[vintage.start]),
            ..self.baseline
        }
    }

    /// `rows_stated` counts those of the live vintages with its as_of.
    fn against_existing(&self, vintage: Range<usize>, rows_stated: u64) -> Verdict {
        let baseline = self.baseline_of(&vintage);
        // As if reconstructed, so that only the values decide.
        let differs = !self.repeats_held(vintage.clone(), true)
            || self.rows(vintage).count() as u64 != rows_stated
            || changes_columns(baseline, &self.given.columns);
        // Some of its keys may be new, and then those rows are stored.
        if differs && baseline.symbol.keys.is_some() {
            return Verdict::Backfill;
        }
        Verdict::Exists { differs }
    }

    fn against_earlier(&self, vintage: Range<usize>) -> Result<Verdict> {
        let baseline = self.baseline_of(&vintage);
        if !self.repeats_held(vintage.clone(), baseline.reconstructed) {
            return Ok(Verdict::Backfill);
        }
        let frame = self.given.frame.slice(vintage);
        let has_news = brings_columns(self.reader, baseline, &frame, &self.given.columns)?;
        Ok(if has_news {
            Verdict::Backfill
        } else {
            Verdict::Unchanged
        })
    }

    /// The last release of a given row's id that is known at its as_of.
    fn release_under(&self, row: usize) -> Option<usize> {
        let releases = self.held.at(self.given.ids().at(row));
        let is_known = |release: &Provenance| release.place.as_of <= self.given.as_ofs[row];
        let known = self.provenance[releases.clone()].partition_point(is_known);
        releases.take(known).next_back()
    }
}
