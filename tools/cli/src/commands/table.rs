//! `vintagedb table`.

use std::path::PathBuf;

use arrow_array::RecordBatch;
use vintagedb::internals::WrittenRead;
use vintagedb::{ReadOptions, Result, Table, TableOptions, Time};
use vintagedb_tables::import::{TableImport, TableImportOptions};

use super::access::{Reader, Writer};
use super::provenance::Provenance;
use super::read::{Keys, Moment, Origins, blame_flag};
use super::reading::{FileFlags, show_dry_run, telling};
use crate::console::{counted, say};
use crate::output::Output;

/// Write and read reference data, which has no valid_time but changes
#[derive(clap::Subcommand)]
#[command(after_help = "Example:
  vintagedb table write s.vdb securities master.csv --key id --as-of 2024-01-02T07:00Z
  vintagedb table read s.vdb securities --as-of 2024-05-01")]
pub enum Command {
    /// Store files as the whole table at an as_of, or the export of a table with its history
    #[command(
        after_help = "Example:\n  vintagedb table write s.vdb securities master.csv --key id"
    )]
    Write(Box<Write>),
    /// Show a table as it was known
    #[command(after_help = "Example:\n  vintagedb table read s.vdb securities --where id=7")]
    Read {
        #[command(flatten)]
        read: Rows,
        #[command(flatten)]
        origins: Origins,
    },
    /// Show every value that each row has had
    #[command(after_help = "Example:\n  vintagedb table history s.vdb securities --where id=7")]
    History(Rows),
    /// Show the rows added, revised and removed between two as_of
    #[command(after_help = "Example:\n  vintagedb table diff s.vdb securities --since 2024-01-01")]
    Diff {
        #[command(flatten)]
        read: Rows,
        /// The earlier as_of
        #[arg(long, value_name = "T")]
        since: Time,
    },
    /// List the writes of a table
    #[command(after_help = "Example:\n  vintagedb table vintages s.vdb securities")]
    Vintages(Known),
}

impl Command {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Write(write) => write.run(),
            Self::Read { read, origins } => read
                .show(|table, options| table.read(&options.clone().provenance(origins.provenance))),
            Self::History(read) => read.show(Table::history),
            Self::Diff { read, since } => read.show(|table, options| table.diff(since, options)),
            Self::Vintages(table) => table.show(WrittenRead::default(), Table::vintages),
        }
    }
}

#[derive(clap::Args)]
pub struct Write {
    #[command(flatten)]
    store: Writer,
    /// The table
    name: String,
    /// The files or folders, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The columns that identify a row [default: the table's own key, and none for a new one]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    key: Option<Vec<String>>,
    /// The other columns to keep [default: all]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    columns: Vec<String>,
    /// Show how the files are understood, and store nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    provenance: Provenance,
    #[command(flatten)]
    reading: FileFlags,
}

impl Write {
    fn run(self) -> Result<()> {
        let reading = self.reading.reading();
        reading.zone()?;
        let mut write =
            TableOptions::new().vintage(self.provenance.options(reading.tz.as_deref())?);
        write.key = self.key;
        let options = TableImportOptions {
            table: self.name,
            columns: self.columns,
            write,
            dry_run: self.dry_run,
            reading,
        };
        let report = telling(options.reading.warnings.clone(), || {
            let mut import = TableImport::open(options, &self.files)?;
            self.store
                .with_new(self.dry_run, |store| import.load(store))
        })?;
        let changed = counted(report.receipt.rows_changed, "row");
        match report.commit {
            Some(commit) => say(format_args!("commit {commit}: {changed} changed")),
            None if self.dry_run => {
                show_dry_run(&report)?;
                say(format_args!("dry run, nothing stored: {changed} changed"))
            }
            None if report.receipt.existing > 0 => {
                say("nothing to commit: a write with this as_of exists")
            }
            None => say("nothing to commit: the table is unchanged"),
        }
        Ok(())
    }
}

/// A table, and which of its writes count.
#[derive(clap::Args)]
pub struct Known {
    #[command(flatten)]
    store: Reader,
    /// The table
    name: String,
    #[command(flatten)]
    moment: Moment,
    /// Answer as if no reconstructed write were stored
    #[arg(long)]
    exclude_reconstructed: bool,
    #[command(flatten)]
    output: Output,
}

impl Known {
    /// `choice` has the columns and the keys.
    fn show(
        self,
        choice: WrittenRead,
        read: impl FnOnce(&Table, &ReadOptions) -> Result<RecordBatch>,
    ) -> Result<()> {
        let written = WrittenRead {
            columns: choice.columns,
            where_keys: choice.where_keys,
            exclude_reconstructed: self.exclude_reconstructed,
            ..self.moment.written(None)
        };
        let options = written.series(&blame_flag)?;
        let rows = self
            .store
            .with(|store| read(&store.table(&self.name), &options))?;
        self.output.write(&rows)
    }
}

#[derive(clap::Args)]
pub struct Rows {
    #[command(flatten)]
    table: Known,
    /// The columns to show after the key [default: all]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    columns: Option<Vec<String>>,
    #[command(flatten)]
    keys: Keys,
}

impl Rows {
    fn show(self, read: impl FnOnce(&Table, &ReadOptions) -> Result<RecordBatch>) -> Result<()> {
        let choice = WrittenRead {
            columns: self.columns,
            where_keys: self.keys.written,
            ..WrittenRead::default()
        };
        self.table.show(choice, read)
    }
}
