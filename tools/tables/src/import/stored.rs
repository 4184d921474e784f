//! Reading a file's columns as those that a library or a table already has.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use arrow_array::{ArrayRef, DurationNanosecondArray, Int64Array};
use jiff::SignedDuration;
use vintagedb::Result;

use super::shapes::Named;
use crate::{Reading, Sheet, numbers, position};

/// How a stored column is read, where that is not by what its cells show.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Text,
    /// With this many places.
    Decimal(i8),
    Duration,
    Integer,
    Other,
}

impl Kind {
    fn of(type_name: &str) -> Self {
        let places = type_name
            .strip_prefix("decimal(")
            .and_then(|sizes| sizes.strip_suffix(')')?.rsplit(' ').next()?.parse().ok());
        match places {
            Some(places) => Self::Decimal(places),
            None if type_name == "text" => Self::Text,
            None if type_name == "int64" => Self::Integer,
            None if type_name.starts_with("duration") => Self::Duration,
            None => Self::Other,
        }
    }

    /// That of a column which two symbols have.
    fn with(self, other: Self) -> Self {
        match (self, other) {
            (Self::Decimal(own), Self::Decimal(other)) => Self::Decimal(own.max(other)),
            _ if self == other => self,
            _ => Self::Other,
        }
    }
}

#[derive(Default)]
pub(super) struct StoredColumns(BTreeMap<String, Kind>);

impl StoredColumns {
    /// From each column's name with the name of a type that it has.
    pub fn new(columns: BTreeSet<(String, String)>) -> Self {
        let mut kinds = BTreeMap::new();
        for (name, type_name) in columns {
            let kind = Kind::of(&type_name);
            kinds
                .entry(name)
                .and_modify(|held: &mut Kind| *held = held.with(kind))
                .or_insert(kind);
        }
        Self(kinds)
    }

    /// A column that differs from a stored one only in letter case or spacing is that column.
    pub fn name_for<'a>(&'a self, sheet: &'a Sheet, at: usize) -> &'a str {
        let own = &sheet.columns[at].name;
        let mut names = self.0.keys().map(String::as_str);
        let stored = position(names.clone(), own).and_then(|place| names.nth(place));
        stored
            .filter(|name| sheet.find(name) == Some(at))
            .unwrap_or(own)
    }

    /// A column of values, to be stored under a name. It is read as the stored text, decimals or
    /// durations are.
    pub fn values(&self, reading: &Reading, sheet: &Sheet, at: usize, name: &str) -> Result<Named> {
        let array = match self.0.get(name) {
            Some(Kind::Text) if sheet.columns[at].is_untyped => reading.text(sheet, at)?,
            Some(Kind::Decimal(places)) => match reading.asked_decimals(sheet, at)? {
                Some(asked) => asked,
                None => reading.decimals(sheet, at, Some(*places))?,
            },
            Some(Kind::Duration) if sheet.columns[at].is_untyped => {
                let nanos = |cell: &str| {
                    i64::try_from(cell.parse::<SignedDuration>().ok()?.as_nanos()).ok()
                };
                let cells = parsed(
                    reading,
                    sheet,
                    at,
                    nanos,
                    "durations, such as PT90S or 1h 30m",
                )?;
                Arc::new(DurationNanosecondArray::from(cells))
            }
            _ => reading.values(sheet, at)?,
        };
        Ok(Named::new(name, array))
    }

    /// The same for a key.
    pub fn key(&self, reading: &Reading, sheet: &Sheet, at: usize, name: &str) -> Result<ArrayRef> {
        match self.0.get(name) {
            Some(Kind::Text) if sheet.columns[at].is_untyped => reading.text(sheet, at),
            Some(Kind::Integer) if sheet.columns[at].is_untyped => {
                let key = reading.key(sheet, at)?;
                if key.data_type().is_integer() {
                    return Ok(key);
                }
                // Programs that hold integers as floats write them with a point.
                let mark = reading.decimal_mark(sheet, at)?;
                let whole = |cell: &str| numbers::scaled(cell, mark, 0)?.try_into().ok();
                Ok(Arc::new(Int64Array::from(parsed(
                    reading, sheet, at, whole, "integers",
                )?)))
            }
            _ => reading.key(sheet, at),
        }
    }
}

/// The cells of a column that is stored as some `kind` of values.
fn parsed<T>(
    reading: &Reading,
    sheet: &Sheet,
    at: usize,
    parse: impl Fn(&str) -> Option<T>,
    kind: &str,
) -> Result<Vec<Option<T>>> {
    let value = |(row, cell): (usize, Option<&str>)| {
        let Some(cell) = cell.filter(|cell| !reading.is_missing(cell)) else {
            return Ok(None);
        };
        let misfit = || invalid!("it is stored as {kind}, and {cell:?} is none; correct it");
        parse(cell.trim())
            .map(Some)
            .ok_or_else(|| sheet.blame_cell(at, row, misfit()))
    };
    let cells = sheet.columns[at].spelled();
    cells.iter().flatten().enumerate().map(value).collect()
}

/// The keys that a user names, spelled as the stored ones are. With none named, they are those.
pub(super) fn keys_as_stored(named: &[String], stored: &[String]) -> Vec<String> {
    if named.is_empty() {
        return stored.to_vec();
    }
    let as_stored = |name: &String| match position(stored.iter().map(String::as_str), name) {
        Some(place) => stored[place].clone(),
        None => name.clone(),
    };
    named.iter().map(as_stored).collect()
}
