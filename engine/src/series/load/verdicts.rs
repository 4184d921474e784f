//! What becomes of each row and each vintage, where a load compares many vintages at once.

use std::ops::Range;

use vintagedb_format::RowId;

use super::given::Given;
use crate::Result;
use crate::schema::{NEWEST, Place, Tie, VintageEntry};
use crate::series::held::HeldRows;
use crate::series::provenance::Provenance;
use crate::series::reader::Reader;
use crate::series::write::{Baseline, brings_columns, changes_columns};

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
pub(super) struct Past<'a> {
    pub reader: Reader<'a>,
    /// Its bound is not used.
    pub baseline: Baseline<'a>,
    pub tie: Tie,
    pub given: &'a Given,
    pub held: HeldRows,
    pub provenance: Vec<Provenance>,
}

impl Past<'_> {
    /// The verdicts on the first given vintages: on those that need to be written by themselves,
    /// or else on those that do not.
    pub fn leading_verdicts(&self) -> Result<Vec<Verdict>> {
        let start = Place::before(self.given.as_ofs[0]);
        let symbol = self.baseline.symbol.id;
        let mut stored = self.reader.vintages(symbol, start, Place::LAST).peekable();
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
            let verdict = self.verdict(rows, rows_stated)?;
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

    /// `rows_stated` counts those of the live vintages with its as_of, if there are any.
    fn verdict(&self, vintage: Range<usize>, rows_stated: Option<u64>) -> Result<Verdict> {
        let given = self.given;
        let baseline = Baseline {
            before: Place::after(given.as_ofs[vintage.start]),
            ..self.baseline
        };
        let rows = || vintage.clone().filter(|row| !given.is_superseded(*row));
        let all_repeat = |reconstructed| {
            rows().all(|row| {
                let repeats = |release| {
                    self.held
                        .is_repeated(release, &given.frame, row, reconstructed)
                };
                self.release_under(row).is_some_and(repeats)
            })
        };
        if let (Some(rows_stated), Tie::Replaces) = (rows_stated, self.tie) {
            // As if reconstructed, so that only the values decide.
            let differs = !all_repeat(true)
                || rows().count() as u64 != rows_stated
                || changes_columns(baseline, &given.columns);
            // Some of its keys may be new, and then those rows are stored.
            let may_bring_keys = differs && baseline.symbol.keys.is_some();
            return Ok(if may_bring_keys {
                Verdict::Backfill
            } else {
                Verdict::Exists { differs }
            });
        }
        if rows().all(|row| self.held.at(given.ids().at(row)).is_empty()) {
            return Ok(Verdict::Fresh);
        }
        let is_unchanged = all_repeat(baseline.reconstructed)
            && !brings_columns(
                self.reader,
                baseline,
                &given.frame.slice(vintage.clone()),
                &given.columns,
            )?;
        Ok(if is_unchanged {
            Verdict::Unchanged
        } else {
            Verdict::Backfill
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
