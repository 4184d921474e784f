//! Answering one feature for one request after another.

use std::ops::Range;

use arrow_buffer::NullBufferBuilder;
use vintagedb_format::{Column, ColumnBuilder, ColumnType, Field};

use super::answers::Progress;
use super::feature::Aggregate;
use super::rule::Rule;
use super::tail::Tail;
use super::tally::{Tallier, Tally};
use crate::Result;

pub(super) struct Evaluator<'a> {
    rule: &'a Rule,
    /// The position of its column in the blocks.
    column: usize,
    /// What a decimal's integer is divided by, and otherwise 1.
    divisor: f64,
    pub tallier: Tallier,
    out: Out,
    /// The furthest that any request has come.
    progress: Progress,
}

/// The answers so far.
enum Out {
    /// Values of the column itself.
    Picked(ColumnBuilder),
    Computed {
        ty: ColumnType,
        words: Vec<u64>,
        nulls: NullBufferBuilder,
    },
}

impl<'a> Evaluator<'a> {
    /// `field` is the column of the blocks at a position.
    pub fn new(rule: &'a Rule, column: usize, field: &Field) -> Result<Self> {
        use Aggregate::{First, Last, Max, Min};
        let ty = rule.result_type(field)?;
        let aggregate = rule.aggregate.unwrap_or(Last);
        Ok(Self {
            rule,
            column,
            divisor: match field.ty {
                ColumnType::Decimal(_, scale) => 10_f64.powi(scale.into()),
                _ => 1.0,
            },
            tallier: Tallier::new(aggregate, column, &field.ty),
            out: match aggregate {
                First | Last | Min | Max => Out::Picked(ColumnBuilder::new(ty, Vec::new())),
                _ => Out::Computed {
                    ty,
                    words: Vec::new(),
                    nulls: NullBufferBuilder::new(0),
                },
            },
            progress: Progress::NoRow,
        })
    }

    /// Adds the answer for the rows of one slot up to a time.
    pub fn answer(&mut self, tail: &Tail, slot: u64, time: i64) -> Result<()> {
        let rows = self.rule.rows(tail, time);
        let tally = (self.tallier).tally(tail, slot, rows.clone().unwrap_or_default());
        let has_value = self.has_value(&tally);
        self.progress = self.progress.max(match has_value {
            true => Progress::Value,
            false => self.why_null(tail, rows),
        });
        let number = match self.out {
            Out::Computed { .. } if has_value => self.number(&tally)?,
            _ => 0,
        };
        match &mut self.out {
            Out::Picked(out) if has_value => {
                let row = tally.pick.row;
                out.push_rows(tail.column_of(tally.pick, self.column), row..row + 1);
            }
            Out::Picked(out) => out.push_nulls(1),
            Out::Computed { ty, words, nulls } => {
                words.extend(&[number as u64, (number >> 64) as u64][..ty.words_per_row()]);
                nulls.append(has_value);
            }
        }
        Ok(())
    }

    fn has_value(&self, tally: &Tally) -> bool {
        let least = match self.rule.aggregate {
            Some(Aggregate::Count) => return true,
            Some(Aggregate::Sum | Aggregate::Prod) => 0,
            Some(Aggregate::Std) => 2,
            _ => 1,
        };
        tally.count >= least.max(self.rule.min_count)
    }

    fn why_null(&self, tail: &Tail, rows: Option<Range<usize>>) -> Progress {
        match rows {
            None if tail.len() == 0 => Progress::NoRow,
            None => Progress::OnlyOldRows,
            Some(rows) if rows.len() < self.rule.min_count => Progress::TooFewRows,
            Some(_) => Progress::TooFewValues,
        }
    }

    /// The bits of a computed answer.
    fn number(&self, tally: &Tally) -> Result<i128> {
        let count = tally.count as f64;
        let is_float = self.tallier.is_float();
        let float = match self.rule.aggregate {
            Some(Aggregate::Count) => return Ok(tally.count as i128),
            Some(Aggregate::Sum) if !is_float => return self.exact_sum(tally),
            Some(Aggregate::Mean) if tally.has_overflowed => return Err(too_large()),
            Some(Aggregate::Mean) if !is_float => tally.integer as f64 / self.divisor / count,
            Some(Aggregate::Mean) => tally.float / count,
            Some(Aggregate::Std) => (tally.squares / (count - 1.0)).sqrt(),
            Some(Aggregate::Prod) if tally.count == 0 => 1.0,
            _ => tally.float,
        };
        Ok(float.to_bits().into())
    }

    fn exact_sum(&self, tally: &Tally) -> Result<i128> {
        let fits = match self.out {
            Out::Computed {
                ty: ColumnType::Decimal(digits, _),
                ..
            } => tally.integer.unsigned_abs() < 10_u128.pow(digits.into()),
            _ => i64::try_from(tally.integer).is_ok(),
        };
        if fits && !tally.has_overflowed {
            return Ok(tally.integer);
        }
        Err(too_large())
    }

    /// A row for each answer, and how far the best of them came.
    pub fn finish(self) -> (Column, Progress) {
        let column = match self.out {
            Out::Picked(out) => out.finish(),
            Out::Computed {
                ty,
                words,
                mut nulls,
            } => Column {
                nulls: nulls.finish(),
                ..Column::new(ty, words)
            },
        };
        (column, self.progress)
    }
}

fn too_large() -> crate::Error {
    invalid!("a sum is too large for its type; take fewer rows, or store the column as floats")
}
