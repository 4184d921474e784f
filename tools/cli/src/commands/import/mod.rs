//! `vintagedb import`.

mod collisions;
mod roles;
mod shapes;
mod summary;

use std::path::PathBuf;

use vintagedb::internals::stored_columns;
use vintagedb::{Error, ErrorKind, LoadReceipt, Mode, Result, Store, Transaction, VintageOptions};
use vintagedb_tables::{Reading, Table, ValidTimes, export};

use super::access::Writer;
use super::provenance::Provenance;
use super::read::instrument;
use crate::console::{counted, reworded, say, warn, with_progress};
use roles::{Arranger, Long, Roles};
use summary::Summary;

/// Store files as vintages, in one commit
///
/// Reads CSV, JSON records, xlsx, Parquet and Arrow, also under gzip. Creates the store and the library where needed.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  vintagedb import s.vdb macro gdp.csv --symbol GDP --as-of 2024-01-25T13:30Z
  vintagedb import s.vdb load all.parquet --symbol-column zone --as-of-column published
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
    /// merge, replace or degenerate [default: the library's own, and merge for a new one]
    #[arg(long)]
    mode: Option<Mode>,
    /// Show how the files are understood, and store nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    roles: Roles,
    #[command(flatten)]
    provenance: Provenance,
    #[command(flatten)]
    reading: Reading,
}

/// The command line's words for the engine's.
const FLAGS: [(&str, &str); 5] = [
    ("set allow_future", "give --allow-future"),
    ("set force", "give --force"),
    ("rename the column,", "rename the column with --rename OLD=NEW,"),
    ("load the frame with it as the as_of column", "name it with --as-of-column"),
    ("store it under another name", "store it under another name with --rename OLD=NEW"),
];

/// Where the rows go.
struct Target<'a> {
    library: &'a str,
    roles: &'a Roles,
    stored: &'a [(String, String)],
    vintage: &'a VintageOptions,
}

impl Import {
    pub fn run(mut self) -> Result<()> {
        self.reading.zone()?;
        let vintage = self.provenance.options(self.reading.tz.as_deref())?;
        let layouts = export::layouts(&self.files)?;
        if layouts.is_some() && !self.roles.name_symbols() {
            self.roles.symbol_column = vec!["symbol".into()];
        }
        let tables = layouts.unwrap_or_else(|| vec![self.files.clone()]);
        let mut tables = tables.iter().map(|files| Table::open(&self.reading, files)).collect::<Result<Vec<_>>>()?;
        let loaded = self.store.with_new(self.dry_run, |store| self.load(store, &mut tables, &vintage));
        self.reading.warnings.take().iter().for_each(warn);
        let (summary, receipt, commit) = loaded?;
        if receipt.written > 0 {
            summary.warn();
        }
        let files = tables.iter().map(Table::files).sum();
        if self.dry_run {
            summary.show(files)?;
        }
        let joins_files = files > 1 && !summary.has_as_of();
        let files_advice = joins_files.then_some("if each file is a release of its own, give --as-of-from-name");
        self.report(&receipt, commit, summary.collision.as_deref().or(files_advice));
        Ok(())
    }

    fn frames<'a>(&'a self, table: &'a mut Table, target: &'a Target) -> impl Iterator<Item = Result<Long>> + use<'a> {
        let (reading, as_of_time) = (&self.reading, self.provenance.known.as_of_time.as_ref());
        let mut arranger = Arranger {
            roles: target.roles,
            reading,
            as_of_time,
            stored: target.stored,
            times: ValidTimes::new(reading),
        };
        table.sheets().map(move |sheet| arranger.arrange(sheet?))
    }

    /// Puts the file and the line for the row of an error, which takes one more look through the files.
    fn explain(&self, error: Error, table: &mut Table, target: &Target) -> Error {
        let (mut row, error) = (error.row(), reworded(error, &FLAGS));
        for long in self.frames(table, target).map_while(Result::ok) {
            match row.and_then(|row| row.checked_sub(long.frame.num_rows())) {
                None => return long.blame(row, error),
                later => row = later,
            }
        }
        error
    }

    fn load_table(
        &self,
        to: &mut Transaction,
        table: &mut Table,
        target: &Target,
        summary: &mut Summary,
    ) -> Result<LoadReceipt> {
        let (mut frames, mut is_explained) = (self.frames(table, target), false);
        let Some(first) = frames.next().transpose()? else { return Ok(LoadReceipt::default()) };
        let options = first.options.clone().vintage(target.vintage.clone());
        let batches = [Ok(first)].into_iter().chain(frames).map(|long| {
            let frame = long.and_then(|long| summary.add(&long, &self.reading).map(|()| long.frame));
            frame.inspect_err(|_| is_explained = true)
        });
        match with_progress("rows", || to.load_batches(target.library, batches, &options)) {
            Err(error) if error.kind() == ErrorKind::InvalidInput && !is_explained => {
                Err(self.explain(error, table, target))
            }
            done => done,
        }
    }

    fn load(
        &self,
        store: &Store,
        tables: &mut [Table],
        vintage: &VintageOptions,
    ) -> Result<(Summary, LoadReceipt, Option<u64>)> {
        let (mut library, mut roles) = (self.library.clone(), self.roles.clone());
        if !roles.name_symbols() {
            let unnamed = || invalid!("say which symbols the rows belong to, with --symbol, --symbol-column or --wide");
            let routed = instrument(store, &library, None).ok_or_else(unnamed)?;
            (library, roles.symbol) = (routed.0, Some(routed.1));
        }
        let held = match store.library(&library) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            library => Some(library?),
        };
        let stored = held.as_ref().map_or(Ok(Vec::new()), |library| stored_columns(library).map(Vec::from_iter))?;
        let mut transaction = store.transaction()?;
        transaction
            .create_library(&library, self.mode.or(held.map(|library| library.mode())).unwrap_or(Mode::Merge))?;
        let target = Target { library: &library, roles: &roles, stored: &stored, vintage };
        let (mut summary, mut receipt) = (Summary::default(), LoadReceipt::default());
        for table in tables {
            let loaded = self.load_table(&mut transaction, table, &target, &mut summary)?;
            if loaded.duplicates_dropped > 0 && summary.collision.is_none() {
                let mut frames = self.frames(table, &target).map_while(Result::ok);
                summary.collision = frames.find_map(|long| collisions::cause(&long));
            }
            receipt += loaded;
        }
        Ok((summary, receipt, if self.dry_run { None } else { transaction.commit()? }))
    }

    fn report(&self, receipt: &LoadReceipt, commit: Option<u64>, why_dropped: Option<&str>) {
        if receipt.differing > 0 {
            let count = counted(receipt.differing, "vintage");
            warn(format_args!(
                "the store keeps {count} with the same as_of but different content; give --force to replace what it has"
            ));
        }
        if receipt.duplicates_dropped > 0 {
            let count = counted(receipt.duplicates_dropped, "row");
            let advice = why_dropped.map_or(String::new(), |why| format!("; {why}"));
            warn(format_args!("{count} dropped, where a later row has the same symbol, as_of and valid_time{advice}"));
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
