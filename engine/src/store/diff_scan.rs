//! A diff that is made one stretch of valid_times at a time, and so in bounded memory.

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;

use super::Library;
use super::tail::{Reach, skipping};
use crate::narrowing::{BatchStream, Partition};
use crate::series::{Asked, ReadOptions};
use crate::{Result, Time};

/// [`Library::diff`] at one commit.
pub struct DiffScan {
    library: Library,
    symbol: String,
    since: Time,
    /// The options for each stretch but the last.
    earlier: Vec<ReadOptions>,
    /// The rows of the last, which is mostly the only one.
    last: RecordBatch,
}

impl DiffScan {
    /// It takes the arguments of [`Library::diff`].
    pub fn new(
        library: &Library,
        symbol: &str,
        since: Time,
        options: &ReadOptions,
    ) -> Result<Self> {
        let (library, options) = library.at_one_commit(options)?;
        // A history has the rows of both sides.
        let history = library.scan(&options, |query| query.scan_one(symbol, Asked::History))?;
        let within = |stretch: &Partition| {
            let start = Time::from_nanos(*stretch.times.start());
            let end = Time::from_nanos(*stretch.times.end());
            options.clone().start(start).end(end)
        };
        let mut earlier = match &history.small_partitions()?[..] {
            [] | [_] => Vec::new(),
            several => several.iter().map(within).collect(),
        };
        Ok(Self {
            last: library.diff(symbol, since, &earlier.pop().unwrap_or(options))?,
            library,
            symbol: symbol.into(),
            since,
            earlier,
        })
    }

    /// Its columns.
    pub fn schema(&self) -> SchemaRef {
        self.last.schema()
    }

    /// How many rows it has, or this many if they are more.
    pub fn count_up_to(&self, most: usize) -> Result<usize> {
        Ok(self.reach(most)?.rows.min(most))
    }

    /// Its last so many rows, or all of them.
    pub fn into_tail(mut self, rows: Option<usize>) -> Result<BatchStream> {
        let mut skipped = 0;
        if let Some(rows) = rows {
            let reach = self.reach(rows)?;
            self.earlier.drain(..reach.first);
            skipped = reach.rows.saturating_sub(rows);
        }
        Ok(skipping(Box::new(self.into_stretches()), skipped))
    }

    /// The rows of each stretch, the latest stretch first.
    pub fn into_backwards(self) -> BatchStream {
        Box::new(self.into_stretches().rev())
    }

    fn into_stretches(self) -> impl DoubleEndedIterator<Item = Result<RecordBatch>> {
        let last = Ok(self.last.clone());
        let earlier = (0..self.earlier.len()).map(move |at| self.stretch(at));
        earlier.chain([last])
    }

    fn stretch(&self, at: usize) -> Result<RecordBatch> {
        self.library
            .diff(&self.symbol, self.since, &self.earlier[at])
    }

    fn reach(&self, rows: usize) -> Result<Reach> {
        let start = Reach {
            first: self.earlier.len(),
            rows: self.last.num_rows(),
        };
        start.back_to(rows, |at| Ok(self.stretch(at)?.num_rows()))
    }
}
