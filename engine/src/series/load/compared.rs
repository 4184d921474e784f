//! Dealing a symbol's compared vintages out to bundles.

use vintagedb_format::{Column, Stamps, limits};

use super::given::Given;
use super::verdicts::{Fate, by_id, find_restated};
use crate::Tuning;
use crate::series::bundles::ReleaseFrame;
use crate::series::held::HeldRows;
use crate::series::options::LoadReceipt;

/// The vintages that a plan is made of, with what is known of them so far.
pub(super) struct Compared {
    pub given: Given,
    pub fates: Vec<Fate>,
    /// The rows by id.
    order: Vec<usize>,
    pub receipt: LoadReceipt,
    /// The columns in which they null a value by lacking them.
    pub nulled_columns: Vec<String>,
}

impl Compared {
    pub fn new(given: Given) -> Self {
        let fate = |row| match given.is_superseded(row) {
            true => Fate::Dropped,
            false => Fate::Changes,
        };
        let fates: Vec<Fate> = (0..given.len()).map(fate).collect();
        let receipt = LoadReceipt {
            duplicates_dropped: count(&fates, Fate::Dropped) as u64,
            ..LoadReceipt::default()
        };
        Self {
            order: by_id(&given),
            given,
            fates,
            receipt,
            nulled_columns: Vec::new(),
        }
    }

    pub fn find_restated(&mut self, held: &HeldRows, reconstructed: bool) {
        find_restated(
            &mut self.fates,
            &self.order,
            &self.given,
            held,
            reconstructed,
        );
    }

    /// Counts the vintages that change nothing, and deals the others out to bundles of about a page
    /// each. Returns the changed and the restated rows of each bundle.
    pub fn share_out(&mut self, tuning: &Tuning) -> Vec<(ReleaseFrame, Stamps)> {
        let mut shares = Vec::<Share>::new();
        // For each row that is stored, its bundle and its vintage there.
        let mut homes = vec![None; self.given.len()];
        let mut changed_so_far = 0;
        let mut stated_so_far = 0;
        for vintage in self.given.vintages() {
            let fates = &self.fates[vintage.clone()];
            let changed = count(fates, Fate::Changes);
            if changed == 0 {
                self.receipt.unchanged += u64::from(fates.contains(&Fate::Restates));
                continue;
            }
            changed_so_far += changed;
            stated_so_far += fates.len();
            let is_full = changed_so_far > tuning.page_rows || stated_so_far > limits::BLOCK_ROWS;
            if shares.is_empty() || is_full {
                shares.push(Share::default());
                changed_so_far = changed;
                stated_so_far = fates.len();
            }
            let last = shares.len() - 1;
            homes[vintage].fill(Some((last as u32, shares[last].vintages)));
            shares[last].vintages += 1;
        }
        if let [only] = &mut shares[..] {
            only.changed.reserve(changed_so_far);
        }
        for &row in &self.order {
            let Some((share, vintage)) = homes[row] else {
                continue;
            };
            let share = &mut shares[share as usize];
            match self.fates[row] {
                Fate::Changes => share.changed.push(row, vintage),
                Fate::Restates => share.restated.push(row, vintage),
                Fate::Dropped => {}
            }
        }
        let given = &self.given;
        let rows = |share: &Share| (share.changed.frame(given), share.restated.stamps(given));
        shares.iter().map(rows).collect()
    }
}

fn count(fates: &[Fate], wanted: Fate) -> usize {
    fates.iter().filter(|fate| **fate == wanted).count()
}

/// The given rows that go into one bundle.
#[derive(Default)]
struct Share {
    vintages: u32,
    changed: Picked,
    restated: Picked,
}

/// Some given rows, and the vintage of each.
#[derive(Default)]
struct Picked {
    rows: Vec<usize>,
    vintages: Vec<i64>,
}

impl Picked {
    fn reserve(&mut self, rows: usize) {
        self.rows.reserve(rows);
        self.vintages.reserve(rows);
    }

    #[inline]
    fn push(&mut self, row: usize, vintage: u32) {
        self.rows.push(row);
        self.vintages.push(vintage.into());
    }

    fn stamps(&self, given: &Given) -> Stamps {
        Stamps {
            ids: given.ids().take(self.rows.iter().copied()),
            as_ofs: self.rows.iter().map(|row| given.as_ofs[*row]).collect(),
            vintages: self.vintages.clone(),
        }
    }

    fn frame(&self, given: &Given) -> ReleaseFrame {
        let take = |(name, column): &(String, Column)| (name.clone(), column.take(&self.rows));
        let columns = &given.frame.columns;
        ReleaseFrame {
            stamps: self.stamps(given),
            columns: columns.iter().map(take).collect(),
        }
    }
}
