//! What a join or a feature matrix is asked for.

use arrow_array::RecordBatch;
use arrow_buffer::ScalarBuffer;
use vintagedb_format::Column;

use super::ahead::Ahead;
use super::column_names::{AS_OF, SYMBOL, VALID_TIME};
use super::given_columns::named_column;
use super::symbol_numbers::SymbolNumbers;
use crate::columns::instants;
use crate::{Period, Result};

/// A caller's requests, checked.
pub(crate) struct Requests<'a> {
    pub batch: &'a RecordBatch,
    /// The symbols that they name, each once.
    pub symbols: Vec<String>,
    /// Each request's position in `symbols`.
    pub symbol_numbers: Vec<u64>,
    pub as_ofs: ScalarBuffer<i64>,
    /// Each request's valid_time, or else its as_of.
    pub times: ScalarBuffer<i64>,
}

impl<'a> Requests<'a> {
    /// With `ahead`, each as_of is made from its valid_time.
    pub fn from_batch(batch: &'a RecordBatch, ahead: Option<&Ahead>) -> Result<Self> {
        let count = batch.num_rows();
        check_count(count)?;
        let mut symbols = SymbolNumbers::default();
        let symbol_numbers = symbols.number_rows(&[(SYMBOL, needed(batch, SYMBOL)?)], count)?;
        let valid_times = column(batch, VALID_TIME)?;
        let valid_times = valid_times.map(|it| instants(&it, VALID_TIME, Period::start));
        let valid_times = valid_times.transpose()?;
        let as_ofs = match (ahead, &valid_times) {
            (None, _) => instants(&needed(batch, AS_OF)?, AS_OF, Period::as_of)?,
            (Some(ahead), Some(times)) if batch.column_by_name(AS_OF).is_none() => {
                times.iter().map(|time| ahead.cutoff(*time)).collect()
            }
            (Some(_), _) => {
                return Err(invalid!(
                    "`ahead` makes each request's as_of from its valid_time; give the requests a \
                     column \"valid_time\" and no \"as_of\", or leave `ahead` out"
                ));
            }
        };
        Ok(Self {
            batch,
            symbols: symbols.names,
            symbol_numbers,
            times: valid_times.unwrap_or(as_ofs.clone()),
            as_ofs,
        })
    }

    pub fn len(&self) -> usize {
        self.as_ofs.len()
    }

    /// Without requests it is the last instant, so that a result still has all columns.
    pub fn last_as_of(&self) -> i64 {
        self.as_ofs.iter().copied().max().unwrap_or(i64::MAX)
    }

    pub fn has(&self, name: &str) -> bool {
        self.batch.column_by_name(name).is_some()
    }

    /// Their column of a name, if they have one.
    pub fn column(&self, name: &str) -> Result<Option<Column>> {
        column(self.batch, name)
    }

    /// The rows of each symbol, rising.
    pub fn rows_by_symbol(&self) -> Vec<Vec<usize>> {
        self.rows_by(self.symbols.len(), Some)
    }

    /// The rising rows of each of so many groups, into which `group_of` puts the symbols' positions.
    pub fn rows_by(
        &self,
        groups: usize,
        group_of: impl Fn(usize) -> Option<usize>,
    ) -> Vec<Vec<usize>> {
        let each = self.symbol_numbers.iter().map(|it| group_of(*it as usize));
        let mut counts = vec![0; groups];
        each.clone().flatten().for_each(|group| counts[group] += 1);
        let mut rows = Vec::from_iter(counts.into_iter().map(Vec::with_capacity));
        for (row, group) in each.enumerate() {
            if let Some(group) = group {
                rows[group].push(row);
            }
        }
        rows
    }
}

/// Refuses more requests than one call can number.
pub(crate) fn check_count(count: usize) -> Result<()> {
    if u32::try_from(count).is_ok() {
        return Ok(());
    }
    Err(invalid!(
        "a call is limited to {} requests; ask in parts",
        u32::MAX
    ))
}

fn column(batch: &RecordBatch, name: &str) -> Result<Option<Column>> {
    let array = batch.column_by_name(name);
    array.map(|array| named_column(name, array)).transpose()
}

fn needed(batch: &RecordBatch, name: &str) -> Result<Column> {
    column(batch, name)?.ok_or_else(|| {
        invalid!(
            "the requests have no column {name:?}; they need \"symbol\", \"as_of\" and optionally \
             \"valid_time\""
        )
    })
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::columns::BatchBuilder;

    fn timed(name: &str) -> BatchBuilder {
        BatchBuilder::default()
            .texts(SYMBOL, ["a", "b", "a"])
            .times(name, [10_i64, 20, 30])
    }

    #[test]
    fn without_valid_time_a_request_looks_back_from_its_as_of() {
        let batch = timed(AS_OF).finish().unwrap();
        let requests = Requests::from_batch(&batch, None).unwrap();
        assert_eq!(requests.times[..], [10, 20, 30]);
        assert_eq!(requests.rows_by_symbol(), [vec![0, 2], vec![1]]);
    }

    #[test]
    fn ahead_takes_the_place_of_the_as_ofs() {
        let ahead = Ahead::from(Duration::from_nanos(3));
        let batch = timed(VALID_TIME).finish().unwrap();
        let requests = Requests::from_batch(&batch, Some(&ahead)).unwrap();
        assert_eq!(requests.as_ofs[..], [7, 17, 27]);

        let both = timed(VALID_TIME).times(AS_OF, [0_i64; 3]).finish().unwrap();
        assert!(Requests::from_batch(&both, Some(&ahead)).is_err());
    }
}
