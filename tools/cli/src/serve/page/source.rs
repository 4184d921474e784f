//! The reads that symbols and tables both have.

use arrow_array::{ArrayRef, RecordBatch};
use vintagedb::internals::{
    Asked, BatchStream, DiffScan, Scan, key_columns, scan_one, scan_table, table_key_columns,
};
use vintagedb::{Attributes, Library, Mode, ReadOptions, Result, Table, Time};

pub enum Source {
    Series(Library, String),
    Table(Table),
}

impl Source {
    pub fn scan(&self, options: &ReadOptions) -> Result<Scan> {
        match self {
            Self::Series(library, symbol) => scan_one(library, symbol, Asked::Known, options),
            Self::Table(table) => scan_table(table, Asked::Known, options),
        }
    }

    pub fn vintages(&self) -> Result<RecordBatch> {
        match self {
            Self::Series(library, symbol) => library.vintages(symbol, &ReadOptions::new()),
            Self::Table(table) => table.vintages(&ReadOptions::new()),
        }
    }

    /// In parts, of which a symbol's latest comes first.
    pub fn diff(&self, since: Time, options: &ReadOptions) -> Result<BatchStream> {
        Ok(match self {
            Self::Series(library, symbol) => {
                DiffScan::new(library, symbol, since, options)?.into_backwards()
            }
            Self::Table(table) => Box::new([table.diff(since, options)].into_iter()),
        })
    }

    pub fn key_columns(&self) -> Result<Vec<ArrayRef>> {
        match self {
            Self::Series(library, symbol) => key_columns(library, symbol),
            Self::Table(table) => table_key_columns(table),
        }
    }

    /// A symbol's lies over its library's.
    pub fn metadata(&self, options: &ReadOptions) -> Result<Attributes> {
        match self {
            Self::Series(library, symbol) => {
                let mut metadata = library.metadata(None, options)?;
                metadata.extend(library.metadata(Some(symbol), options)?);
                Ok(metadata)
            }
            Self::Table(table) => table.metadata(options),
        }
    }

    /// `None` for a table.
    pub fn mode(&self) -> Option<Mode> {
        match self {
            Self::Series(library, _) => Some(library.mode()),
            Self::Table(_) => None,
        }
    }
}
