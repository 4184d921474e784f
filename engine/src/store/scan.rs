//! Reads that give their rows in batches.

use std::fmt;

use arrow_array::{RecordBatch, RecordBatchOptions};
use arrow_schema::SchemaRef;

use super::Store;
use crate::narrowing::{BatchStream, Narrowing, Partition};
use crate::{Result, interrupt, panel, series};

/// A read whose commit and columns are settled. It can be made any number of times, each time
/// narrowed in another way.
#[derive(Clone)]
pub struct Scan {
    pub(super) store: Store,
    pub(super) rows: ScanSource,
}

#[derive(Clone)]
pub(super) enum ScanSource {
    Series(series::Scan),
    Panel(Box<panel::Scan>),
}

impl Scan {
    pub(crate) fn of_series(store: &Store, scan: series::Scan) -> Self {
        Self {
            store: store.clone(),
            rows: ScanSource::Series(scan),
        }
    }

    pub(crate) fn of_panel(store: &Store, scan: panel::Scan) -> Self {
        Self {
            store: store.clone(),
            rows: ScanSource::Panel(scan.into()),
        }
    }

    /// All its columns.
    pub fn schema(&self) -> &SchemaRef {
        match &self.rows {
            ScanSource::Series(scan) => scan.schema(),
            ScanSource::Panel(scan) => scan.schema(),
        }
    }

    /// The columns about which a condition can spare work.
    pub fn label_columns(&self) -> Vec<String> {
        match &self.rows {
            ScanSource::Series(scan) => scan.label_columns(),
            ScanSource::Panel(scan) => scan.label_columns(),
        }
    }

    /// All its rows.
    pub fn batches(&self) -> Result<Batches> {
        self.narrowed(&Narrowing::default())
    }

    /// The columns that are needed, and at least the rows.
    pub fn narrowed(&self, narrowing: &Narrowing) -> Result<Batches> {
        self.store.open.check_process()?;
        let all = match &self.rows {
            ScanSource::Series(scan) => scan.schema_with(narrowing.symbols_as)?,
            ScanSource::Panel(scan) => scan.schema().clone(),
        };
        let schema = all.project(&narrowing.positions_in(&all)?)?;
        let mut narrowing = narrowing.clone();
        if let Some(columns) = narrowing.columns.as_mut().filter(|it| it.is_empty()) {
            // Rows cannot be counted without any.
            columns.extend(self.schema().fields().first().map(|it| it.name().clone()));
        }
        let pass = match &self.rows {
            ScanSource::Series(scan) => scan.pass(&narrowing),
            ScanSource::Panel(scan) => scan.pass(&narrowing)?,
        };
        Ok(Batches {
            schema: schema.into(),
            rows_left: narrowing.limit.unwrap_or(usize::MAX),
            ..self.batches_of(pass)
        })
    }

    /// All the rows and columns of a pass.
    pub(super) fn batches_of(&self, pass: BatchStream) -> Batches {
        Batches {
            store: self.store.clone(),
            schema: self.schema().clone(),
            rows_left: usize::MAX,
            pass,
        }
    }

    /// Partitions of a library's scan with about this many rows each.
    pub fn partitions(&self, rows: usize) -> Result<Vec<Partition>> {
        self.store.open.check_process()?;
        match &self.rows {
            ScanSource::Series(scan) => scan.partitions(rows.max(1)),
            ScanSource::Panel(_) => Err(invalid!("a panel has no partitions; open it with xarray")),
        }
    }
}

/// The rows of a read, a batch at a time, from one commit and in bounded memory.
///
/// Batches are decoded on all cores, a few ahead of the one that is taken. None is empty, and there
/// are no more after an error.
pub struct Batches {
    store: Store,
    schema: SchemaRef,
    rows_left: usize,
    pass: BatchStream,
}

impl fmt::Debug for Batches {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Batches").field(&self.schema).finish()
    }
}

impl Batches {
    /// The columns of every batch.
    pub fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    pub(super) fn limited_to(self, rows_left: usize) -> Self {
        Self { rows_left, ..self }
    }

    fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        while self.rows_left > 0 {
            self.store.open.check_process()?;
            interrupt::check()?;
            let Some(batch) = self.pass.next().transpose()? else {
                break;
            };
            let rows = batch.num_rows().min(self.rows_left);
            if rows > 0 {
                self.rows_left -= rows;
                return self.in_own_columns(batch.slice(0, rows)).map(Some);
            }
        }
        Ok(None)
    }

    fn in_own_columns(&self, batch: RecordBatch) -> Result<RecordBatch> {
        if *batch.schema_ref() == self.schema {
            return Ok(batch);
        }
        let mut arrays = Vec::new();
        for field in self.schema.fields() {
            let position = batch.schema_ref().index_of(field.name())?;
            arrays.push(batch.column(position).clone());
        }
        let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
        Ok(RecordBatch::try_new_with_options(
            self.schema(),
            arrays,
            &options,
        )?)
    }
}

impl Iterator for Batches {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        let batch = self.next_batch();
        if let Err(error) = &batch {
            self.rows_left = 0;
            // This read cannot go back, but the next then finds a sound index.
            if let Err(error) = self.store.open.heal(error) {
                return Some(Err(error));
            }
        }
        batch.transpose()
    }
}
