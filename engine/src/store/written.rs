//! The options of a read, from the words that a person or a program wrote.
//!
//! The command, the routes and Python all fill in a [`WrittenRead`], so a date means the same in
//! each.

use crate::panel::{PanelReadOptions, Value};
use crate::schema::At;
use crate::series::{ReadOptions, Where};
use crate::{Error, Period, Result};

/// An argument that could not be read.
#[derive(Debug, Clone, Copy)]
pub struct Argument<'a> {
    /// `as_of`, `start`, `end`, `ahead`, `where` or `select`.
    pub name: &'static str,
    /// What was written.
    pub text: &'a str,
}

/// The options of a read, with their times still as text.
#[derive(Debug, Clone, Default)]
#[allow(missing_docs)]
pub struct WrittenRead {
    pub as_of: Option<String>,
    pub start: Option<String>,
    pub end: Option<String>,
    pub ahead: Option<String>,
    /// The zone of times that state none. The default is UTC, and for a panel's range its own zone.
    pub tz: Option<String>,
    pub at_commit: Option<At>,
    /// A series's columns, or a panel's variables.
    pub columns: Option<Vec<String>>,
    pub provenance: bool,
    pub exclude_reconstructed: bool,
    pub stated: bool,
    /// Each as `KEY=VALUE`.
    pub where_keys: Vec<String>,
    /// For a panel. Each as `AXIS=LABEL,LABEL`.
    pub select: Vec<String>,
}

/// Names the argument in an error, as the caller's interface spells it.
type Blame<'a> = &'a dyn Fn(Argument, Error) -> Error;

fn parsed<T>(
    name: &'static str,
    text: Option<&str>,
    parse: impl Fn(&str) -> Result<T>,
    blame: Blame,
) -> Result<Option<T>> {
    let Some(text) = text else { return Ok(None) };
    let value = parse(text).map_err(|error| blame(Argument { name, text }, error))?;
    Ok(Some(value))
}

/// An axis and its labels, from `AXIS=LABEL,LABEL`.
fn selected(text: &str) -> Result<(String, Vec<Value>)> {
    let Some((axis, labels)) = text.split_once('=') else {
        return Err(invalid!(
            "{text:?} does not say which axis; write it like member=0,1"
        ));
    };
    let labels = labels.split(',').map(|label| label.trim().into());
    Ok((axis.trim().into(), labels.collect()))
}

impl WrittenRead {
    fn period(
        &self,
        name: &'static str,
        text: Option<&str>,
        blame: Blame,
    ) -> Result<Option<Period>> {
        let parse = |text: &str| match &self.tz {
            Some(zone) => Period::parse_in(text, zone),
            None => text.parse(),
        };
        parsed(name, text, parse, blame)
    }

    /// The options for a read of series. `blame` names an argument in an error.
    pub fn series(self, blame: Blame) -> Result<ReadOptions> {
        Ok(ReadOptions {
            as_of: self
                .period("as_of", self.as_of.as_deref(), blame)?
                .map(Period::as_of),
            start: self
                .period("start", self.start.as_deref(), blame)?
                .map(Period::start),
            end: self
                .period("end", self.end.as_deref(), blame)?
                .map(Period::end),
            ahead: parsed("ahead", self.ahead.as_deref(), str::parse, blame)?,
            at_commit: self.at_commit,
            columns: self.columns,
            stated: self.stated,
            provenance: self.provenance,
            exclude_reconstructed: self.exclude_reconstructed,
            where_keys: Where::written(&self.where_keys).map_err(|error| {
                blame(
                    Argument {
                        name: "where",
                        text: "",
                    },
                    error,
                )
            })?,
        })
    }

    /// The options for a read of a panel, whose range is in labels of its own axis. The caller has
    /// refused `ahead`, `provenance` and `exclude_reconstructed`, which are for series.
    pub fn panel(self, blame: Blame) -> Result<PanelReadOptions> {
        let mut select = Vec::new();
        for text in &self.select {
            select.extend(parsed("select", Some(text), selected, blame)?);
        }
        Ok(PanelReadOptions {
            select: Some(select),
            as_of: self
                .period("as_of", self.as_of.as_deref(), blame)?
                .map(Period::as_of),
            start: self.start.map(Value::from),
            end: self.end.map(Value::from),
            at_commit: self.at_commit,
            variables: self.columns,
            tz: self.tz,
            ..PanelReadOptions::default()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(argument: Argument, error: Error) -> Error {
        error.within(argument.name)
    }

    #[test]
    fn a_date_is_its_start_except_at_the_end_of_a_range() {
        let day = Some("2024-01-02".to_owned());
        let tz = Some("Europe/Berlin".to_owned());
        let written = WrittenRead {
            as_of: day.clone(),
            start: day.clone(),
            end: day,
            tz,
            ..WrittenRead::default()
        };
        let options = written.series(&named).unwrap();
        let times =
            [options.as_of, options.start, options.end].map(|time| time.unwrap().to_string());
        assert_eq!(
            times,
            [
                "2024-01-01T23:00:00Z",
                "2024-01-01T23:00:00Z",
                "2024-01-02T22:59:59.999999999Z"
            ]
        );
    }

    #[test]
    fn an_error_names_its_argument() {
        let written = WrittenRead {
            end: Some("soon".into()),
            ..WrittenRead::default()
        };
        assert!(
            written
                .series(&named)
                .unwrap_err()
                .message()
                .starts_with("end: \"soon\" is not a time")
        );
    }
}
