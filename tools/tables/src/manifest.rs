//! What an export says of itself beside its rows: its shape, and its metadata.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_array::types::{Int64Type, TimestampNanosecondType};
use serde::{Deserialize, Serialize};
use vintagedb::internals::{
    MetadataChange, TABLE_SYMBOL, column_changes, metadata_changes, parse_metadata,
    restore_metadata, table_column_changes, table_metadata_changes,
};
use vintagedb::{
    Attributes, Library, LoadOptions, Mode, ReadOptions, Result, Table, Time, Transaction,
};

use crate::files::{io_error, read_bytes};

/// Its file, which marks a folder as an export. Query engines pass over names that start with `_`.
pub(crate) const FILE: &str = "_VINTAGEDB_EXPORT";
const MOST_BYTES: u64 = 1 << 30;

#[derive(Default, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Shape {
    #[default]
    Series,
    Events,
    Table,
}

/// One change to the metadata of the library, or of a symbol.
#[derive(Serialize, Deserialize)]
struct Change {
    symbol: Option<String>,
    /// `None` for what was always so.
    as_of: Option<String>,
    values: Attributes,
}

#[derive(Serialize, Deserialize)]
struct VintageMetadata {
    symbol: String,
    version: u64,
    values: Attributes,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Manifest {
    shape: Shape,
    pub keys: Vec<String>,
    metadata: Vec<Change>,
    vintages: Vec<VintageMetadata>,
    /// For each symbol whose columns changed, those that it has from each as_of on, in nanoseconds.
    columns: BTreeMap<String, BTreeMap<i64, Vec<String>>>,
    /// The as_of of each write of a table, in nanoseconds.
    pub writes: Vec<i64>,
    /// The as_ofs at which a symbol has several vintages, in nanoseconds.
    tied: BTreeSet<i64>,
}

impl Manifest {
    /// That of a library, before any of its symbols is added.
    pub fn of_library(library: &Library, options: &ReadOptions) -> Result<Self> {
        let mut manifest = Self {
            shape: if library.mode() == Mode::Events {
                Shape::Events
            } else {
                Shape::Series
            },
            keys: library.keys().to_vec(),
            ..Self::default()
        };
        manifest.add_changes(None, metadata_changes(library, None, options)?);
        Ok(manifest)
    }

    pub fn add_symbol(
        &mut self,
        library: &Library,
        symbol: &str,
        options: &ReadOptions,
    ) -> Result<()> {
        self.add_changes(
            Some(symbol),
            metadata_changes(library, Some(symbol), options)?,
        );
        self.add_columns(symbol, column_changes(library, symbol, options)?);
        let vintages = library.vintages(symbol, options)?;
        let pairs = as_ofs(&vintages).windows(2);
        (self.tied).extend(pairs.filter(|it| it[0] == it[1]).map(|it| it[0]));
        self.add_vintages(symbol, &vintages)
    }

    pub fn of_table(table: &Table, options: &ReadOptions) -> Result<Self> {
        let mut manifest = Self {
            shape: Shape::Table,
            keys: table.key()?,
            ..Self::default()
        };
        manifest.add_changes(None, table_metadata_changes(table, options)?);
        manifest.add_columns(TABLE_SYMBOL, table_column_changes(table, options)?);
        let writes = table.vintages(options)?;
        manifest.writes = as_ofs(&writes).to_vec();
        manifest.add_vintages(TABLE_SYMBOL, &writes)?;
        Ok(manifest)
    }

    fn add_columns(&mut self, symbol: &str, changes: BTreeMap<i64, Vec<String>>) {
        if changes.len() > 1 {
            self.columns.insert(symbol.into(), changes);
        }
    }

    fn add_changes(&mut self, symbol: Option<&str>, changes: Vec<MetadataChange>) {
        self.metadata
            .extend(changes.into_iter().map(|change| Change {
                symbol: symbol.map(Into::into),
                as_of: change.as_of.map(|time| time.to_string()),
                values: change.values,
            }));
    }

    fn add_vintages(&mut self, symbol: &str, vintages: &RecordBatch) -> Result<()> {
        let Some(texts) = vintages
            .column_by_name("metadata")
            .and_then(|it| it.as_string_opt::<i32>())
        else {
            return Ok(());
        };
        for (version, json) in vintages["version"]
            .as_primitive::<Int64Type>()
            .values()
            .iter()
            .zip(texts)
        {
            if let Some(json) = json {
                self.vintages.push(VintageMetadata {
                    symbol: symbol.into(),
                    version: *version as u64,
                    values: parse_metadata(json)?,
                });
            }
        }
        Ok(())
    }

    /// That of an export's folder. The file of the first release is empty.
    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE);
        match &read_bytes(&path, MOST_BYTES)?[..] {
            [] => Ok(Self::default()),
            json => serde_json::from_slice(json).map_err(|error| {
                invalid!("{} cannot be read ({error}); export again", path.display())
            }),
        }
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        let path = folder.join(FILE);
        let json = serde_json::to_vec_pretty(self).map_err(|error| io_error(&path, error))?;
        std::fs::write(&path, json).map_err(|error| io_error(&path, error))
    }

    pub fn is_table(&self) -> bool {
        self.shape == Shape::Table
    }

    /// The mode that its rows need. Any other history loads into a merge library.
    pub fn mode(&self) -> Option<Mode> {
        (self.shape == Shape::Events).then_some(Mode::Events)
    }

    /// Gives a load what the export says of its vintages.
    pub fn inform(&self, load: &mut LoadOptions) {
        let entry = |it: &VintageMetadata| ((it.symbol.clone(), it.version), it.values.clone());
        load.carried_metadata = self.vintages.iter().map(entry).collect();
        load.tied_as_ofs = self.tied.iter().copied().collect();
        for (symbol, changes) in self.columns.clone() {
            let from_any_version = changes
                .into_iter()
                .map(|(as_of, names)| ((as_of, 0), names));
            load.carried_columns
                .insert(symbol, from_any_version.collect());
        }
    }

    /// Makes each change to metadata again, as known from when it was.
    pub fn restore_metadata(&self, transaction: &mut Transaction, library: &str) -> Result<()> {
        let read = |change: &Change| {
            Ok(MetadataChange {
                as_of: change
                    .as_of
                    .as_deref()
                    .map(str::parse::<Time>)
                    .transpose()?,
                values: change.values.clone(),
            })
        };
        for own in self
            .metadata
            .chunk_by(|one, next| one.symbol == next.symbol)
        {
            let changes: Vec<_> = own.iter().map(read).collect::<Result<_>>()?;
            restore_metadata(transaction, library, own[0].symbol.as_deref(), &changes)?;
        }
        Ok(())
    }
}

/// The as_ofs of some rows that were read from a store.
pub(crate) fn as_ofs(rows: &RecordBatch) -> &[i64] {
    rows["as_of"]
        .as_primitive::<TimestampNanosecondType>()
        .values()
}
