//! Reads for a server, which answers many at once: they hold few rows at a time, and decode no more
//! than the end of a result if only that is wanted.

use arrow_array::RecordBatch;
use arrow_select::concat::concat_batches;

use super::scan::ScanSource;
use super::{Batches, Scan};
use crate::Result;
use crate::narrowing::{BatchStream, Narrowing, Partition, batch_rows};
use crate::series;

/// A small batch has this many times fewer rows than a usual one.
const SMALLER: usize = 8;
/// It has no more than so many full pages do.
const MOST_PAGES: usize = 4;

impl Scan {
    /// How many rows it has, or this many if they are more. It decodes none of their values.
    pub fn count_up_to(&self, most: usize) -> Result<usize> {
        match &self.rows {
            ScanSource::Series(_) => self.count(None, most),
            ScanSource::Panel(scan) => Ok(scan.rows().min(most)),
        }
    }

    /// All its rows in small batches, each decoded when it is taken.
    pub fn trickle(&self) -> Result<Batches> {
        Ok(self.batches_of(match &self.rows {
            ScanSource::Series(scan) => one_by_one(scan, self.small_partitions()?),
            ScanSource::Panel(scan) => scan.trickle(0),
        }))
    }

    /// The same for its last so many rows.
    pub fn tail(&self, rows: usize) -> Result<Batches> {
        let pass = match &self.rows {
            ScanSource::Series(scan) => {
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
            ScanSource::Panel(scan) => {
                let skipped = scan.rows().saturating_sub(rows);
                let width = scan.width().max(1);
                skipping(scan.trickle(skipped / width), skipped % width)
            }
        };
        Ok(self.batches_of(pass))
    }

    /// Up to so many rows, of which the first lies this far from its end.
    pub fn rows_before_end(&self, distance: usize, rows: usize) -> Result<RecordBatch> {
        let batches = self.tail(distance)?.limited_to(rows);
        let parts = batches.collect::<Result<Vec<_>>>()?;
        Ok(concat_batches(self.schema(), &parts)?)
    }

    pub(super) fn small_partitions(&self) -> Result<Vec<Partition>> {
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

fn one_by_one(scan: &series::Scan, partitions: Vec<Partition>) -> BatchStream {
    let scan = scan.clone();
    Box::new(partitions.into_iter().flat_map(move |partition| {
        scan.pass(&Narrowing {
            partition: Some(partition),
            ..Narrowing::default()
        })
    }))
}

/// A pass without its first so many rows.
pub(super) fn skipping(pass: BatchStream, mut rows: usize) -> BatchStream {
    Box::new(pass.map(move |batch| {
        let batch = batch?;
        let skipped = rows.min(batch.num_rows());
        rows -= skipped;
        Ok(batch.slice(skipped, batch.num_rows() - skipped))
    }))
}

/// The last parts of a result.
pub(super) struct Reach {
    /// The position of the first of them.
    pub first: usize,
    pub rows: usize,
}

impl Reach {
    /// Takes in one earlier part after another, until they have so many rows or none is left.
    pub fn back_to(mut self, rows: usize, count: impl Fn(usize) -> Result<usize>) -> Result<Self> {
        while self.rows < rows && self.first > 0 {
            self.first -= 1;
            self.rows += count(self.first)?;
        }
        Ok(self)
    }
}
