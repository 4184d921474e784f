//! A library's whole history as Parquet files, in a folder for each year of as_of.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::TimestampNanosecondType;
use arrow_array::{RecordBatch, UInt32Array};
use arrow_schema::SchemaRef;
use jiff::tz::Offset;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use vintagedb::{Library, ReadOptions, Result};

use crate::files::{expand, io_error};
pub use crate::portable::for_parquet;

/// Marks a folder as an export. Query engines pass over names that start with `_`.
const MARKER: &str = "_VINTAGEDB_EXPORT";
const BUFFERED_BYTES: usize = 128 << 20;
const MOST_OPEN_FILES: usize = 200;

/// What an export wrote.
#[derive(Debug, Default)]
pub struct Exported {
    pub rows: u64,
    pub files: u64,
}

pub fn parquet_properties() -> WriterProperties {
    WriterProperties::builder().set_compression(Compression::ZSTD(Default::default())).build()
}

struct Folder<'a> {
    path: &'a Path,
    /// Symbols with the same columns share their files.
    layouts: Vec<SchemaRef>,
    open: BTreeMap<(usize, i16), ArrowWriter<File>>,
    done: Exported,
}

impl Folder<'_> {
    fn close(&mut self) -> std::io::Result<()> {
        std::mem::take(&mut self.open).into_values().try_for_each(|writer| writer.into_inner()?.sync_all())
    }

    fn write(&mut self, layout: usize, year: i16, rows: &RecordBatch) -> std::io::Result<()> {
        if !self.open.contains_key(&(layout, year)) {
            if self.open.len() == MOST_OPEN_FILES {
                self.close()?;
            }
            let folder = self.path.join(format!("as_of_year={year}"));
            fs::create_dir_all(&folder)?;
            let file = File::create(folder.join(format!("layout{layout}-part{:06}.parquet", self.done.files)))?;
            self.open.insert((layout, year), ArrowWriter::try_new(file, rows.schema(), Some(parquet_properties()))?);
            self.done.files += 1;
        }
        self.open.get_mut(&(layout, year)).map_or(Ok(()), |writer| writer.write(rows))?;
        if self.open.values().map(ArrowWriter::memory_size).sum::<usize>() > BUFFERED_BYTES {
            self.open.values_mut().try_for_each(ArrowWriter::flush)?;
        }
        Ok(())
    }

    fn add(&mut self, batch: &RecordBatch) -> Result<()> {
        let batch = &for_parquet(batch)?;
        let layout = self.layouts.iter().position(|schema| schema == batch.schema_ref()).unwrap_or(self.layouts.len());
        self.layouts.extend((layout == self.layouts.len()).then(|| Arc::clone(batch.schema_ref())));
        let as_of =
            batch.column(batch.schema_ref().index_of("as_of")?).as_primitive::<TimestampNanosecondType>().values();
        let (mut years, mut start) = (BTreeMap::<i16, Vec<u32>>::new(), 0);
        for same in as_of.chunk_by(|one, next| one == next) {
            let time = jiff::Timestamp::from_nanosecond(same[0].into()).unwrap_or_default();
            years.entry(Offset::UTC.to_datetime(time).year()).or_default().extend(start..start + same.len() as u32);
            start += same.len() as u32;
        }
        for (year, rows) in years {
            let rows = arrow_select::take::take_record_batch(batch, &UInt32Array::from(rows))?;
            self.write(layout, year, &rows).map_err(|error| io_error(self.path, error))?;
        }
        self.done.rows += batch.num_rows() as u64;
        Ok(())
    }
}

/// Writes the history of some symbols, or of all, to a new folder, which appears whole or not at all.
pub fn write(library: &Library, symbols: Option<&[&str]>, options: &ReadOptions, to: &Path) -> Result<Exported> {
    let failed = |error| io_error(to, error);
    let path = std::path::absolute(to).map_err(failed)?;
    if path.is_file() || path.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(invalid!("{} exists; give the path of a new folder", to.display()));
    }
    let parent = path.parent().unwrap_or(&path);
    let aside = fs::create_dir_all(parent).and_then(|()| tempfile::tempdir_in(parent)).map_err(failed)?;
    let built = aside.path().join("export");
    let mut folder = Folder { path: &built, layouts: Vec::new(), open: BTreeMap::new(), done: Exported::default() };
    vintagedb::internals::for_each_history(library, symbols, options, |batch| folder.add(&batch))?;
    folder
        .close()
        .and_then(|()| fs::create_dir_all(&built))
        .and_then(|()| fs::write(built.join(MARKER), ""))
        .map_err(failed)?;
    fs::rename(&built, &path).map_err(failed).map(|()| folder.done)
}

/// The files of an export, apart by their columns. `None` if the paths are not just one export.
pub fn layouts(paths: &[PathBuf]) -> Result<Option<Vec<Vec<PathBuf>>>> {
    if !matches!(paths, [folder] if folder.join(MARKER).is_file()) {
        return Ok(None);
    }
    let mut layouts = BTreeMap::<String, Vec<PathBuf>>::new();
    for path in expand(paths)? {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        layouts.entry(name.split('-').next().unwrap_or_default().into()).or_default().push(path);
    }
    Ok(Some(layouts.into_values().collect()))
}
