//! The whole history of a library or a table as Parquet files, in a folder for each year of as_of.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use arrow_array::cast::AsArray;
use arrow_array::types::TimestampNanosecondType;
use arrow_array::{RecordBatch, UInt32Array};
use arrow_schema::SchemaRef;
use arrow_select::take::take_record_batch;
use jiff::tz::Offset;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use vintagedb::internals::{
    Asked, library_at_one_commit, progress, scan, scan_table, table_at_one_commit,
};
use vintagedb::{Batches, Library, ReadOptions, Result, Table};

use crate::files::{expand, io_error};
use crate::manifest::{self, Manifest};
pub use crate::portable::for_parquet;

const BUFFERED_BYTES: usize = 128 << 20;
const MOST_OPEN_FILES: usize = 200;

/// What an export wrote.
#[derive(Debug, Default)]
pub struct Exported {
    pub rows: u64,
    pub files: u64,
}

pub fn parquet_properties() -> WriterProperties {
    WriterProperties::builder()
        .set_compression(Compression::ZSTD(Default::default()))
        .build()
}

/// The rows that may share a file.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Partition {
    layout: usize,
    year: i16,
}

/// The rows of each year, by their places.
fn rows_by_year(as_of: &[i64]) -> BTreeMap<i16, Vec<u32>> {
    let mut years = BTreeMap::<i16, Vec<u32>>::new();
    let mut start = 0;
    for vintage in as_of.chunk_by(|one, next| one == next) {
        let time = jiff::Timestamp::from_nanosecond(vintage[0].into()).unwrap_or_default();
        let year = Offset::UTC.to_datetime(time).year();
        let end = start + vintage.len() as u32;
        years.entry(year).or_default().extend(start..end);
        start = end;
    }
    years
}

/// An export while it is written.
struct Folder<'a> {
    path: &'a Path,
    /// Symbols with the same columns share their files.
    layouts: Vec<SchemaRef>,
    open: BTreeMap<Partition, ArrowWriter<File>>,
    done: Exported,
}

impl<'a> Folder<'a> {
    fn new(path: &'a Path) -> Self {
        Self {
            path,
            layouts: Vec::new(),
            open: BTreeMap::new(),
            done: Exported::default(),
        }
    }

    fn add(&mut self, batch: &RecordBatch) -> Result<()> {
        let batch = for_parquet(batch)?;
        let layout = self.layout_of(batch.schema_ref());
        let as_of = batch.column(batch.schema_ref().index_of("as_of")?);
        let as_of = as_of.as_primitive::<TimestampNanosecondType>().values();
        for (year, places) in rows_by_year(as_of) {
            let rows = take_record_batch(&batch, &UInt32Array::from(places))?;
            self.write(Partition { layout, year }, &rows)
                .map_err(|error| io_error(self.path, error))?;
        }
        self.done.rows += batch.num_rows() as u64;
        Ok(())
    }

    fn layout_of(&mut self, schema: &SchemaRef) -> usize {
        if let Some(known) = self.layouts.iter().position(|layout| layout == schema) {
            return known;
        }
        self.layouts.push(schema.clone());
        self.layouts.len() - 1
    }

    fn write(&mut self, partition: Partition, rows: &RecordBatch) -> io::Result<()> {
        let mut writer = match self.open.remove(&partition) {
            Some(writer) => writer,
            None => self.start_file(partition, rows.schema())?,
        };
        writer.write(rows)?;
        self.open.insert(partition, writer);

        let buffered: usize = self.open.values().map(ArrowWriter::memory_size).sum();
        if buffered > BUFFERED_BYTES {
            for writer in self.open.values_mut() {
                writer.flush()?;
            }
        }
        Ok(())
    }

    fn start_file(
        &mut self,
        partition: Partition,
        schema: SchemaRef,
    ) -> io::Result<ArrowWriter<File>> {
        if self.open.len() == MOST_OPEN_FILES {
            self.close_files()?;
        }
        let folder = self.path.join(format!("as_of_year={}", partition.year));
        fs::create_dir_all(&folder)?;
        let name = format!(
            "layout{}-part{:06}.parquet",
            partition.layout, self.done.files
        );
        let file = File::create(folder.join(name))?;
        self.done.files += 1;
        Ok(ArrowWriter::try_new(
            file,
            schema,
            Some(parquet_properties()),
        )?)
    }

    fn close_files(&mut self) -> io::Result<()> {
        for writer in std::mem::take(&mut self.open).into_values() {
            writer.into_inner()?.sync_all()?;
        }
        Ok(())
    }

    /// Marks the folder as an export, and moves it to its place.
    fn finish(mut self, manifest: &Manifest, place: &Path) -> Result<Exported> {
        let failed = |error| io_error(place, error);
        self.close_files().map_err(failed)?;
        fs::create_dir_all(self.path).map_err(failed)?;
        manifest.write(self.path)?;
        fs::rename(self.path, place).map_err(failed)?;
        Ok(self.done)
    }
}

/// Whether a path is a file, or a folder with anything in it.
fn is_taken(path: &Path) -> bool {
    path.is_file()
        || path
            .read_dir()
            .is_ok_and(|mut entries| entries.next().is_some())
}

/// Writes the history of some symbols, or of all, to a new folder, which appears whole or not at
/// all.
pub fn write(
    library: &Library,
    symbols: Option<&[&str]>,
    options: &ReadOptions,
    to: &Path,
) -> Result<Exported> {
    let (library, options) = &library_at_one_commit(library, options)?;
    let all;
    let symbols = match symbols {
        Some(symbols) => symbols.to_vec(),
        None => {
            all = library.symbols()?;
            all.iter().map(String::as_str).collect()
        }
    };
    write_folder(to, |folder| {
        let mut manifest = Manifest::of_library(library, options)?;
        for (done, symbol) in symbols.iter().enumerate() {
            progress(done, symbols.len())?;
            let rows_before = folder.done.rows;
            for batch in history_of(library, symbol, options)? {
                folder.add(&batch?)?;
            }
            if folder.done.rows > rows_before {
                manifest.add_symbol(library, symbol, options)?;
            }
        }
        Ok(manifest)
    })
}

/// Each symbol is read by itself, since it keeps its own columns.
fn history_of(library: &Library, symbol: &str, options: &ReadOptions) -> Result<Batches> {
    let read = |options| scan(library, Some(&[symbol]), Asked::History, options)?.batches();
    let error = match read(options) {
        Ok(batches) => return Ok(batches),
        Err(error) => error,
    };
    // A symbol without rows need not have the columns that are asked for.
    let mut any_columns = options.clone();
    any_columns.columns = None;
    let mut batches = read(&any_columns)?;
    match batches.next() {
        Some(_) => Err(error),
        None => Ok(batches),
    }
}

/// The same for a table.
pub fn write_table(table: &Table, options: &ReadOptions, to: &Path) -> Result<Exported> {
    let (table, options) = &table_at_one_commit(table, options)?;
    write_folder(to, |folder| {
        for batch in scan_table(table, Asked::History, options)?.batches()? {
            folder.add(&batch?)?;
        }
        Manifest::of_table(table, options)
    })
}

fn write_folder(to: &Path, fill: impl FnOnce(&mut Folder) -> Result<Manifest>) -> Result<Exported> {
    let failed = |error| io_error(to, error);
    let path = std::path::absolute(to).map_err(failed)?;
    if is_taken(&path) {
        return Err(invalid!(
            "{} exists; give the path of a new folder",
            to.display()
        ));
    }
    let parent = path.parent().unwrap_or(&path);
    fs::create_dir_all(parent).map_err(failed)?;
    let aside = tempfile::tempdir_in(parent).map_err(failed)?;
    let built = aside.path().join("export");
    let mut folder = Folder::new(&built);
    let manifest = fill(&mut folder)?;
    folder.finish(&manifest, &path)
}

/// The files of an export, apart by their columns. `None` if the paths are not just one export.
pub(crate) fn layouts(paths: &[PathBuf]) -> Result<Option<Vec<Vec<PathBuf>>>> {
    let is_export = matches!(paths, [folder] if folder.join(manifest::FILE).is_file());
    if !is_export {
        return Ok(None);
    }
    let mut layouts = BTreeMap::<String, Vec<PathBuf>>::new();
    for path in expand(paths)? {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let layout = name.split('-').next().unwrap_or_default().to_owned();
        layouts.entry(layout).or_default().push(path);
    }
    Ok(Some(layouts.into_values().collect()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_go_to_the_year_of_their_as_of() {
        let expected = BTreeMap::from([(1969, vec![2]), (1970, vec![0, 1, 3])]);
        assert_eq!(rows_by_year(&[0, 0, -1, 5]), expected);
    }
}
