//! Several files as one table. They are read twice: once to see what each column holds from its
//! first row to its last, and once for the rows. So no file has to fit in memory.

mod joint;
mod outline;
mod pieces;

use std::path::PathBuf;

use vintagedb::Result;
use vintagedb::internals::progress;

use crate::files::{Source, expand};
use crate::formats::PIECE_CELLS;
use crate::{Reading, Sheet};
use outline::Outline;
use pieces::{Sheets, pieces};

/// Files that make no more than this many pieces' bytes are kept, and read only once.
const KEPT_PIECES: usize = 8;

pub struct Table {
    reading: Reading,
    sources: Vec<Source>,
    outline: Outline,
    /// All the pieces, where they are few.
    kept: Option<Vec<Sheet>>,
    rows: usize,
    /// Those in archives included.
    files: usize,
    is_stacked: bool,
}

fn memory_bytes(sheet: &Sheet) -> usize {
    sheet
        .columns
        .iter()
        .map(|column| column.array.get_array_memory_size())
        .sum()
}

fn renamed(mut sheet: Sheet, renames: &[String]) -> Result<Sheet> {
    for rename in renames {
        let Some((old, new)) = rename.split_once('=') else {
            return Err(invalid!("--rename takes OLD=NEW, not {rename:?}"));
        };
        let at = sheet.require(old, "--rename")?;
        sheet.columns[at].name = new.into();
    }
    Ok(sheet)
}

impl Table {
    /// Looks through the files, and through the folders among them.
    pub fn open(reading: &Reading, paths: &[PathBuf]) -> Result<Self> {
        reading.check()?;
        let sources = expand(paths)?.into_iter().map(Source::new);
        let mut table = Self {
            reading: reading.clone(),
            sources: sources.collect::<Result<_>>()?,
            outline: Outline::default(),
            kept: Some(Vec::new()),
            rows: 0,
            files: 0,
            is_stacked: false,
        };
        table.look_through()?;
        table.outline.check_date_format(reading)?;
        if table.outline.mixes_text_and_types() {
            table.judge_as_text(reading)?;
        }
        table.outline.share_decimal_mark();
        Ok(table)
    }

    /// The first reading of the files.
    fn look_through(&mut self) -> Result<()> {
        let reading = &self.reading;
        let mut bytes = 0;
        let mut last_file = String::new();
        for sheet in pieces(&self.sources, reading) {
            let sheet = sheet?;
            progress(self.files, self.files.max(self.sources.len()))?;
            self.outline.observe(&sheet, reading)?;
            // Many files of one kind are told of once.
            for warning in &sheet.origin().warnings {
                reading.warnings.add(warning, sheet.complain(warning));
            }
            if sheet.file() != last_file {
                sheet.file().clone_into(&mut last_file);
                self.files += 1;
            }
            self.is_stacked |= sheet.origin().is_stacked;
            self.rows += sheet.rows();
            bytes += memory_bytes(&sheet);
            if bytes > KEPT_PIECES * reading.piece_bytes() {
                self.kept = None;
            }
            if let Some(kept) = &mut self.kept {
                kept.push(sheet);
            }
        }
        Ok(())
    }

    /// A column that is text in one file and typed in another is judged as text in all.
    fn judge_as_text(&mut self, reading: &Reading) -> Result<()> {
        let mut as_text = Outline::default();
        for sheet in self.conformed() {
            as_text.observe(&sheet?, reading)?;
        }
        self.outline.take_evidence(as_text);
        Ok(())
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn files(&self) -> usize {
        self.files.max(self.sources.len())
    }

    /// Whether a level of a header has become a column of symbols.
    pub(crate) fn is_stacked(&self) -> bool {
        self.is_stacked
    }

    /// The pieces, each with every column in its joint type.
    fn conformed(&mut self) -> impl Iterator<Item = Result<Sheet>> {
        let pieces: Sheets = match &self.kept {
            Some(kept) => Box::new(kept.iter().cloned().map(Ok)),
            None => pieces(&self.sources, &self.reading),
        };
        // A piece gets the columns of all the others, which may be far more than its own.
        let most_rows = 2 * PIECE_CELLS / self.outline.width().max(1);
        let slices = pieces.flat_map(move |sheet| match sheet {
            Ok(sheet) => sheet.slices(most_rows).into_iter().map(Ok).collect(),
            Err(error) => vec![Err(error)],
        });
        slices.map(|sheet| self.outline.conform(sheet?))
    }

    /// The rows, a piece of a file at a time. There is at least one sheet, and all have the same
    /// columns.
    pub fn sheets(&mut self) -> impl Iterator<Item = Result<Sheet>> {
        let renames = self.reading.rename.clone();
        let is_empty = |sheet: &Result<Sheet>| sheet.as_ref().is_ok_and(|sheet| sheet.rows() == 0);
        let wanted: Sheets = if self.rows == 0 {
            Box::new(self.conformed().take(1))
        } else {
            Box::new(self.conformed().filter(move |sheet| !is_empty(sheet)))
        };
        wanted.map(move |sheet| renamed(sheet?, &renames))
    }

    /// The rows of all the files at once.
    pub(crate) fn whole(&mut self) -> Result<Sheet> {
        let sheets: Vec<Sheet> = self.sheets().collect::<Result<_>>()?;
        let Some(first) = sheets.first() else {
            return Err(invalid!("name a file to read"));
        };
        let mut columns = first.columns.clone();
        for (at, column) in columns.iter_mut().enumerate() {
            let arrays: Vec<_> = sheets
                .iter()
                .map(|sheet| sheet.columns[at].array.as_ref())
                .collect();
            column.array = arrow_select::concat::concat(&arrays)?;
        }
        let origins = sheets.into_iter().flat_map(|sheet| sheet.origins).collect();
        Ok(Sheet::of_origins(columns, origins))
    }
}

impl Reading {
    /// The rows of some files, all at once.
    pub fn read(&self, paths: &[PathBuf]) -> Result<Sheet> {
        Table::open(self, paths)?.whole()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::file_with;

    #[test]
    fn files_are_joined_by_the_names_of_their_columns() -> Result<()> {
        let first = file_with("Net Load,a\n1,2\n")?;
        let second = file_with("b,net_load\n3,4\n")?;
        let sheet = Reading::default().read(&[first.path().into(), second.path().into()])?;
        assert_eq!(sheet.names(), r#""Net Load", "a", "b""#);
        assert_eq!(
            [0, 1, 2].map(|column| sheet.cell(column, 1)),
            ["4", "", "3"]
        );
        Ok(())
    }
}
