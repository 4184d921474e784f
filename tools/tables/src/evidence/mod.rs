//! What the cells of a column of text show of its type, gathered piece by piece.

mod marks;
mod numbers;
mod times;

use vintagedb::Error;

use crate::literals::{flag, list};
use crate::numbers::{could_be_number, is_amount};
use crate::{Reading, Sheet};
use numbers::NumberEvidence;
use times::TimeEvidence;

/// Whether a column is meant to hold numbers, or times, is judged by this many cells.
const NUMBER_SAMPLE: usize = 1000;
const TIME_SAMPLE: usize = 50;

/// Names the place of the cell at hand in an error, which is kept in case no later cell helps.
type Blame<'a> = &'a dyn Fn(Error) -> Error;

#[derive(Debug, Clone, Default)]
pub(crate) struct Evidence {
    /// Cells that are not missing.
    pub filled: usize,
    like_numbers: usize,
    like_times: usize,
    pub has_non_flags: bool,
    has_non_integers: bool,
    /// The length of the lists, while every cell is a list of that length.
    pub list_len: Option<usize>,
    pub numbers: NumberEvidence,
    pub times: TimeEvidence,
}

impl Evidence {
    pub fn is_mostly_numbers(&self) -> bool {
        self.like_numbers * 2 >= self.filled.min(NUMBER_SAMPLE)
    }

    pub fn is_all_numbers(&self) -> bool {
        self.like_numbers == self.filled.min(NUMBER_SAMPLE)
    }

    /// Whether every cell is an integer as a program writes it.
    pub fn is_all_integers(&self) -> bool {
        !self.has_non_integers
    }

    pub fn is_mostly_times(&self) -> bool {
        self.filled > 0 && self.like_times * 2 >= self.filled.min(TIME_SAMPLE)
    }

    pub fn observe(&mut self, sheet: &Sheet, at: usize, reading: &Reading) {
        let Some(texts) = sheet.columns[at].texts() else {
            return;
        };
        let stated_mark = reading.stated_mark();
        self.numbers.marks.start_piece(sheet.origin());
        let mut previous = None;
        for (row, cell) in texts.iter().enumerate() {
            let Some(cell) = cell else { continue };
            if reading.is_missing(cell) {
                continue;
            }
            self.count(cell, reading);
            if previous == Some(cell) {
                continue;
            }
            previous = Some(cell);

            let blame = |error| sheet.blame_cell(at, row, error);
            self.observe_literal(cell);
            if self.filled < NUMBER_SAMPLE || self.is_mostly_numbers() {
                self.numbers.observe(cell, stated_mark, &blame);
            }
            if self.filled < TIME_SAMPLE || self.is_mostly_times() {
                self.times.observe(cell, reading, &blame);
            }
        }
    }

    fn count(&mut self, cell: &str, reading: &Reading) {
        if self.filled < NUMBER_SAMPLE && (could_be_number(cell) || is_amount(cell)) {
            self.like_numbers += 1;
        }
        if self.filled < TIME_SAMPLE && reading.could_be_time(cell) {
            self.like_times += 1;
        }
        self.filled += 1;
    }

    fn observe_literal(&mut self, cell: &str) {
        self.has_non_flags = self.has_non_flags || flag(cell).is_none();
        self.has_non_integers = self.has_non_integers || cell.trim().parse::<i64>().is_err();
        let list_len = || list(cell).map(|items| items.len());
        if self.filled == 1 {
            self.list_len = list_len();
        } else if self.list_len.is_some() && self.list_len != list_len() {
            self.list_len = None;
        }
    }
}
