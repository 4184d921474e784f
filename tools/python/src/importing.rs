//! Importing files into a library, a table or a panel, as the command does.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use vintagedb::{Error, Result, Store, TableOptions, VintageOptions};
use vintagedb_tables::Reading;
use vintagedb_tables::import::{
    AsOfSource, Import, ImportOptions, LongColumns, PanelImport, PanelImportOptions, Report, Roles,
    Symbols, TableImport, TableImportOptions, type_named,
};

use crate::arrow::Frame;
use crate::call::{engine, exception, invalid, warn_of};
use crate::handle::Handle;
use crate::options::{Given, text};
use crate::series::counts_out;

/// The commit, the counts of a load, the files, the rows, the layout, and the first rows.
type ReportTuple = (Option<u64>, [u64; 7], usize, u64, String, Option<Frame>);

/// A message, with an argument's name for each flag. What stands in quotes is the user's, and stays.
fn in_python_terms(message: &str) -> String {
    let respelled = |word: &str| {
        let Some(flag) = word.strip_prefix("--") else {
            return word.to_owned();
        };
        let end = flag.find(|letter: char| !letter.is_ascii_lowercase() && letter != '-');
        match flag.split_at(end.unwrap_or(flag.len())) {
            ("type", rest) => format!("`types`{rest}"),
            (name, rest) => format!("`{}`{rest}", name.replace('-', "_")),
        }
    };
    let stretch = |(number, stretch): (usize, &str)| match number % 2 {
        0 => Vec::from_iter(stretch.split(' ').map(respelled)).join(" "),
        _ => stretch.to_owned(),
    };
    Vec::from_iter(message.split('"').enumerate().map(stretch)).join("\"")
}

fn respelled(error: Error) -> Error {
    Error::new(error.kind(), in_python_terms(&error.to_string()))
}

/// Reads files and then stores them. Their warnings are given even if that fails.
fn imported<T: Send>(
    py: Python,
    handle: &Handle,
    reading: &Reading,
    open: impl FnOnce() -> Result<T> + Send,
    load: impl FnOnce(&mut T, &Store) -> Result<Report> + Send,
) -> PyResult<ReportTuple> {
    let loaded = engine(py, || open().map_err(respelled)).and_then(|mut import| {
        handle.call(py, move |store| load(&mut import, store).map_err(respelled))
    });
    warn_of(
        py,
        reading.warnings.take().iter().map(|it| in_python_terms(it)),
    )?;
    let report = loaded?;
    Ok((
        report.commit,
        counts_out(&report.receipt),
        report.files,
        report.rows,
        report.layout().join("\n"),
        report.first_rows().map(Frame::new),
    ))
}

impl Given<'_, '_> {
    fn names(&self, name: &str) -> PyResult<Vec<String>> {
        Ok(self.get(name)?.unwrap_or_default())
    }

    /// An argument that is true or false, or else a format.
    fn flag_or_format(&self, name: &str) -> PyResult<Option<Option<String>>> {
        let given = self.with(name, |object| match object.extract::<bool>() {
            Ok(is_set) => Ok(is_set.then_some(None)),
            Err(_) => Ok(Some(Some(object.extract()?))),
        })?;
        Ok(given.flatten())
    }

    fn reading(&self) -> PyResult<Reading> {
        let reading = Reading {
            tz: self.get("tz")?,
            date_format: self.get("date_format")?,
            epoch: self.parsed("epoch")?,
            hour_column: self.get("hour_column")?,
            hour_ending: self.length("hour_ending")?,
            interval_column: self.get("interval_column")?,
            interval: self.length("interval")?,
            dst_column: self.get("dst_column")?,
            null: self.names("null")?,
            text: self.names("text")?,
            decimal: self.get("decimal")?,
            exact: self.names("exact")?,
            encoding: self.get("encoding")?,
            sheet: self.get("sheet")?,
            header_rows: self.get("header_row")?.unwrap_or_default(),
            skip_rows: self.get("skip_rows")?,
            as_of_row: self.get("as_of_row")?,
            records: self.get("records")?,
            rename: self.names("rename")?,
            ..Reading::default()
        };
        reading.check().map_err(respelled).map_err(exception)?;
        Ok(reading)
    }

    /// For tables and panels, whose files cannot hold the as_of.
    fn check_as_of_time(&self) -> PyResult<()> {
        if self.as_of_time()?.is_none() || self.with("as_of", text)?.is_some() {
            return Ok(());
        }
        Err(exception(invalid(
            "argument as_of_time: give the as_of that it is for",
        )))
    }

    fn imported_vintage(&self) -> PyResult<VintageOptions> {
        let mut options = self.vintage()?;
        // The engine gets the times under their own name.
        options.time_column = None;
        Ok(options)
    }

    fn roles(&self) -> PyResult<Roles> {
        let refused = |error| exception(respelled(error));
        let symbols = Symbols::stated(
            self.get("symbol")?,
            self.names("symbol_column")?,
            self.flag("wide")?,
        );
        let as_of = AsOfSource::stated(
            self.get("as_of_column")?,
            self.flag_or_format("as_of_from_name")?,
            self.flag_or_format("vintage_columns")?,
        );
        Ok(Roles {
            symbols: symbols.map_err(refused)?,
            as_of: as_of.map_err(refused)?,
            time_column: self.get("time_column")?,
            key_columns: self.names("key_column")?,
            value_columns: self.names("columns")?,
        })
    }

    fn long_columns(&self) -> PyResult<LongColumns> {
        let types = self.with("types", |pairs| {
            let pairs: Vec<(String, String)> = pairs.extract()?;
            let typed =
                |(name, ty): (String, String)| Ok((name, type_named(&ty).map_err(exception)?));
            pairs.into_iter().map(typed).collect()
        })?;
        Ok(LongColumns {
            time_column: self.get("time_column")?,
            symbol_column: self.get("symbol_column")?,
            axis_column: self.names("axis_column")?,
            variables: self.names("variables")?,
            types: types.unwrap_or_default(),
        })
    }
}

#[pyfunction]
fn import_series(
    handle: &Handle,
    library: String,
    paths: Vec<PathBuf>,
    given: &Bound<PyDict>,
) -> PyResult<ReportTuple> {
    let py = given.py();
    let given = Given(given);
    let reading = given.reading()?;
    let options = ImportOptions {
        library,
        mode: given.parsed("mode")?,
        dry_run: given.flag("dry_run")?,
        roles: given.roles()?,
        as_of_time: given.as_of_time()?,
        vintage: given.imported_vintage()?,
        known: given.parsed("known")?,
        backfill: given.flag("backfill")?,
        reading: reading.clone(),
    };
    // The command would create it, but here it may have been dropped or renamed on purpose.
    handle.call(py, |store| store.library(&options.library).map(drop))?;
    imported(
        py,
        handle,
        &reading,
        || Import::open(options, &paths),
        Import::load,
    )
}

#[pyfunction]
fn import_table(
    handle: &Handle,
    table: String,
    paths: Vec<PathBuf>,
    given: &Bound<PyDict>,
) -> PyResult<ReportTuple> {
    let py = given.py();
    let given = Given(given);
    let reading = given.reading()?;
    given.check_as_of_time()?;
    let mut write = TableOptions::new().vintage(given.imported_vintage()?);
    write.key = given.get("key")?;
    let options = TableImportOptions {
        table,
        columns: given.names("columns")?,
        write,
        dry_run: given.flag("dry_run")?,
        reading: reading.clone(),
    };
    let open = || TableImport::open(options, &paths);
    imported(py, handle, &reading, open, TableImport::load)
}

#[pyfunction]
fn import_panel(
    handle: &Handle,
    panel: String,
    paths: Vec<PathBuf>,
    operation: &str,
    given: &Bound<PyDict>,
) -> PyResult<ReportTuple> {
    let py = given.py();
    let given = Given(given);
    let reading = given.reading()?;
    given.check_as_of_time()?;
    let mut write = given.panel()?;
    // The zone is that of the files, and goes into the panel with their times.
    write.tz = None;
    let within = |error: Error| exception(error.within("argument operation"));
    let options = PanelImportOptions {
        panel,
        operation: operation.parse().map_err(within)?,
        columns: given.long_columns()?,
        write,
        dry_run: given.flag("dry_run")?,
        reading: reading.clone(),
    };
    let open = || PanelImport::open(options, &paths);
    imported(py, handle, &reading, open, |it, store| it.load(store))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(import_series, module)?)?;
    module.add_function(wrap_pyfunction!(import_table, module)?)?;
    module.add_function(wrap_pyfunction!(import_panel, module)?)
}
