//! The flags that say which column plays which role.

use vintagedb_tables::import::{AsOfSource, Roles, Symbols};

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "The columns")]
#[group(skip)]
#[command(group = clap::ArgGroup::new("symbols"))]
pub struct RoleFlags {
    /// The one symbol that all rows belong to
    #[arg(long, value_name = "NAME", group = "symbols")]
    symbol: Option<String>,
    /// The column that names each row's symbol; several are joined with /
    #[arg(long, value_name = "COL", value_delimiter = ',', group = "symbols")]
    symbol_column: Vec<String>,
    /// Each column is a symbol, stored with one column named "value"
    #[arg(long, group = "symbols")]
    wide: bool,
    /// The columns that tell rows of one valid time apart [default: the library's own keys]
    #[arg(long, value_name = "COL", value_delimiter = ',')]
    key_column: Vec<String>,
    /// The column of valid times [default: valid_time, or else the only column of times]
    #[arg(long, value_name = "COL")]
    time_column: Option<String>,
    /// The column that says when each row became known
    #[arg(long, value_name = "COL", group = "dated")]
    as_of_column: Option<String>,
    /// Each file's name holds its as_of; a FORMAT such as gdp_%d%m%Y says how, where it is not
    /// plain
    #[arg(long, value_name = "FORMAT", num_args = 0..=1, require_equals = true, group = "dated")]
    as_of_from_name: Option<Option<String>>,
    /// Each column is a vintage, with its as_of in its header, such as GDP_20240125 or ROUTPUT24Q1
    #[arg(long, value_name = "FORMAT", num_args = 0..=1, require_equals = true)]
    #[arg(group = "dated", conflicts_with = "wide")]
    vintage_columns: Option<Option<String>>,
    /// The value columns to keep [default: all]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    columns: Vec<String>,
}

impl RoleFlags {
    pub fn roles(&self) -> Roles {
        Roles {
            symbols: self.symbols(),
            as_of: self.as_of(),
            time_column: self.time_column.clone(),
            key_columns: self.key_column.clone(),
            value_columns: self.columns.clone(),
        }
    }

    /// The group "symbols" allows one of these flags at most.
    fn symbols(&self) -> Symbols {
        if let Some(symbol) = &self.symbol {
            Symbols::One(symbol.clone())
        } else if !self.symbol_column.is_empty() {
            Symbols::InColumns(self.symbol_column.clone())
        } else if self.wide {
            Symbols::Wide
        } else {
            Symbols::Unstated
        }
    }

    /// The group "dated" allows one of these flags at most.
    fn as_of(&self) -> AsOfSource {
        if let Some(name) = self.as_of_column.clone() {
            AsOfSource::Column(name)
        } else if let Some(format) = self.as_of_from_name.clone() {
            AsOfSource::FileName { format }
        } else if let Some(format) = self.vintage_columns.clone() {
            AsOfSource::Headers { format }
        } else {
            AsOfSource::Unstated
        }
    }
}
