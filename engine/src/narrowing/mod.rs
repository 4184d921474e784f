//! What the consumer of a scan can do without, so that it is not decoded.
//!
//! The engine filters no rows here. A query engine hands over what it knows of its filter, and
//! applies the whole of it to each batch afterwards. So a scan may give more rows than the condition
//! asks for, and never fewer.

mod condition;
mod label;

use std::ops::{Range, RangeInclusive};

use arrow_array::RecordBatch;
use arrow_schema::Schema;

use crate::Result;
use crate::error::some_of;
pub use condition::{Comparison, Condition};
pub(crate) use label::Label;

/// A batch has about this many values, which with few columns is many rows.
const BATCH_VALUES: usize = 1 << 20;
const BATCH_ROWS: RangeInclusive<usize> = 1 << 10..=1 << 17;

/// The part of a scan that its consumer needs.
#[derive(Debug, Clone, Default)]
pub struct Narrowing {
    /// What each row that it needs fulfils.
    pub condition: Condition,
    /// The columns, in this order. The default is all.
    pub columns: Option<Vec<String>>,
    /// How many rows it takes at most.
    pub limit: Option<usize>,
    /// The one partition of a library's scan that it reads.
    pub partition: Option<Partition>,
    /// How it takes the `symbol` column of a library's scan.
    pub symbols_as: SymbolsAs,
    /// Whether a panel's NaN and empty text come as null, which is what SQL leaves out.
    pub empty_cells_as_null: bool,
}

/// The types that a column of symbols can have. A query engine spends much of a scan on one that does
/// not suit it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum SymbolsAs {
    /// Plain text, as in a whole read.
    #[default]
    Text,
    /// A dictionary of texts.
    Dictionary,
    /// Views of texts.
    Views,
}

/// Some neighbouring symbols of a scan, or a stretch of one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Partition {
    /// Their positions among the scan's symbols.
    pub symbols: Range<usize>,
    /// The valid_times, in nanoseconds.
    pub times: RangeInclusive<i64>,
}

/// The batches of one pass over a scan.
pub type BatchStream = Box<dyn Iterator<Item = Result<RecordBatch>> + Send + Sync>;

impl Narrowing {
    pub(crate) fn needs(&self, column: &str) -> bool {
        let columns = self.columns.as_ref();
        columns.is_none_or(|columns| columns.iter().any(|name| name == column))
    }

    /// Where the columns that it needs are in a schema.
    pub(crate) fn positions_in(&self, schema: &Schema) -> Result<Vec<usize>> {
        let Some(columns) = &self.columns else {
            return Ok((0..schema.fields().len()).collect());
        };
        let position = |name: &String| {
            schema.index_of(name).map_err(|_| {
                let held = some_of(schema.fields().iter().map(|it| format!("{:?}", it.name())));
                not_found!("there is no column {name:?}; the columns are: {held}")
            })
        };
        columns.iter().map(position).collect()
    }
}

/// About how many rows of so many columns make a batch.
pub(crate) fn batch_rows(columns: usize) -> usize {
    (BATCH_VALUES / columns.max(1)).clamp(*BATCH_ROWS.start(), *BATCH_ROWS.end())
}
