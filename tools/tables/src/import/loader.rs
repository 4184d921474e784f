//! Loading a table's frames into a transaction, and tracing the engine's findings to the files.

use vintagedb::internals::without_row;
use vintagedb::{Error, ErrorKind, LoadReceipt, Result, Transaction};

use super::arranger::Arranger;
use super::collisions;
use super::frame::Frame;
use super::options::ImportOptions;
use super::report::Report;
use super::stored::StoredColumns;
use crate::Table;
use crate::manifest::Manifest;

pub(super) struct Loader<'a> {
    pub options: &'a ImportOptions,
    pub stored: &'a StoredColumns,
    pub manifest: &'a Manifest,
}

impl Loader<'_> {
    pub fn load(
        &self,
        table: &mut Table,
        transaction: &mut Transaction,
        report: &mut Report,
    ) -> Result<()> {
        let receipt = self.load_frames(table, transaction, report)?;
        if receipt.duplicates_dropped > 0 && report.collision.is_none() {
            let mut frames = self.frames(table).map_while(Result::ok);
            report.collision = frames.find_map(|frame| collisions::cause(&frame, self.options));
        }
        report.files += table.files();
        report.receipt += receipt;
        Ok(())
    }

    /// Each call is one more look through the files.
    fn frames(&self, table: &mut Table) -> impl Iterator<Item = Result<Frame>> {
        let mut arranger = Arranger::new(self.options, self.stored);
        table.sheets().map(move |sheet| arranger.arrange(sheet?))
    }

    fn load_frames(
        &self,
        table: &mut Table,
        transaction: &mut Transaction,
        report: &mut Report,
    ) -> Result<LoadReceipt> {
        let mut frames = self.frames(table);
        let Some(first) = frames.next().transpose()? else {
            return Ok(LoadReceipt::default());
        };
        let mut load_options = first.options.clone().vintage(self.options.vintage.clone());
        load_options.known = self.options.known.clone();
        load_options.backfill = self.options.backfill;
        self.manifest.inform(&mut load_options);

        let noted_batch = |frame: Result<Frame>| {
            let frame = frame?;
            report.add(&frame, &self.options.reading)?;
            Ok(frame.batch)
        };
        // An error of the files names its place already, and one of the engine's does not.
        let mut have_files_failed = false;
        let batches = std::iter::once(Ok(first))
            .chain(frames)
            .map(noted_batch)
            .inspect(|batch| have_files_failed |= batch.is_err());
        let loaded = transaction.load_batches(&self.options.library, batches, &load_options);
        match loaded {
            Err(error) if error.kind() == ErrorKind::InvalidInput && !have_files_failed => {
                Err(self.blame_on_file(error, table))
            }
            loaded => loaded,
        }
    }

    /// Puts the file and the line for the row of an error, which the engine counts over all frames.
    fn blame_on_file(&self, error: Error, table: &mut Table) -> Error {
        let mut rows_before = 0;
        for frame in self.frames(table).map_while(Result::ok) {
            let row = error.row().map(|row| row - rows_before);
            if row.is_none_or(|row| row < frame.batch.num_rows()) {
                return frame.blame(row, error);
            }
            rows_before += frame.batch.num_rows();
        }
        without_row(error)
    }
}
