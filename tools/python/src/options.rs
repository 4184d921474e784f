//! The engine's options from the dictionaries that the package builds. Times arrive as ISO text.

use std::str::FromStr;

use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt};
use vintagedb::{At, PanelOptions, PanelReadOptions, Period, ReadOptions, Value, VintageOptions};

use crate::call::{exception, invalid};

/// Named arguments. One that is `None` counts as left out.
pub struct Given<'a, 'py>(pub &'a Bound<'py, PyDict>);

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
    object.extract().or_else(|_| {
        let advice = "give text, or for a time a datetime or date, and for a length a timedelta";
        Err(exception(invalid(format!("it cannot be of type {}; {advice}", object.get_type().name()?))))
    })
}

impl<'py> Given<'_, 'py> {
    pub fn with<T>(&self, name: &str, read: impl FnOnce(&Bound<'py, PyAny>) -> PyResult<T>) -> PyResult<Option<T>> {
        let object = self.0.get_item(name)?.filter(|object| !object.is_none());
        object
            .map(|object| {
                read(&object)
                    .map_err(|error| exception(invalid(format!("argument {name}: {}", error.value(object.py())))))
            })
            .transpose()
    }

    pub fn get<T: FromPyObjectOwned<'py>>(&self, name: &str) -> PyResult<Option<T>> {
        self.with(name, |object| object.extract().map_err(Into::into))
    }

    pub fn flag(&self, name: &str) -> PyResult<bool> {
        Ok(self.get(name)?.unwrap_or(false))
    }

    pub fn parsed<T: FromStr<Err = vintagedb::Error>>(&self, name: &str) -> PyResult<Option<T>> {
        self.with(name, |object| text(object)?.parse().map_err(exception))
    }

    pub fn length(&self, name: &str) -> PyResult<Option<std::time::Duration>> {
        self.with(name, |object| vintagedb::internals::duration(&text(object)?).map_err(exception))
    }

    pub fn values(&self, name: &str) -> PyResult<Option<Vec<Value>>> {
        self.with(name, |object| object.try_iter()?.map(|item| value(&item?)).collect())
    }

    pub fn at_commit(&self) -> PyResult<Option<At>> {
        self.with("at_commit", |object| {
            object.extract::<String>().map(|name| At::from(name.as_str())).or_else(|_| object.extract().map(At::Commit))
        })
    }

    /// A time. One that states no zone is in that of the argument `tz`, or else in UTC.
    fn period(&self, name: &str) -> PyResult<Option<Period>> {
        match self.get::<String>("tz")? {
            Some(zone) => self.with(name, |object| Period::parse_in(&text(object)?, &zone).map_err(exception)),
            None => self.parsed(name),
        }
    }

    pub fn vintage(&self) -> PyResult<VintageOptions> {
        let as_of = self.period("as_of")?;
        let fetched_at = self.period("fetched_at")?;
        let mut options = VintageOptions::new().force(self.flag("force")?).allow_future(self.flag("allow_future")?);
        if let Some(reconstructed) = self.get("reconstructed")? {
            options = options.reconstructed(reconstructed);
        }
        options.as_of = as_of.map(Period::as_of);
        options.as_of_is_date = as_of.or(fetched_at).map(Period::is_day);
        options.fetched_at = fetched_at.map(Period::as_of);
        (options.source, options.source_url) = (self.get("source")?, self.get("source_url")?);
        Ok(options)
    }

    pub fn read(&self) -> PyResult<ReadOptions> {
        let mut options = ReadOptions::new()
            .provenance(self.flag("provenance")?)
            .exclude_reconstructed(self.flag("exclude_reconstructed")?);
        options.as_of = self.period("as_of")?.map(Period::as_of);
        options.at_commit = self.at_commit()?;
        options.ahead = self.parsed("ahead")?;
        options.start = self.period("start")?.map(Period::start);
        options.end = self.period("end")?.map(Period::end);
        options.columns = self.get("columns")?;
        Ok(options)
    }

    pub fn panel(&self) -> PyResult<PanelOptions> {
        let as_of = self.period("as_of")?;
        let mut options = PanelOptions::new().allow_future(self.flag("allow_future")?).zoneless(self.flag("zoneless")?);
        options.as_of = as_of.map(Period::as_of);
        options.as_of_is_date = as_of.map(Period::is_day);
        options.grid = self.get("grid")?;
        options.tz = self.get("tz")?;
        options.fill_values = self.with("fill_values", |fills| {
            fills.cast::<PyDict>()?.iter().map(|(name, fill)| Ok((name.extract()?, value(&fill)?))).collect()
        })?;
        Ok(options)
    }

    pub fn panel_read(&self) -> PyResult<PanelReadOptions> {
        let mut options = PanelReadOptions::new().zoneless(self.flag("zoneless")?);
        options.tz = self.get("tz")?;
        options.as_of = self.period("as_of")?.map(Period::as_of);
        options.at_commit = self.at_commit()?;
        options.variables = self.get("variables")?;
        (options.start, options.end, options.symbols) =
            (self.with("start", value)?, self.with("end", value)?, self.values("symbols")?);
        Ok(options)
    }
}
