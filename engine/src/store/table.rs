//! The handle on a table.

use arrow_array::RecordBatch;

use super::{Batches, Scan, SnapshotOptions, Store};
use crate::series::{
    Asked, MetadataOptions, Query, ReadOptions, Receipt, TABLE_SYMBOL, TableOptions,
};
use crate::{Attributes, Result, Time};

/// Reference data, which has no valid_time but changes. The table need not exist yet.
///
/// Of the [`ReadOptions`], a range and `ahead` do not apply.
#[derive(Debug, Clone)]
pub struct Table {
    pub(super) store: Store,
    name: String,
}

impl Table {
    pub(super) fn new(store: Store, name: &str) -> Self {
        Self {
            store,
            name: name.into(),
        }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Stores a frame as the whole table at an as_of, in one commit. Only the rows that change take
    /// space.
    pub fn write(&self, frame: &RecordBatch, options: &TableOptions) -> Result<Receipt> {
        let (receipt, _commit) = self
            .store
            .with_transaction(|transaction| transaction.write_table(&self.name, frame, options))?;
        Ok(receipt)
    }

    /// Adds or replaces keys of its metadata. Returns the commit, or `None` where nothing changes.
    pub fn set_metadata(
        &self,
        values: &Attributes,
        options: &MetadataOptions,
    ) -> Result<Option<u64>> {
        let (_, commit) = self.store.with_transaction(|transaction| {
            transaction.set_table_metadata(&self.name, values, options)
        })?;
        Ok(commit)
    }

    /// Asks one question of one view.
    pub(crate) fn query<T>(
        &self,
        options: &ReadOptions,
        ask: impl Fn(Query) -> Result<T>,
    ) -> Result<T> {
        self.store
            .read(|view| ask(view.query_table(&self.name, options)?))
    }

    /// The columns that identify a row. There may be none.
    pub fn key(&self) -> Result<Vec<String>> {
        self.query(&ReadOptions::new(), |query| Ok(query.keys().to_vec()))
    }

    /// One row: its number of vintages, first and last as_of, and columns.
    pub fn describe(&self) -> Result<RecordBatch> {
        let mut row = self.query(&ReadOptions::new(), |query| query.describe())?;
        row.remove_column(0);
        Ok(row)
    }

    /// The table as it was known: sorted by its key, which comes first, or else as it was written.
    pub fn read(&self, options: &ReadOptions) -> Result<RecordBatch> {
        self.query(options, |query| query.read_as_of(TABLE_SYMBOL))
    }

    /// The rows of [`Self::read`] in batches. A table with a key is sorted whole, so it is one batch.
    pub fn batches(&self, options: &ReadOptions) -> Result<Batches> {
        self.scan(options, Asked::Known)?.batches()
    }

    pub(crate) fn scan(&self, options: &ReadOptions, asked: Asked) -> Result<Scan> {
        let scan = self.query(options, |query| query.scan_one(TABLE_SYMBOL, asked))?;
        Ok(Scan::of_series(&self.store, scan))
    }

    /// The same table, all of whose reads are at the commit that a read with these options is at,
    /// and the options for those reads.
    pub(crate) fn at_one_commit(&self, options: &ReadOptions) -> Result<(Self, ReadOptions)> {
        let mut options = options.clone();
        let mut moment = SnapshotOptions::new();
        moment.at_commit = options.at_commit.take();
        Ok((self.store.at(&moment)?.table(&self.name), options))
    }

    /// Every value that each row has had, with its provenance and a `retracted` column. Without a
    /// key, `row_order` tells the rows apart.
    pub fn history(&self, options: &ReadOptions) -> Result<RecordBatch> {
        self.query(options, |query| query.history(TABLE_SYMBOL))
    }

    /// The rows that differ between the table as known at `since` and at the options' as_of: the key,
    /// `change`, and each column as `NAME_old` and `NAME_new`.
    pub fn diff(&self, since: Time, options: &ReadOptions) -> Result<RecordBatch> {
        self.query(options, |query| query.diff(TABLE_SYMBOL, since))
    }

    /// Its writes in as_of order, as [`Library::vintages`](super::Library::vintages) lists them.
    pub fn vintages(&self, options: &ReadOptions) -> Result<RecordBatch> {
        self.query(options, |query| query.vintages(TABLE_SYMBOL))
    }

    /// Its metadata as it was known. Of the options, `as_of` and `at_commit` apply.
    pub fn metadata(&self, options: &ReadOptions) -> Result<Attributes> {
        self.query(options, |query| Ok(query.metadata(None)?.as_of(None)))
    }
}
