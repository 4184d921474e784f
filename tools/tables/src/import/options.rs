//! What a user says of an import.

use vintagedb::{Known, Mode, VintageOptions};

use crate::{Reading, TimeOfDay};

#[derive(Debug, Clone, Default)]
pub struct ImportOptions {
    /// The library to write to, or an instrument id.
    pub library: String,
    /// The default is the library's own, and merge for a new one.
    pub mode: Option<Mode>,
    /// Do all but commit.
    pub dry_run: bool,
    pub roles: Roles,
    /// The time of day for an as_of in the files that is a date alone.
    pub as_of_time: Option<TimeOfDay>,
    /// What holds for every vintage.
    pub vintage: VintageOptions,
    /// When each row became known, in place of an as_of.
    pub known: Option<Known>,
    /// With `known`: date a row by the rule even where it came late.
    pub backfill: bool,
    pub reading: Reading,
}

/// Which columns play which role.
#[derive(Debug, Clone, Default)]
pub struct Roles {
    pub symbols: Symbols,
    pub as_of: AsOfSource,
    /// The column of valid times. The default is `valid_time`, or else the only column of times.
    pub time_column: Option<String>,
    /// The columns that tell rows of one valid time apart. The default is the library's own keys.
    pub key_columns: Vec<String>,
    /// The columns of values to keep. With none, all are kept.
    pub value_columns: Vec<String>,
}

/// Which symbols the rows belong to.
#[derive(Debug, Clone, Default)]
pub enum Symbols {
    /// An instrument id, an export or the headers of vintages have to tell.
    #[default]
    Unstated,
    /// All rows belong to this one.
    One(String),
    /// These columns name each row's symbol. Several are joined with `/`.
    InColumns(Vec<String>),
    /// Each column is a symbol, stored with one column named `value`.
    Wide,
}

/// Where the files say when their rows became known. A `format` is that of a whole name, in
/// strftime notation, for names that are not plain.
#[derive(Debug, Clone, Default)]
pub enum AsOfSource {
    /// Nowhere, unless they have all the columns of provenance.
    #[default]
    Unstated,
    /// In this column.
    Column(String),
    /// In each file's name.
    FileName { format: Option<String> },
    /// Each column is a vintage, with its as_of in its header.
    Headers { format: Option<String> },
}

impl Roles {
    /// Whether anything says which symbols the rows belong to.
    pub(super) fn name_symbols(&self) -> bool {
        !matches!(self.symbols, Symbols::Unstated) || self.has_vintage_columns()
    }

    /// Whether the columns of values are stored under their own names, and are not melted.
    pub(super) fn is_long(&self) -> bool {
        !matches!(self.symbols, Symbols::Wide) && !self.has_vintage_columns()
    }

    fn has_vintage_columns(&self) -> bool {
        matches!(self.as_of, AsOfSource::Headers { .. })
    }

    pub(super) fn symbol_columns(&self) -> &[String] {
        match &self.symbols {
            Symbols::InColumns(names) => names,
            _ => &[],
        }
    }

    pub(super) fn as_of_column(&self) -> Option<&str> {
        match &self.as_of {
            AsOfSource::Column(name) => Some(name),
            _ => None,
        }
    }
}
