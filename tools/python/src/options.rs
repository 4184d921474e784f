//! The engine's options from the dictionaries that the package builds. Times arrive as ISO text.

use std::fmt::Display;
use std::str::FromStr;
use std::time::Duration;

use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt};
use vintagedb::internals::{Argument, WrittenRead, duration, parse_metadata};
use vintagedb::{
    At, Attributes, Error, PanelOptions, PanelReadOptions, Period, ReadOptions, Value,
    VintageOptions, Where,
};
use vintagedb_tables::{TimeOfDay, date_at_time_of_day, time_of_day};

use crate::call::{exception, invalid};

/// Named arguments. One that is `None` counts as left out.
pub struct Given<'a, 'py>(pub &'a Bound<'py, PyDict>);

impl<'py> Given<'_, 'py> {
    /// An argument as `read` takes it. An error names the argument.
    pub fn with<T>(
        &self,
        name: &str,
        read: impl FnOnce(&Bound<'py, PyAny>) -> PyResult<T>,
    ) -> PyResult<Option<T>> {
        let object = match self.0.get_item(name)? {
            Some(object) if !object.is_none() => object,
            _ => return Ok(None),
        };
        match read(&object) {
            Ok(value) => Ok(Some(value)),
            Err(error) => Err(exception(unreadable(name, error.value(object.py())))),
        }
    }

    pub fn get<T: FromPyObjectOwned<'py>>(&self, name: &str) -> PyResult<Option<T>> {
        self.with(name, |object| object.extract().map_err(Into::into))
    }

    pub fn flag(&self, name: &str) -> PyResult<bool> {
        Ok(self.get(name)?.unwrap_or(false))
    }

    pub fn parsed<T: FromStr<Err = Error>>(&self, name: &str) -> PyResult<Option<T>> {
        self.with(name, |object| text(object)?.parse().map_err(exception))
    }

    pub fn length(&self, name: &str) -> PyResult<Option<Duration>> {
        self.with(name, |object| duration(&text(object)?).map_err(exception))
    }

    /// A number of rows or releases.
    pub fn count(&self, name: &str) -> PyResult<Option<usize>> {
        self.with(name, count)
    }

    pub fn values(&self, name: &str) -> PyResult<Option<Vec<Value>>> {
        self.with(name, |object| {
            object.try_iter()?.map(|item| value(&item?)).collect()
        })
    }

    pub fn at_commit(&self) -> PyResult<Option<At>> {
        self.with("at_commit", commit_or_pin)
    }

    /// A time. One that states no zone is in that of the argument `tz`, or else in UTC.
    pub fn period(&self, name: &str) -> PyResult<Option<Period>> {
        let Some(zone) = self.get::<String>("tz")? else {
            return self.parsed(name);
        };
        self.with(name, |object| {
            Period::parse_in(&text(object)?, &zone).map_err(exception)
        })
    }

    pub fn as_of_time(&self) -> PyResult<Option<TimeOfDay>> {
        self.with("as_of_time", |it| {
            time_of_day(&text(it)?).map_err(exception)
        })
    }

    /// That of a write. Where it is a date alone, `as_of_time` gives the rest.
    fn as_of(&self) -> PyResult<Option<Period>> {
        if let Some(time) = self.as_of_time()? {
            let zone: Option<String> = self.get("tz")?;
            let placed = self.with("as_of", |as_of| {
                date_at_time_of_day(&text(as_of)?, &time, zone.as_deref()).map_err(exception)
            })?;
            if let Some(period) = placed.flatten() {
                return Ok(Some(period));
            }
        }
        self.period("as_of")
    }

    pub fn vintage(&self) -> PyResult<VintageOptions> {
        let mut options = VintageOptions::new()
            .dated(self.as_of()?, self.period("fetched_at")?)
            .force(self.flag("force")?)
            .skip_checks(self.flag("skip_checks")?)
            .patch(self.flag("patch")?)
            .overwrite(self.flag("overwrite")?)
            .allow_future(self.flag("allow_future")?);
        if let Some(reconstructed) = self.get("reconstructed")? {
            options = options.reconstructed(reconstructed);
        }
        options.on_duplicate = self.parsed("on_duplicate")?;
        options.overwritten = self.get("overwritten")?;
        options.time_column = self.get("time_column")?;
        options.metadata = self.metadata()?;
        options.source = self.get("source")?;
        options.source_url = self.get("source_url")?;
        Ok(options)
    }

    pub fn read(&self) -> PyResult<ReadOptions> {
        let written = WrittenRead {
            provenance: self.flag("provenance")?,
            exclude_reconstructed: self.flag("exclude_reconstructed")?,
            stated: self.flag("stated")?,
            tz: self.get("tz")?,
            as_of: self.with("as_of", text)?,
            at_commit: self.at_commit()?,
            ahead: self.with("ahead", text)?,
            start: self.with("start", text)?,
            end: self.with("end", text)?,
            columns: self.get("columns")?,
            ..WrittenRead::default()
        };
        let mut options = written.series(&blame).map_err(exception)?;
        options.where_keys = self.choice()?;
        Ok(options)
    }

    /// The argument `metadata`, which comes as JSON.
    pub fn metadata(&self) -> PyResult<Option<Attributes>> {
        self.with("metadata", |object| {
            parse_metadata(&text(object)?).map_err(exception)
        })
    }

    /// The argument `where`, which comes as pairs of a key and its values.
    pub fn choice(&self) -> PyResult<Option<Where>> {
        let pairs: Option<Vec<(String, Vec<String>)>> = self.get("where")?;
        let add = |choice: Where, (key, values): (String, Vec<String>)| choice.any_of(&key, values);
        Ok(pairs.map(|pairs| pairs.into_iter().fold(Where::new(), add)))
    }

    pub fn panel(&self) -> PyResult<PanelOptions> {
        let mut options = PanelOptions::new()
            .dated(self.as_of()?)
            .allow_future(self.flag("allow_future")?)
            .zoneless(self.flag("zoneless")?);
        options.grid = self.get("grid")?;
        options.known = self.parsed("known")?;
        options.tz = self.get("tz")?;
        options.fill_values = self.with("fill_values", fill_values)?;
        Ok(options)
    }

    pub fn panel_read(&self) -> PyResult<PanelReadOptions> {
        let zoneless = self.flag("zoneless")?;
        let written = WrittenRead {
            tz: self.get("tz")?,
            as_of: self.with("as_of", text)?,
            at_commit: self.at_commit()?,
            columns: self.get("variables")?,
            ..WrittenRead::default()
        };
        let mut options = written.panel(&blame).map_err(exception)?.zoneless(zoneless);
        // Labels keep their Python type, since an axis may hold integers.
        options.start = self.with("start", value)?;
        options.end = self.with("end", value)?;
        options.symbols = self.values("symbols")?;
        options.select = self.with("select", labels_by_axis)?;
        Ok(options)
    }
}

fn unreadable(name: &str, cause: impl Display) -> Error {
    invalid(format!("argument {name}: {cause}"))
}

fn blame(argument: Argument, error: Error) -> Error {
    unreadable(argument.name, error)
}

/// A label or a fill.
pub fn value(object: &Bound<PyAny>) -> PyResult<Value> {
    if object.is_instance_of::<PyBool>() {
        object.extract().map(Value::Bool)
    } else if object.is_instance_of::<PyInt>() {
        object.extract().map(Value::Integer)
    } else if object.is_instance_of::<PyFloat>() {
        object.extract().map(Value::Float)
    } else {
        object.extract().map(Value::Text)
    }
}

/// The package has turned every time and length that it knows into text.
pub fn text(object: &Bound<PyAny>) -> PyResult<String> {
    if let Ok(text) = object.extract() {
        return Ok(text);
    }
    let ty = object.get_type().name()?;
    let advice = "give text, or for a time a datetime or date, and for a length a timedelta";
    Err(exception(invalid(format!(
        "it cannot be of type {ty}; {advice}"
    ))))
}

pub fn count(object: &Bound<PyAny>) -> PyResult<usize> {
    let number: i64 = object.extract()?;
    let negative = |_| {
        exception(invalid(format!(
            "{number} is negative; rows are counted back"
        )))
    };
    number.try_into().map_err(negative)
}

pub fn commit_or_pin(object: &Bound<PyAny>) -> PyResult<At> {
    match object.extract::<String>() {
        Ok(name) => Ok(At::from(name.as_str())),
        Err(_) => object.extract().map(At::Commit),
    }
}

fn labels_by_axis(object: &Bound<PyAny>) -> PyResult<Vec<(String, Vec<Value>)>> {
    let mut select = Vec::new();
    for (axis, labels) in object.extract::<Vec<(String, Vec<Bound<PyAny>>)>>()? {
        select.push((axis, labels.iter().map(value).collect::<PyResult<_>>()?));
    }
    Ok(select)
}

fn fill_values(object: &Bound<PyAny>) -> PyResult<Vec<(String, Value)>> {
    let mut fills = Vec::new();
    for (name, fill) in object.cast::<PyDict>()? {
        fills.push((name.extract()?, value(&fill)?));
    }
    Ok(fills)
}

/// The symbols as the engine takes them. `None` means all.
pub fn borrowed(symbols: &Option<Vec<String>>) -> Option<Vec<&str>> {
    let symbols = symbols.as_ref()?;
    Some(symbols.iter().map(String::as_str).collect())
}
