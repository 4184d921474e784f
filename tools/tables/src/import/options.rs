//! What a user says of an import.

use vintagedb::{Known, Mode, Result, VintageOptions};

use crate::reading::{SymbolLevel, check_one_at_most};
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
    /// The column of valid times, or those of their parts with commas between. The default is
    /// `valid_time`, or else the only column of times.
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
    /// Each column is a symbol, stored with one column named `value`. In a header of several
    /// levels, the lowest names the symbols and the others the columns.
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
    /// Each column is a vintage, with its as_of in the row of release dates.
    Row,
}

impl Symbols {
    /// From the three ways of saying it, of which one at most may be used.
    pub fn stated(symbol: Option<String>, columns: Vec<String>, is_wide: bool) -> Result<Self> {
        check_one_at_most(&[
            ("--symbol", symbol.is_some()),
            ("--symbol-column", !columns.is_empty()),
            ("--wide", is_wide),
        ])?;
        Ok(match symbol {
            Some(symbol) => Self::One(symbol),
            None if is_wide => Self::Wide,
            None if columns.is_empty() => Self::Unstated,
            None => Self::InColumns(columns),
        })
    }
}

impl AsOfSource {
    /// The same for an as_of. The inner options are formats.
    pub fn stated(
        column: Option<String>,
        from_name: Option<Option<String>>,
        in_headers: Option<Option<String>>,
    ) -> Result<Self> {
        check_one_at_most(&[
            ("--as-of-column", column.is_some()),
            ("--as-of-from-name", from_name.is_some()),
            ("--vintage-columns", in_headers.is_some()),
        ])?;
        let source = (column.map(Self::Column))
            .or(from_name.map(|format| Self::FileName { format }))
            .or(in_headers.map(|format| Self::Headers { format }));
        Ok(source.unwrap_or_default())
    }

    fn flag(&self) -> Option<&'static str> {
        match self {
            Self::Unstated => None,
            Self::Column(_) => Some("--as-of-column"),
            Self::FileName { .. } => Some("--as-of-from-name"),
            Self::Headers { .. } => Some("--vintage-columns"),
            Self::Row => Some("--as-of-row"),
        }
    }
}

impl ImportOptions {
    /// The flags that say what becomes of the rows, each with whether it is given.
    pub(super) fn arranging_flags(&self) -> [(&'static str, bool); 10] {
        let roles = &self.roles;
        let source = roles.as_of.flag();
        [
            ("--symbol", matches!(roles.symbols, Symbols::One(_))),
            ("--symbol-column", !roles.symbol_columns().is_empty()),
            ("--wide", matches!(roles.symbols, Symbols::Wide)),
            ("--time-column", roles.time_column.is_some()),
            ("--key-column", !roles.key_columns.is_empty()),
            ("--columns", !roles.value_columns.is_empty()),
            ("--as-of", self.vintage.as_of.is_some()),
            (source.unwrap_or_default(), source.is_some()),
            ("--known", self.known.is_some()),
            ("--mode", self.mode.is_some()),
        ]
    }

    /// Refuses options that contradict each other, and fills in what follows from them.
    pub(super) fn settle(&mut self) -> Result<()> {
        let Self { roles, reading, .. } = self;
        let has_row = reading.as_of_row.is_some();
        if has_row && roles.as_of.flag().is_none() {
            roles.as_of = AsOfSource::Row;
        }
        let source = roles.as_of.flag().unwrap_or_default();
        let has_as_of = self.vintage.as_of.is_some();
        let has_headers = matches!(roles.as_of, AsOfSource::Headers { .. });
        let is_wide = matches!(roles.symbols, Symbols::Wide);
        check_one_at_most(&[
            ("--as-of", has_as_of),
            (source, !source.is_empty()),
            ("--as-of-row", has_row && !roles.has_vintage_columns()),
        ])?;
        check_one_at_most(&[("--wide", is_wide), (source, has_headers)])?;
        if self.as_of_time.is_some() && !has_as_of && source.is_empty() {
            return Err(invalid!(
                "--as-of-time needs an as_of to go with; give --as-of, or say where the files have it"
            ));
        }
        reading.symbol_level = match roles.symbol_columns() {
            _ if roles.has_vintage_columns() => SymbolLevel::None,
            [column] => SymbolLevel::Titled(column.clone()),
            _ if is_wide => SymbolLevel::Lowest,
            _ => SymbolLevel::None,
        };
        Ok(())
    }
}

impl Roles {
    /// Whether anything says which symbols the rows belong to.
    pub(super) fn name_symbols(&self) -> bool {
        !matches!(self.symbols, Symbols::Unstated)
            || matches!(self.as_of, AsOfSource::Headers { .. })
    }

    /// Whether the columns of values are stored under their own names, and are not melted.
    pub(super) fn is_long(&self) -> bool {
        !matches!(self.symbols, Symbols::Wide) && !self.has_vintage_columns()
    }

    pub(super) fn has_vintage_columns(&self) -> bool {
        matches!(self.as_of, AsOfSource::Headers { .. } | AsOfSource::Row)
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
