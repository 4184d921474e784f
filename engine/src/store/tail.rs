//! Reads for a server, which answers many at once: they hold few rows at a time, and decode no more
//! than the end of a result if only that is wanted.

use arrow_array::RecordBatch;
use arrow_select::concat::concat_batches;

use super::scan::Rows;
use super::{Batches, Library, Scan};
use crate::narrowing::{Narrowing, Partition, Pass, batch_rows};
use crate::series::{self, Asked, ReadOptions};
use crate::{Result, Time};

/// A small batch has this many times fewer rows than a usual one.
const SMALLER: usize = 8;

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
                let mut first = partitions.len();
                let mut found = 0;
                while found < rows && first > 0 {
                    first -= 1;
                    found += self.count(Some(partitions[first].clone()), usize::MAX)?;
                }
                let pass = one_by_one(scan, partitions.split_off(first));
                skipping(pass, found.saturating_sub(rows))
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
        self.partitions(batch_rows(self.schema().fields().len()) / SMALLER)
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

impl Library {
    /// The last so many rows of [`Self::diff`]. It compares one stretch of valid_times after another,
    /// from the last.
    pub(crate) fn diff_tail(
        &self,
        symbol: &str,
        since: Time,
        options: &ReadOptions,
        rows: usize,
    ) -> Result<RecordBatch> {
        let library = self.at_one_commit(options)?;
        let mut options = options.clone();
        options.at_commit = None;
        // A history has the rows of both sides.
        let history = library.scan(&options, |query| query.scan_one(symbol, Asked::History))?;
        let mut stretches = history.partitions(batch_rows(history.schema().fields().len()))?;
        let is_cut = stretches.len() > 1;

        let mut parts = Vec::new();
        let mut found = 0;
        while parts.is_empty() || (found < rows && !stretches.is_empty()) {
            if let Some(stretch) = stretches.pop().filter(|_| is_cut) {
                options.start = Some(Time::from_nanos(*stretch.times.start()));
                options.end = Some(Time::from_nanos(*stretch.times.end()));
            }
            let part = library.diff(symbol, since, &options)?;
            let kept = part.num_rows().min(rows - found);
            found += kept;
            parts.push(part.slice(part.num_rows() - kept, kept));
        }
        Ok(concat_batches(parts[0].schema_ref(), parts.iter().rev())?)
    }
}
