//! Answering one feature for one request after another.

use std::ops::Range;

use arrow_buffer::NullBufferBuilder;
use vintagedb_format::{Column, ColumnBuilder, ColumnType, Field};

use super::feature::Aggregate;
use super::rule::Rule;
use super::tally::{Tallier, Tally};
use crate::Result;
use crate::series::SeriesTail;

/// How far a request came on its way to a value. The furthest of all says why a feature is null.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Progress {
    NoSymbol,
    NotYetKnown,
    NoRow,
    TooFewRows,
    TooFewValues,
    Value,
}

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
    /// Texts, lists or decimals of the column itself.
    Picked(ColumnBuilder),
    /// Anything else. Writing its words is quicker than a builder.
    Words {
        ty: ColumnType,
        words: Vec<u64>,
        nulls: NullBufferBuilder,
    },
}

impl<'a> Evaluator<'a> {
    /// `field` is the column of the blocks at a position. It has room for so many answers.
    pub fn new(rule: &'a Rule, column: usize, field: &Field, room: usize) -> Result<Self> {
        use Aggregate::{First, Last, Max, Min};
        use ColumnType::{Decimal, List, Text};
        let ty = rule.result_type(field)?;
        let aggregate = rule.aggregate.unwrap_or(Last);
        let is_one_word = !matches!(ty, Text | List(..) | Decimal(..));
        Ok(Self {
            rule,
            column,
            divisor: match field.ty {
                Decimal(_, scale) => 10_f64.powi(scale.into()),
                _ => 1.0,
            },
            tallier: Tallier::new(aggregate, column, &field.ty),
            out: match aggregate {
                First | Last | Min | Max if !is_one_word => {
                    Out::Picked(ColumnBuilder::new(ty, Vec::new()))
                }
                _ => Out::Words {
                    ty,
                    words: Vec::with_capacity(room),
                    nulls: NullBufferBuilder::new(room),
                },
            },
            progress: Progress::NoRow,
        })
    }

    /// Adds the answer for the rows of one slot up to a time.
    pub fn answer(&mut self, tail: &SeriesTail, slot: u64, time: i64) -> Result<()> {
        let rows = self.rule.rows(tail, time);
        let tally = match rows.clone().unwrap_or_default() {
            one if one.len() == 1 && self.rule.aggregate.is_none() => {
                let pick = tail.pick(one.start);
                Tally {
                    count: usize::from(!tail.column_of(pick, self.column).is_null(pick.row)),
                    pick,
                    ..Tally::default()
                }
            }
            rows => self.tallier.tally(tail, slot, rows),
        };
        let has_value = self.has_value(&tally);
        self.progress = self.progress.max(match has_value {
            true => Progress::Value,
            false => self.why_null(rows),
        });
        let number = match self.out {
            Out::Words { .. } if has_value => self.number(tail, &tally)?,
            _ => 0,
        };
        match &mut self.out {
            Out::Picked(out) if has_value => {
                let row = tally.pick.row;
                out.push_rows(tail.column_of(tally.pick, self.column), row..row + 1);
            }
            Out::Picked(out) => out.push_nulls(1),
            Out::Words { ty, words, nulls } => {
                words.push(number as u64);
                words.extend((ty.words_per_row() == 2).then_some((number >> 64) as u64));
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

    fn why_null(&self, rows: Option<Range<usize>>) -> Progress {
        match rows {
            None => Progress::NoRow,
            Some(rows) if rows.len() < self.rule.min_count => Progress::TooFewRows,
            Some(_) => Progress::TooFewValues,
        }
    }

    /// The bits of an answer.
    fn number(&self, tail: &SeriesTail, tally: &Tally) -> Result<i128> {
        use Aggregate::{First, Last, Max, Min};
        let count = tally.count as f64;
        let is_float = self.tallier.is_float();
        let float = match self.rule.aggregate {
            None | Some(First | Last | Min | Max) => {
                return Ok(tail.column_of(tally.pick, self.column).words[tally.pick.row].into());
            }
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
            Out::Words {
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
            Out::Words {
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
