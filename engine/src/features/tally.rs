//! Aggregating the values of some rows.
//!
//! A few rows are gone through in order. Many are cut in two at the highest bit in which their times
//! differ, again and again, and the parts' tallies are kept for the next request. So a long window
//! costs the logarithm of its rows. And since the cuts follow from those rows alone, a float comes
//! out the same to its last bit, whatever else is asked for or stored.

use std::ops::Range;

use vintagedb_format::{Column, ColumnType};

use super::feature::Aggregate;
use crate::columns::{float_at, integer_at};
use crate::series::{Pick, SeriesTail};

/// Up to this many rows are gone through in order.
const FEW_ROWS: usize = 64;

/// What is kept of some values. Which fields count depends on the aggregate.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Tally {
    pub count: usize,
    /// Their sum, their product, or the picked one. For a standard deviation, their mean.
    pub float: f64,
    /// The sum of their squared distances from that mean.
    pub squares: f64,
    /// The sum or the picked one, of values that are no floats.
    pub integer: i128,
    /// Whether that sum has passed 128 bits.
    pub has_overflowed: bool,
    pub pick: Pick,
}

/// The rows of a slot whose times agree in all but so many low bits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct TallyPart {
    slot: u64,
    low_bits: u32,
    high: u128,
}

impl TallyPart {
    fn new(slot: u64, low_bits: u32, time: i64) -> Self {
        Self {
            slot,
            low_bits,
            // Counted from the earliest time, so that those before and after 1970 share a part.
            high: u128::from(time.abs_diff(i64::MIN)) >> low_bits,
        }
    }
}

/// The tally that was last made within a part: of so many rows, from one on.
struct Kept {
    first: Pick,
    rows: usize,
    tally: Tally,
}

/// Makes the tallies of one feature, over one column of the blocks of one symbol.
pub(super) struct Tallier {
    aggregate: Aggregate,
    column: usize,
    is_float: bool,
    kept: foldhash::HashMap<TallyPart, Kept>,
    /// Each number of low bits that a kept part has had.
    kept_sizes: Vec<u32>,
    /// No kept tally has a later row.
    kept_until: i64,
}

impl Tallier {
    pub fn new(aggregate: Aggregate, column: usize, ty: &ColumnType) -> Self {
        Self {
            aggregate,
            column,
            is_float: matches!(ty, ColumnType::Float(_) | ColumnType::Null),
            kept: foldhash::HashMap::default(),
            kept_sizes: Vec::new(),
            kept_until: i64::MIN,
        }
    }

    pub fn is_float(&self) -> bool {
        self.is_float
    }

    /// Whether it has to hear of the rows that change.
    pub fn keeps_any(&self) -> bool {
        !self.kept.is_empty()
    }

    /// Forgets what it knows of a row that was added, revised or removed.
    pub fn forget(&mut self, slot: u64, time: i64) {
        if time > self.kept_until {
            return;
        }
        for low_bits in &self.kept_sizes {
            self.kept.remove(&TallyPart::new(slot, *low_bits, time));
        }
    }

    pub fn tally(&mut self, tail: &SeriesTail, slot: u64, rows: Range<usize>) -> Tally {
        if rows.len() <= FEW_ROWS {
            return self.in_order(tail, rows);
        }
        let first_time = tail.time(rows.start);
        let last_time = tail.time(rows.end - 1);
        let low_bits = i64::BITS - (first_time ^ last_time).leading_zeros();
        let part = TallyPart::new(slot, low_bits, first_time);
        let first = tail.pick(rows.start);
        if let Some(kept) = self.kept.get(&part)
            && kept.first == first
            && kept.rows == rows.len()
        {
            return kept.tally;
        }
        let tally = if low_bits == 0 {
            self.in_order(tail, rows.clone())
        } else {
            let half = |time: i64| time >> (low_bits - 1);
            let cut = tail.partition_point(|time| half(time) <= half(first_time));
            let earlier = self.tally(tail, slot, rows.start..cut);
            let later = self.tally(tail, slot, cut..rows.end);
            self.joined(earlier, later)
        };
        let rows = rows.len();
        self.kept.insert(part, Kept { first, rows, tally });
        self.kept_until = self.kept_until.max(last_time);
        if !self.kept_sizes.contains(&low_bits) {
            self.kept_sizes.push(low_bits);
        }
        tally
    }

    fn in_order(&self, tail: &SeriesTail, rows: Range<usize>) -> Tally {
        let mut tally = Tally::default();
        let is_added = matches!(self.aggregate, Aggregate::Sum | Aggregate::Mean);
        if self.aggregate == Aggregate::Std || (is_added && self.is_float) {
            tail.each_value(rows.clone(), self.column, |values, pick| {
                tally.count += 1;
                tally.float += float_at(values, pick.row);
            });
        } else if is_added {
            tail.each_value(rows.clone(), self.column, |values, pick| {
                let (sum, overflows) = tally.integer.overflowing_add(integer_at(values, pick.row));
                tally.count += 1;
                tally.integer = sum;
                tally.has_overflowed |= overflows;
            });
        } else {
            tail.each_value(rows.clone(), self.column, |values, pick| {
                tally = self.joined(tally, self.of_one(values, pick));
            });
        }
        // A second pass keeps the digits that a sum of squares would lose.
        if self.aggregate == Aggregate::Std && tally.count > 0 {
            tally.float /= tally.count as f64;
            tail.each_value(rows, self.column, |values, pick| {
                tally.squares += (float_at(values, pick.row) - tally.float).powi(2);
            });
        }
        tally
    }

    #[inline]
    fn of_one(&self, values: &Column, pick: Pick) -> Tally {
        let mut tally = Tally {
            count: 1,
            pick,
            ..Tally::default()
        };
        match self.aggregate {
            Aggregate::Count | Aggregate::First | Aggregate::Last => {}
            Aggregate::Prod => tally.float = float_at(values, pick.row),
            _ if self.is_float => tally.float = float_at(values, pick.row),
            _ => tally.integer = integer_at(values, pick.row),
        }
        tally
    }

    #[inline]
    fn joined(&self, earlier: Tally, later: Tally) -> Tally {
        if earlier.count == 0 || later.count == 0 {
            return if earlier.count == 0 { later } else { earlier };
        }
        let count = earlier.count + later.count;
        let size = |tally: Tally| (tally.float, tally.integer);
        // A NaN is greater and less than any number, as it makes every other aggregate NaN.
        let later_if = |is_better: bool| match is_better || later.float.is_nan() {
            true => later,
            false => earlier,
        };
        let mut joined = earlier;
        match self.aggregate {
            Aggregate::Count | Aggregate::First => {}
            Aggregate::Last => joined = later,
            Aggregate::Min => joined = later_if(size(later) < size(earlier)),
            Aggregate::Max => joined = later_if(size(later) > size(earlier)),
            Aggregate::Prod => joined.float *= later.float,
            Aggregate::Sum | Aggregate::Mean => {
                let (sum, overflows) = earlier.integer.overflowing_add(later.integer);
                joined.float += later.float;
                joined.integer = sum;
                joined.has_overflowed |= overflows || later.has_overflowed;
            }
            Aggregate::Std => {
                let gap = later.float - earlier.float;
                let share = later.count as f64 / count as f64;
                joined.float += gap * share;
                joined.squares += later.squares + gap * gap * earlier.count as f64 * share;
            }
        }
        Tally { count, ..joined }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::series::Block;

    /// The times and the values are both the numbers from -500 on.
    fn block(changed: Option<(usize, i64)>) -> Block {
        let times = Vec::from_iter(-500..500_i64);
        let mut words = Vec::from_iter(times.iter().map(|time| *time as u64));
        if let Some((row, value)) = changed {
            words[row] = value as u64;
        }
        Block {
            times: times.into(),
            columns: vec![Column::new(ColumnType::INT64, words)],
        }
    }

    fn tally(tallier: &mut Tallier, block: &Block, rows: Range<usize>) -> Tally {
        let all = Vec::from_iter(0..1000);
        tallier.tally(&SeriesTail::of_block(block, &all), 0, rows)
    }

    #[test]
    fn kept_parts_serve_later_windows_until_a_row_of_theirs_changes() {
        let mut tallier = Tallier::new(Aggregate::Sum, 0, &ColumnType::INT64);
        for start in [0, 3, 250] {
            let sum = tally(&mut tallier, &block(None), start..990).integer;
            assert_eq!(sum, (start as i128 - 500..490).sum());
        }
        let revised = block(Some((600, 0)));
        assert_eq!(tally(&mut tallier, &revised, 1..1000).integer, 0);
        tallier.forget(0, 100);
        assert_eq!(tally(&mut tallier, &revised, 1..1000).integer, -100);
    }

    #[test]
    fn the_squares_of_parts_add_up_to_those_of_the_whole() {
        let mut tallier = Tallier::new(Aggregate::Std, 0, &ColumnType::INT64);
        let whole = tally(&mut tallier, &block(None), 0..1000);
        assert!((whole.squares - 83_333_250.0).abs() < 1e-3);
    }
}
