//! The provenance that a frame read from a store carries, and keeps when it is loaded again.

use std::collections::BTreeMap;
use std::ops::Range;

use vintagedb_format::{Column, ColumnType};

use crate::columns::{cast, instants};
use crate::schema::Mode;
use crate::series::column_names::{FETCHED_AT, RECONSTRUCTED, RETRACTED, SOURCE, SOURCE_URL};
use crate::series::given_columns::{GivenColumns, GivenProvenance};
use crate::series::options::VintageOptions;
use crate::{Error, Period, Result, Time};

/// The columns that rows carry through the sort, in their types and as [`Carried::new`] expects
/// them. `retracted` is taken from the other columns if it is there.
pub(super) fn carry(set: &GivenProvenance, others: &mut GivenColumns) -> Result<Vec<Column>> {
    let source = typed(&set.source, SOURCE, ColumnType::Text)?;
    let source_url = typed(&set.source_url, SOURCE_URL, ColumnType::Text)?;
    let fetched_at = instants(&set.fetched_at, FETCHED_AT, Period::start)?;
    let fetched_at = Column::new(ColumnType::INT64, fetched_at.into_inner());
    let reconstructed = typed(&set.reconstructed, RECONSTRUCTED, ColumnType::Bool)?;
    let mut carried = vec![
        set.version.clone(),
        source,
        source_url,
        fetched_at,
        reconstructed,
    ];
    if others.has(RETRACTED) {
        let retracted = others.take(RETRACTED, "")?;
        carried.push(typed(&retracted, RETRACTED, ColumnType::Bool)?);
    }
    Ok(carried)
}

fn typed(column: &Column, name: &str, ty: ColumnType) -> Result<Column> {
    let given = &column.ty;
    let misfit = || invalid!("column {name:?} is {given}, and provenance needs {ty}");
    cast(column, &ty).map_err(|row| misfit().at_row(row))
}

/// The provenance of some rows of one vintage.
pub(super) struct Carried {
    version: Column,
    source: Column,
    source_url: Column,
    fetched_at: Column,
    reconstructed: Column,
    pub retracted: Option<Column>,
}

impl Carried {
    /// `None` where the rows carry none.
    pub fn new(mut columns: impl Iterator<Item = Column>) -> Option<Self> {
        Some(Self {
            version: columns.next()?,
            source: columns.next()?,
            source_url: columns.next()?,
            fetched_at: columns.next()?,
            reconstructed: columns.next()?,
            retracted: columns.next(),
        })
    }

    /// The options for the vintage. `numbers` are the rows' positions in the caller's frame.
    pub fn options(
        &self,
        numbers: &[u64],
        mode: Mode,
        given: &VintageOptions,
    ) -> Result<VintageOptions> {
        // Where several versions become one vintage, it has the last one's provenance.
        let last = (0..numbers.len())
            .max_by_key(|row| numbers[*row])
            .unwrap_or(0);
        if let Some(row) = (0..numbers.len()).find(|row| self.disagree(*row, last)) {
            return Err(disagreement().at_row(numbers[row] as usize));
        }
        let text = |column: &Column| (!column.is_null(last)).then(|| column.text(last).to_owned());
        let fetched_at = Time::from_nanos(self.fetched_at.words[last] as i64);
        Ok(VintageOptions {
            source: text(&self.source).or_else(|| given.source.clone()),
            source_url: text(&self.source_url).or_else(|| given.source_url.clone()),
            fetched_at: (!mode.is_dated_by_fetch()).then_some(fetched_at),
            reconstructed: given.reconstructed || is_set(&self.reconstructed, last),
            is_marked: true,
            ..given.clone()
        })
    }

    /// Whether some rows are one version that retracts nothing, and came as the first row did.
    pub fn are_like_first(&self, mut rows: Range<usize>, mode: Mode) -> bool {
        let start = rows.start;
        rows.all(|row| {
            self.version.same(row, &self.version, start)
                && self.has_first_origin(row)
                && (mode.is_dated_by_fetch() || self.fetched_at.same(row, &self.fetched_at, 0))
                && !self.is_retracted(row)
        })
    }

    pub fn have_one_origin(&self) -> bool {
        (0..self.version.rows()).all(|row| self.has_first_origin(row))
    }

    /// Whether a row has the source and the mark of the first.
    fn has_first_origin(&self, row: usize) -> bool {
        let origin = [&self.source, &self.source_url, &self.reconstructed];
        origin.iter().all(|column| column.same(row, column, 0))
    }

    /// Whether a row stands for a removal.
    pub fn is_retracted(&self, row: usize) -> bool {
        self.retracted
            .as_ref()
            .is_some_and(|flags| is_set(flags, row))
    }

    pub fn first_version(&self) -> u64 {
        self.version.words[0]
    }

    /// Those of some rows that each version has, oldest first.
    pub fn rows_by_version(&self, rows: Range<usize>) -> Vec<Vec<usize>> {
        let mut by_version = BTreeMap::<u64, Vec<usize>>::new();
        for row in rows {
            let version = if self.version.ty.is_integer() {
                self.version.words[row]
            } else {
                0
            };
            by_version.entry(version).or_default().push(row);
        }
        by_version.into_values().collect()
    }

    /// Whether two rows have one version, and yet differ in the rest.
    fn disagree(&self, row: usize, other: usize) -> bool {
        let same = |column: &Column| column.same(row, column, other);
        let rest = [
            &self.source,
            &self.source_url,
            &self.fetched_at,
            &self.reconstructed,
        ];
        same(&self.version) && !rest.into_iter().all(same)
    }
}

fn is_set(flags: &Column, row: usize) -> bool {
    !flags.is_null(row) && flags.words[row] != 0
}

/// Whether two portions of a vintage tell the same of where it came from.
pub(super) fn agree(one: &VintageOptions, other: &VintageOptions) -> bool {
    one.source == other.source
        && one.source_url == other.source_url
        && one.fetched_at == other.fetched_at
        && one.reconstructed == other.reconstructed
}

pub(super) fn disagreement() -> Error {
    invalid!(
        "rows of one symbol and as_of differ in their provenance, and a vintage has one; make them \
         agree"
    )
}
