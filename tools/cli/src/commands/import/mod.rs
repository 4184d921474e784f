//! `vintagedb import`.

mod roles;

use std::path::{Path, PathBuf};

use vintagedb::{Error, ErrorKind, Known, Mode, OnDuplicate, Result, Store};
use vintagedb_tables::import::{self, ImportOptions, Report};

use super::access::Writer;
use super::provenance::Provenance;
use super::reading::{ReadingFlags, show_dry_run, telling};
use crate::console::{counted, say, with_progress};
use roles::RoleFlags;

/// Store files as vintages, in one commit
///
/// Reads CSV, JSON records, xlsx, Parquet and Arrow, also under gzip or zip. Creates the store and the
/// library where needed.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  vintagedb import s.vdb macro gdp.csv --symbol GDP --as-of 2024-01-25T13:30Z
  vintagedb import s.vdb bars bars.csv --symbol-column id --known '16:30 America/New_York the same day'
  vintagedb import s.vdb load all.parquet --symbol-column zone --as-of-column published
  vintagedb import s.vdb generation mix.csv --symbol NL --key-column fuel
  vintagedb import s.vdb macro releases/ --symbol GDP --as-of-from-name
  vintagedb import s.vdb macro ROUTPUTQvQd.xlsx --vintage-columns")]
pub struct Import {
    #[command(flatten)]
    store: Writer,
    /// The library to write to, or an instrument id
    library: String,
    /// The files or folders, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// merge, replace, degenerate or events [default: the library's own, and merge for a new one]
    #[arg(long)]
    mode: Option<Mode>,
    /// Show how the files are understood, and store nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    roles: RoleFlags,
    #[command(flatten)]
    provenance: Provenance,
    /// When each row became known, such as "16:30 America/New_York the same day" or "45d after the
    /// quarter"
    #[arg(long, value_name = "RULE", help_heading = "The vintage")]
    known: Option<Known>,
    /// With --known: date a row by the rule even where an earlier fetch should have had it
    #[arg(long, requires = "known", help_heading = "The vintage")]
    backfill: bool,
    /// Take the columns that the files lack from the rows as they were known
    #[arg(long, help_heading = "The vintage")]
    patch: bool,
    /// Let events take the place of those from their first to their last time
    #[arg(long, help_heading = "The vintage")]
    overwrite: bool,
    /// Where rows have one time and the same keys: last or error [default: last]
    #[arg(long, value_name = "WHAT", help_heading = "The vintage")]
    on_duplicate: Option<OnDuplicate>,
    #[command(flatten)]
    reading: ReadingFlags,
}

impl Import {
    pub fn run(self) -> Result<()> {
        let options = self.options()?;
        let report = telling(options.reading.warnings.clone(), || {
            let opened = import::Import::open(options, &self.files);
            let mut import = opened.map_err(|error| self.with_hint_at_stray_value(error))?;
            let load = |store: &Store| with_progress("rows", || import.load(store));
            self.store.with_new(self.dry_run, load)
        })?;
        if self.dry_run {
            show_dry_run(&report)?;
        }
        self.show_counts(&report);
        Ok(())
    }

    fn options(&self) -> Result<ImportOptions> {
        let mut reading = self.reading.reading();
        reading.as_of_row.clone_from(&self.roles.as_of_row);
        // An unknown zone is told of as such, and not as a fault of --as-of.
        reading.zone()?;
        let mut vintage = self
            .provenance
            .options(reading.tz.as_deref())?
            .patch(self.patch)
            .overwrite(self.overwrite);
        vintage.on_duplicate = self.on_duplicate;
        Ok(ImportOptions {
            library: self.library.clone(),
            mode: self.mode,
            dry_run: self.dry_run,
            roles: self.roles.roles()?,
            as_of_time: self.provenance.as_of.as_of_time.clone(),
            vintage,
            known: self.known.clone(),
            backfill: self.backfill,
            reading,
        })
    }

    /// In `--reconstructed false`, the value is taken for a file.
    fn with_hint_at_stray_value(&self, error: Error) -> Error {
        let is_missing = |path: &&PathBuf| *path != Path::new("-") && !path.exists();
        let first_missing = self.files.iter().find(is_missing);
        match first_missing.and_then(|path| path.to_str()) {
            Some(value @ ("true" | "false")) if error.kind() == ErrorKind::NotFound => not_found!(
                "there is no file {value}; give such a value with =, as in --reconstructed=false"
            ),
            _ => error,
        }
    }

    fn show_counts(&self, report: &Report) {
        let receipt = &report.receipt;
        let outcome = match report.commit {
            Some(commit) => format!("commit {commit}"),
            None if self.dry_run => "dry run, nothing stored".into(),
            None => "nothing to commit".into(),
        };
        say(format_args!(
            "{outcome}: {} written, {} unchanged, {} existing, in {}; {} changed",
            counted(receipt.written, "vintage"),
            receipt.unchanged,
            receipt.existing,
            counted(receipt.symbols, "symbol"),
            counted(receipt.rows_changed, "row"),
        ));
    }
}
