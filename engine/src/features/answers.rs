//! A feature's answers, as the passes make them and then in the order of the requests.

use std::sync::Arc;

use arrow_array::ArrayRef;
use vintagedb_format::{Column, ColumnBuilder, ColumnType, Field};

use super::evaluator::{Evaluator, Progress};
use super::feature::Aggregate;
use super::lookup::Wanted;
use crate::columns::{cast, to_arrow};
use crate::series::{Requests, common_type};
use crate::{ReadOptions, Result, Warning};

/// A request, and the position of its answer. Requests that ask the same share one.
#[derive(Clone, Copy)]
pub(super) struct Answered {
    pub request: u32,
    pub answer: u32,
}

/// The answers to some of the requests.
pub(super) struct Share {
    column: Column,
    requests: Arc<[Answered]>,
    progress: Progress,
}

impl Share {
    pub fn new(evaluator: Evaluator, requests: Arc<[Answered]>) -> Self {
        let (column, progress) = evaluator.finish();
        Self {
            column,
            requests,
            progress,
        }
    }
}

pub(super) struct Answers<'a> {
    pub wanted: &'a Wanted<'a>,
    ty: ColumnType,
    shares: Vec<Share>,
    progress: Progress,
}

impl<'a> Answers<'a> {
    /// Refuses a column that the feature cannot be made of.
    pub fn new(wanted: &'a Wanted<'a>, field: &Field) -> Result<Self> {
        Ok(Self {
            wanted,
            ty: wanted.rule.result_type(field)?,
            shares: Vec::new(),
            progress: Progress::NoSymbol,
        })
    }

    /// Notes how far some request came that has no answer.
    pub fn note(&mut self, progress: Progress) {
        self.progress = self.progress.max(progress);
    }

    pub fn add(&mut self, share: Share) {
        self.note(share.progress);
        self.shares.push(share);
    }

    /// What a request without any row gets, where that is not null.
    fn of_no_rows(&self, ty: &ColumnType) -> Option<Column> {
        let word = match (self.wanted.rule.aggregate?, self.wanted.rule.min_count) {
            (Aggregate::Count, _) | (Aggregate::Sum, 0) => 0,
            (Aggregate::Prod, 0) => 1_f64.to_bits(),
            _ => return None,
        };
        Some(Column::new(ty.clone(), vec![word; ty.words_per_row()]))
    }

    /// The type that holds all shares. Those of a panel that was replaced may differ.
    fn common_type(&self) -> Result<ColumnType> {
        let mut types = self.shares.iter().map(|share| &share.column.ty);
        types.try_fold(self.ty.clone(), |all, own| {
            common_type(&all, own).ok_or_else(|| unlike(&all, own))
        })
    }

    /// A row for each request.
    pub fn in_order(self, requests: usize) -> Result<ArrayRef> {
        let column = self.column(requests);
        to_arrow(&column.map_err(|error| self.wanted.blame(error))?)
    }

    fn column(&self, requests: usize) -> Result<Column> {
        let ty = self.common_type()?;
        let mut all = ColumnBuilder::new(ty.clone(), Vec::new());
        match self.of_no_rows(&ty) {
            Some(value) => all.push_rows(&value, 0..1),
            None => all.push_nulls(1),
        }
        let mut positions = vec![0; requests];
        let mut earlier = 1;
        for Share {
            column, requests, ..
        } in &self.shares
        {
            let typed = cast(column, &ty).map_err(|_| unlike(&ty, &column.ty))?;
            all.push_rows(&typed, 0..typed.rows());
            for Answered { request, answer } in requests.iter() {
                positions[*request as usize] = earlier + *answer as usize;
            }
            earlier += typed.rows();
        }
        Ok(all.finish().take(&positions))
    }

    /// Says why, if the feature is null in every row.
    pub fn warning(&self, requests: &Requests, read: &ReadOptions) -> Option<Warning> {
        let Wanted { name, feature, .. } = self.wanted;
        let source = &feature.source;
        let symbol = self.wanted.symbol_for(requests.symbols.first()?);
        let reason = match self.progress {
            _ if self.of_no_rows(&self.ty).is_some() => return None,
            Progress::Value => return None,
            Progress::NoSymbol => {
                format!("{source:?} has none of the symbols asked for, such as {symbol:?}")
            }
            Progress::NotYetKnown if read.exclude_reconstructed => format!(
                "all that {source:?} has of these symbols is reconstructed, or became known after \
                 the last request"
            ),
            Progress::NotYetKnown => {
                format!(
                    "all that {source:?} has of these symbols became known after the last request"
                )
            }
            // To tell these causes apart would give away which keys come later.
            Progress::NoRow => format!(
                "no request finds a known row of {source:?} that has its keys or labels and is \
                 recent enough"
            ),
            Progress::TooFewRows => "no request has enough known rows before it".into(),
            Progress::TooFewValues => {
                format!("its rows have too few values in {:?}", feature.column)
            }
        };
        Some(Warning::null_feature(name, &reason))
    }
}

fn unlike(one: &ColumnType, other: &ColumnType) -> crate::Error {
    invalid!("it is {one} at some requests' as_ofs and {other} at others; ask for them apart")
}
