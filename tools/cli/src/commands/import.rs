//! `vintagedb import`.

use std::path::PathBuf;

use vintagedb::{Error, ErrorKind, LoadReceipt, Mode, Result, Store, VintageOptions};

use super::access::Writer;
use super::frame::{Long, Roles};
use super::provenance::Provenance;
use super::read::instrument;
use crate::console::{counted, reworded, say, warn, with_progress};
use crate::input::{Reading, Sheet};

/// Store files as vintages, in one commit
///
/// Reads CSV, JSON records, Parquet and Arrow. Creates the store and the library where needed.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  vintagedb import s.vdb macro gdp.csv --symbol GDP --as-of 2024-01-25T13:30Z
  vintagedb import s.vdb load all.parquet --symbol-column zone --as-of-column published")]
pub struct Import {
    #[command(flatten)]
    store: Writer,
    /// The library to write to, or an instrument id
    library: String,
    /// The files, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// merge, replace or degenerate [default: the library's own, and merge for a new one]
    #[arg(long)]
    mode: Option<Mode>,
    /// Show what would be stored, and store nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    roles: Roles,
    #[command(flatten)]
    provenance: Provenance,
    #[command(flatten)]
    reading: Reading,
}

/// Puts the command line's words for the engine's, and the file and line for the frame's row.
fn explain(error: Error, sheet: &Sheet, long: &Long) -> Error {
    let row = error.row().map(|row| long.sheet_rows.as_ref().map_or(row, |rows| rows.value(row) as usize));
    let flags = [
        ("set allow_future", "give --allow-future"),
        ("set force", "give --force"),
        ("rename the column,", "rename the column with --rename OLD=NEW,"),
        ("load the frame with it as the as_of column", "name it with --as-of-column"),
        ("store it under another name", "store it under another name with --rename OLD=NEW"),
    ];
    let error = reworded(error, &flags);

    if error.kind() == ErrorKind::InvalidInput { sheet.blame(row, error) } else { error }
}

impl Import {
    pub fn run(self) -> Result<()> {
        self.reading.zone()?;
        let (vintage, is_day) = self.provenance.options(self.reading.tz.as_deref())?;
        let sheet = self.reading.read(&self.files)?;
        let (long, receipt, commit) = self.store.with_new(self.dry_run, |store| self.load(store, &sheet, &vintage))?;
        if receipt.written > 0 {
            let (earliest, is_day) =
                long.earliest_as_of().map_or((vintage.as_of, is_day), |(time, is_day)| (Some(time), is_day));
            self.provenance.warn(&vintage, earliest, is_day);
            for name in long.columns_from_the_future(vintage.as_of) {
                warn(format_args!(
                    "column {name:?} holds times after their row's as_of, so it may tell the future; leave it out with --columns"
                ));
            }
        }
        self.report(&long, &receipt, commit);
        Ok(())
    }

    fn load(&self, store: &Store, sheet: &Sheet, vintage: &VintageOptions) -> Result<(Long, LoadReceipt, Option<u64>)> {
        let routed = (!self.roles.name_symbols()).then(|| {
            instrument(store, &self.library, None).ok_or_else(|| {
                invalid!("say which symbols the rows belong to, with --symbol, --symbol-column or --wide")
            })
        });
        let (library, symbol) =
            routed.transpose()?.map_or((self.library.clone(), None), |(library, symbol)| (library, Some(symbol)));
        let held = match store.library(&library) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            library => Some(library?),
        };
        let stored = held.as_ref().map_or(Ok(Vec::new()), |library| library.columns().map(Vec::from_iter))?;
        let mut long = self.roles.arrange(sheet, &self.reading, self.provenance.known.as_of_time.as_ref(), &stored)?;
        (long.options.vintage, long.options.symbol) = (Some(vintage.clone()), symbol.or(long.options.symbol.take()));
        let mut transaction = store.transaction()?;
        transaction
            .create_library(&library, self.mode.or(held.map(|library| library.mode())).unwrap_or(Mode::Merge))?;
        let receipt = with_progress("vintages", || transaction.load(&library, &long.frame, &long.options));
        let receipt = receipt.map_err(|error| explain(error, sheet, &long))?;
        let commit = if self.dry_run { None } else { transaction.commit()? };
        Ok((long, receipt, commit))
    }

    fn report(&self, long: &Long, receipt: &LoadReceipt, commit: Option<u64>) {
        if receipt.differing > 0 {
            let count = counted(receipt.differing, "vintage");
            warn(format_args!(
                "the store keeps {count} with the same as_of but different content; give --force to replace what it has"
            ));
        }
        if receipt.duplicates_dropped > 0 {
            let count = counted(receipt.duplicates_dropped, "row");
            warn(format_args!("{count} dropped, where a later row has the same symbol, as_of and valid_time"));
        }
        if self.dry_run {
            let fields = long
                .frame
                .schema_ref()
                .fields()
                .iter()
                .map(|field| format!("{} ({})", field.name(), vintagedb::internals::type_name(field.data_type())));
            say(format_args!(
                "{} of {}",
                counted(long.frame.num_rows() as u64, "row"),
                fields.collect::<Vec<_>>().join(", ")
            ));
        }
        let heading = match commit {
            Some(commit) => format!("commit {commit}"),
            None if self.dry_run => "dry run, nothing stored".into(),
            None => "nothing to commit".into(),
        };
        say(format_args!(
            "{heading}: {} written, {} unchanged, {} existing, in {}; {} changed",
            counted(receipt.written, "vintage"),
            receipt.unchanged,
            receipt.existing,
            counted(receipt.symbols, "symbol"),
            counted(receipt.rows_changed, "row"),
        ));
    }
}
