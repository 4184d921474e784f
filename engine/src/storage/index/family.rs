//! The column families: the separate ordered maps that make up the index.

use bytes::Bytes;
use imbl::OrdMap;
use rocksdb::{ColumnFamily, ColumnFamilyDescriptor, DB, Options};
use vintagedb_format::key::Key;

use crate::{Error, Result};

/// A column family.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Family {
    Catalog,
    Rows,
    Images,
    Vintages,
    Panels,
}

/// Each family's entries over a generation. `None` hides the generation's entry.
pub(super) type Recent = [OrdMap<Key, Option<Bytes>>; Family::ALL.len()];

impl Family {
    pub const ALL: [Self; 5] = [
        Self::Catalog,
        Self::Rows,
        Self::Images,
        Self::Vintages,
        Self::Panels,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Catalog => "catalog",
            Self::Rows => "rows",
            Self::Images => "images",
            Self::Vintages => "vintages",
            Self::Panels => "panels",
        }
    }

    /// All families, as RocksDB wants them for an open.
    pub(super) fn descriptors(options: &Options) -> Vec<ColumnFamilyDescriptor> {
        let describe = |family: Self| {
            let mut options = options.clone();
            if matches!(family, Self::Catalog) {
                super::database::use_small_blocks(&mut options);
            }
            ColumnFamilyDescriptor::new(family.name(), options)
        };
        Self::ALL.map(describe).into()
    }

    /// The same for an open during which RocksDB is to merge no tables.
    pub(super) fn descriptors_without_merging(options: &Options) -> Vec<ColumnFamilyDescriptor> {
        let mut options = options.clone();
        options.set_disable_auto_compactions(true);
        Self::descriptors(&options)
    }

    pub(super) fn handle(self, db: &DB) -> Result<&ColumnFamily> {
        db.cf_handle(self.name())
            .ok_or_else(|| Error::index("a column family is missing"))
    }
}
