//! Reads for a server, which answers many at once: they hold few rows at a time, and decode no more
//! than the end of a result if only that is wanted.

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;

use super::scan::Rows;
use super::{Batches, Library, Scan};
use crate::narrowing::{Narrowing, Partition, Pass, batch_rows};
use crate::series::{self, Asked, ReadOptions};
use crate::{Result, Time};

/// A small batch has this many times fewer rows than a usual one.
const SMALLER: usize = 8;
/// It has no more than so many full pages do.
const MOST_PAGES: usize = 4;

impl Scan {
    /// How many rows it has, or this many if they are more. It decodes none of their values.
    pub fn count_up_to(&self, most: usize) -> Result<usize> {
        match &self.rows {
            Rows::Series(_) => self.count(None, most),
            Rows::Panel(scan) => Ok(scan.rows().min(most)),
        }
    }

    /// All its rows in small batches, each decoded when it is taken.
    pub fn trickle(&self) -> Result<Batches> {
        Ok(self.batches_of(match &self.rows {
            Rows::Series(scan) => one_by_one(scan, self.small_partitions()?),
            Rows::Panel(scan) => scan.trickle(0),
        }))
    }

    /// The same for its last so many rows.
    pub fn tail(&self, rows: usize) -> Result<Batches> {
        let pass = match &self.rows {
            Rows::Series(scan) => {
                let mut partitions = self.small_partitions()?;
                let count = |at: usize| self.count(Some(partitions[at].clone()), usize::MAX);
                let reach = Reach {
                    first: partitions.len(),
                    rows: 0,
                }
                .back_to(rows, count)?;
                let pass = one_by_one(scan, partitions.split_off(reach.first));
                skipping(pass, reach.rows.saturating_sub(rows))
            }
            Rows::Panel(scan) => {
                let skipped = scan.rows().saturating_sub(rows);
                let width = scan.width().max(1);
                skipping(scan.trickle(skipped / width), skipped % width)
            }
        };
        Ok(self.batches_of(pass))
    }

    fn small_partitions(&self) -> Result<Vec<Partition>> {
        let rows = batch_rows(self.schema().fields().len()) / SMALLER;
        self.partitions(rows.min(self.store.open.options.tuning.page_rows * MOST_PAGES))
    }

    fn count(&self, partition: Option<Partition>, most: usize) -> Result<usize> {
        let counting = Narrowing {
            columns: Some(Vec::new()),
            limit: Some(most),
            partition,
            ..Narrowing::default()
        };
        let batches = self.narrowed(&counting)?;
        batches.map(|batch| Ok(batch?.num_rows())).sum()
    }
}

fn one_by_one(scan: &series::Scan, partitions: Vec<Partition>) -> Pass {
    let scan = scan.clone();
    Box::new(partitions.into_iter().flat_map(move |partition| {
        scan.pass(&Narrowing {
            partition: Some(partition),
            ..Narrowing::default()
        })
    }))
}

/// A pass without its first so many rows.
fn skipping(pass: Pass, mut rows: usize) -> Pass {
    Box::new(pass.map(move |batch| {
        let batch = batch?;
        let skipped = rows.min(batch.num_rows());
        rows -= skipped;
        Ok(batch.slice(skipped, batch.num_rows() - skipped))
    }))
}

/// [`Library::diff`] at one commit, for which one stretch of valid_times is compared at a time.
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
        let library = library.at_one_commit(options)?;
        let mut options = options.clone();
        options.at_commit = None;
        // A history has the rows of both sides.
        let history = library.scan(&options, |query| query.scan_one(symbol, Asked::History))?;
        let within = |stretch: &Partition| {
            let start = Time::from_nanos(*stretch.times.start());
            options
                .clone()
                .start(start)
                .end(Time::from_nanos(*stretch.times.end()))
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
    pub fn into_tail(mut self, rows: Option<usize>) -> Result<Pass> {
        let mut skipped = 0;
        if let Some(rows) = rows {
            let reach = self.reach(rows)?;
            self.earlier.drain(..reach.first);
            skipped = reach.rows.saturating_sub(rows);
        }
        let last = Ok(self.last.clone());
        let earlier = (0..self.earlier.len()).map(move |at| self.stretch(at));
        Ok(skipping(Box::new(earlier.chain([last])), skipped))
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

/// The last parts of a result.
struct Reach {
    /// The position of the first of them.
    first: usize,
    rows: usize,
}

impl Reach {
    /// Takes in one earlier part after another, until they have so many rows or none is left.
    fn back_to(mut self, rows: usize, count: impl Fn(usize) -> Result<usize>) -> Result<Self> {
        while self.rows < rows && self.first > 0 {
            self.first -= 1;
            self.rows += count(self.first)?;
        }
        Ok(self)
    }
}
