//! The panel operations that take cells: from long files, or from a library.

use std::path::PathBuf;

use vintagedb::{Known, Result, Store};
use vintagedb_tables::import::{
    LongColumns, PanelImport, PanelImportOptions, PanelOperation as Operation,
};

use super::change::{change, report};
use super::flags::{Changing, Clock, Fills, TypedName, grid, typed_name};
use crate::commands::access::Writer;
use crate::commands::read::{SelectionAhead, chosen_symbols};
use crate::commands::reading::{ReadingFlags, show_dry_run, telling};
use crate::console::{say, with_progress};

/// The flags that say what the columns of long files are.
#[derive(Clone, clap::Args)]
struct Columns {
    /// The column of times, or those of their parts, as in YEAR,MONTH [default: the panel's,
    /// timestamp, or the only column of times]
    #[arg(long, value_name = "COL")]
    time_column: Option<String>,
    /// The column of symbols [default: the panel's, symbol, or the lowest of several header rows]
    #[arg(long, value_name = "COL")]
    symbol_column: Option<String>,
    /// A column whose values label a further axis; may be repeated [default: the panel's]
    #[arg(long, value_name = "COL")]
    axis_column: Vec<String>,
    /// The variables to take [default: all]
    #[arg(
        long,
        visible_alias = "columns",
        value_name = "A,B",
        value_delimiter = ','
    )]
    variables: Vec<String>,
    /// The type of a new variable, where its cells would suggest another; may be repeated
    #[arg(long = "type", value_name = "NAME=TYPE", value_parser = typed_name)]
    types: Vec<TypedName>,
}

impl From<Columns> for LongColumns {
    fn from(flags: Columns) -> Self {
        Self {
            time_column: flags.time_column,
            symbol_column: flags.symbol_column,
            axis_column: flags.axis_column,
            variables: flags.variables,
            types: flags.types.into_iter().map(|it| (it.name, it.ty)).collect(),
        }
    }
}

#[derive(clap::Args)]
pub struct Write {
    #[command(flatten)]
    store: Writer,
    /// The panel
    name: String,
    /// Files with a row for each time, symbol and label of any further axis, and a column for each variable
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    columns: Columns,
    /// Times and symbols in a chunk of a new panel [default: 512x1024]
    #[arg(long, value_name = "TxS", value_parser = grid)]
    grid: Option<(u32, u32)>,
    /// Show how the files are understood, and store nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    changing: Changing,
    #[command(flatten)]
    reading: ReadingFlags,
}

impl Write {
    pub fn run(&self, operation: Operation, known: Option<Known>) -> Result<()> {
        let reading = self.reading.reading();
        reading.zone()?;
        let mut write = self.changing.options(reading.tz.as_deref())?;
        write.grid = self.grid;
        write.known = known;
        let options = PanelImportOptions {
            panel: self.name.clone(),
            operation,
            columns: self.columns.clone().into(),
            write,
            dry_run: self.dry_run,
            reading,
        };
        let outcome = telling(options.reading.warnings.clone(), || {
            let import = PanelImport::open(options, &self.files)?;
            let load = |store: &Store| self.load(&import, store);
            match operation.needs_panel() {
                true => self.store.with(load),
                false => self.store.with_new(self.dry_run, load),
            }
        })?;
        say(outcome);
        Ok(())
    }

    /// Returns what came of it, in words.
    fn load(&self, import: &PanelImport, store: &Store) -> Result<String> {
        let loaded = with_progress("chunks", || import.load(store))?;
        if self.dry_run {
            show_dry_run(&loaded)?;
            return Ok("dry run, nothing stored".into());
        }
        report(&store.panel(&self.name), loaded.commit)
    }
}

/// A write that brings the panel's latest times, which a rule can date.
#[derive(clap::Args)]
pub struct RuledWrite {
    #[command(flatten)]
    write: Write,
    /// When each time became known, such as "16:30 America/New_York the same day"
    #[arg(long, value_name = "RULE")]
    known: Option<Known>,
}

impl RuledWrite {
    pub fn run(self, operation: Operation) -> Result<()> {
        self.write.run(operation, self.known)
    }
}

#[derive(clap::Args)]
pub struct Append {
    #[command(flatten)]
    write: RuledWrite,
    /// Add the files' new symbols and variables, and fill the symbols that they lack
    #[arg(long)]
    widen: bool,
}

impl Append {
    pub fn run(self) -> Result<()> {
        let operation = if self.widen {
            Operation::WidenAndAppend
        } else {
            Operation::Append
        };
        self.write.run(operation)
    }
}

/// Replace a panel with a library as it was known
#[derive(clap::Args)]
#[command(after_help = "Example:
  vintagedb panel pivot s.vdb loads power.load --as-of 2025-01-01")]
pub struct Pivot {
    #[command(flatten)]
    store: Writer,
    /// The panel
    name: String,
    /// The library to take the series from
    library: String,
    /// The symbols to take [default: all]
    #[arg(value_name = "SYMBOL")]
    symbols: Vec<String>,
    #[command(flatten)]
    selection: SelectionAhead,
    /// Take each cell as known when this rule says that its time is, and date the panel so
    #[arg(long, value_name = "RULE")]
    known: Option<Known>,
    #[command(flatten)]
    fills: Fills,
    #[command(flatten)]
    clock: Clock,
}

impl Pivot {
    pub fn run(self) -> Result<()> {
        let symbols = chosen_symbols(&self.symbols);
        let read = self.selection.options(self.clock.tz.as_deref())?;
        let mut options = self.fills.options().zoneless(self.clock.zoneless);
        options.tz = self.clock.tz.clone();
        options.known = self.known.clone();
        change(&self.store, &self.name, |store, _| {
            let library = store.library_at(&self.library, read.at_commit.as_ref())?;
            library.pivot(&self.name, symbols.as_deref(), &read, &options)
        })
    }
}
