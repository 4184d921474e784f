//! The flags that say which column plays which role.

use vintagedb::Result;
use vintagedb_tables::import::{AsOfSource, Roles, Symbols};

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "The columns")]
#[group(skip)]
#[command(group = clap::ArgGroup::new("symbols"))]
// The import itself refuses those of this group that do not go together.
#[command(group = clap::ArgGroup::new("dated").multiple(true))]
pub struct RoleFlags {
    /// The one symbol that all rows belong to
    #[arg(long, value_name = "NAME", group = "symbols")]
    symbol: Option<String>,
    /// The column that names each row's symbol; several are joined with /
    #[arg(long, value_name = "COL", value_delimiter = ',', group = "symbols")]
    symbol_column: Vec<String>,
    /// Each column is a symbol, stored with one column named "value". In a header of several rows,
    /// the lowest names the symbols
    #[arg(long, group = "symbols")]
    wide: bool,
    /// The columns that tell rows of one valid time apart [default: the library's own keys]
    #[arg(long, value_name = "COL", value_delimiter = ',')]
    key_column: Vec<String>,
    /// The column of valid times, or those of their parts, as in YEAR,QUARTER [default: valid_time, or else the only column of times]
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
    /// Each column is a vintage, with its as_of in this line, given by its number or its first cell
    #[arg(long, value_name = "LINE", group = "dated")]
    pub as_of_row: Option<String>,
    /// The value columns to keep [default: all]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    columns: Vec<String>,
}

impl RoleFlags {
    pub fn roles(&self) -> Result<Roles> {
        let flags = self.clone();
        Ok(Roles {
            symbols: Symbols::stated(flags.symbol, flags.symbol_column, flags.wide)?,
            as_of: AsOfSource::stated(
                flags.as_of_column,
                flags.as_of_from_name,
                flags.vintage_columns,
            )?,
            time_column: flags.time_column,
            key_columns: flags.key_column,
            value_columns: flags.columns,
        })
    }
}
