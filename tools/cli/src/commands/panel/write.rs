//! The panel operations that take cells: from long files, or from a library.

use std::path::PathBuf;

use vintagedb::{Dataset, Known, Panel, PanelOptions, PanelReadOptions, Result, Store};
use vintagedb_tables::position;

use super::change::{change, report};
use super::flags::{Changing, Clock, Fills, grid};
use super::long::{Columns, LongSheet};
use crate::commands::access::Writer;
use crate::commands::read::{SelectionAhead, chosen_symbols};
use crate::commands::reading::ReadingFlags;
use crate::console::{say, warn, with_progress};

/// What is done with the cells of long files.
#[derive(Clone, Copy)]
pub enum Operation {
    Write,
    Create,
    Append,
    WidenAndAppend,
    Insert,
    Revise,
}

impl Operation {
    fn replaces_panel(self) -> bool {
        matches!(self, Self::Write | Self::Create)
    }

    fn needs_panel(self) -> bool {
        matches!(self, Self::Insert | Self::Revise)
    }

    fn apply(
        self,
        panel: &Panel,
        dataset: &Dataset,
        options: &PanelOptions,
    ) -> Result<Option<u64>> {
        match self {
            Self::Write => panel.write(dataset, options),
            Self::Create => panel.create(dataset, options),
            Self::Append => panel.append(dataset, options),
            Self::WidenAndAppend => panel.widen_and_append(dataset, options),
            Self::Insert => panel.insert(dataset, options),
            Self::Revise => panel.revise(dataset, options),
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
    #[command(flatten)]
    changing: Changing,
    #[command(flatten)]
    reading: ReadingFlags,
}

impl Write {
    pub fn run(&self, operation: Operation, known: Option<Known>) -> Result<()> {
        let reading = self.reading.reading();
        let sheet = reading.read(&self.files)?;
        let mut options = self.changing.options(reading.tz.as_deref())?;
        options.grid = self.grid;
        options.known = known;
        self.columns.check_types(&sheet)?;

        let write = |store: &Store| {
            let panel = store.panel(&self.name);
            let held = kept_outline(&panel, operation)?;
            let long = LongSheet {
                sheet: &sheet,
                reading: &reading,
                columns: &self.columns,
                held: held.as_ref(),
            };
            let dataset = long.dataset()?;
            for warning in reading.warnings.take() {
                warn(warning);
            }
            let options = with_exact_fill_names(options.clone(), &dataset);
            let commit = with_progress("chunks", || operation.apply(&panel, &dataset, &options))?;
            report(&panel, commit)
        };
        let outcome = if operation.needs_panel() {
            self.store.with(write)?
        } else {
            self.store.with_new(false, write)?
        };
        say(outcome);
        Ok(())
    }
}

/// The axes and variables that the panel has, unless the operation does away with them.
fn kept_outline(panel: &Panel, operation: Operation) -> Result<Option<Dataset>> {
    if operation.replaces_panel() || !panel.exists()? {
        return Ok(None);
    }
    Ok(Some(panel.info(&PanelReadOptions::new())?.outline))
}

/// A fill names its variable as loosely as any flag names a column.
fn with_exact_fill_names(mut options: PanelOptions, dataset: &Dataset) -> PanelOptions {
    for (name, _) in options.fill_values.iter_mut().flatten() {
        let names = dataset
            .variables
            .iter()
            .map(|variable| variable.name.as_str());
        if let Some(at) = position(names, name) {
            name.clone_from(&dataset.variables[at].name);
        }
    }
    options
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
