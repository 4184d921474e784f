//! Axis labels: how they are read, re-spelled, ordered and shown.

use std::collections::HashSet;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef};
use jiff::tz::TimeZone;
use vintagedb_format::{Column, ColumnType, Field, TimeUnit};

use super::Value;
use crate::columns::{cast, from_arrow, instants, to_arrow};
use crate::error::some_of;
use crate::time::civil::{self, Civil};
use crate::{Period, Result, Time};

/// A symbol. On an integer axis it is the number in plain decimal.
pub(crate) type Label = Arc<str>;

/// Time labels as nanoseconds or plain integers, and the type to show them in.
pub(super) fn time_labels(array: &dyn Array, name: &str) -> Result<(ColumnType, Vec<i64>)> {
    let column = from_arrow(array).map_err(|error| error.within(format_args!("axis {name:?}")))?;
    if column.ty.is_integer() {
        let flawed = |row| invalid!("axis {name:?}: a label is missing or too large; correct it").at_row(row);
        let wide = cast(&column, &ColumnType::INT64).map_err(flawed)?;
        (0..wide.rows()).find(|row| wide.is_null(*row)).map_or(Ok(()), |row| Err(flawed(row)))?;
        return Ok((column.ty, wide.words.iter().map(|word| *word as i64).collect()));
    }
    let nanos = instants(&column, name, Period::start)?.to_vec();
    let is_timestamp = matches!(column.ty, ColumnType::Timestamp(..));
    Ok((if is_timestamp { column.ty } else { ColumnType::Timestamp(TimeUnit::Nanosecond, None) }, nanos))
}

pub(super) fn symbol_labels(array: &dyn Array, name: &str) -> Result<(ColumnType, Vec<Label>)> {
    let column = from_arrow(array).map_err(|error| error.within(format_args!("axis {name:?}")))?;
    let label = |row| match column.ty {
        _ if column.is_null(row) => {
            Err(invalid!("axis {name:?}: the symbol is missing; fill it in or leave it out").at_row(row))
        }
        ColumnType::Text => Ok(column.texts[column.words[row] as usize].clone()),
        ColumnType::Int(_) => Ok((column.words[row] as i64).to_string().into()),
        ColumnType::UInt(_) => Ok(column.words[row].to_string().into()),
        _ => Err(invalid!("axis {name:?} is {}; symbols are texts or integers", column.ty)),
    };
    let labels = (0..column.rows()).map(label).collect::<Result<_>>()?;
    Ok((if column.ty.is_integer() { column.ty } else { ColumnType::Text }, labels))
}

pub(super) fn quoted<'a>(labels: impl IntoIterator<Item = &'a (impl AsRef<str> + 'a + ?Sized)>) -> String {
    some_of(labels.into_iter().map(|label| format!("{:?}", label.as_ref().chars().take(60).collect::<String>())))
}

/// The labels as an axis spells them. A ticker on an integer axis is an error.
pub(super) fn respell(axis: &Field, labels: Vec<Label>) -> Result<Vec<Label>> {
    if labels.iter().any(|label| label.is_empty()) {
        return Err(invalid!("a symbol is empty; give it a label or leave it out"));
    }
    if !axis.ty.is_integer() {
        return Ok(labels);
    }
    let integer = |label: &Label| label.parse::<i64>().ok().map(|integer| Label::from(integer.to_string()));
    labels.iter().map(integer).collect::<Option<_>>().ok_or_else(|| {
        let others = quoted(labels.iter().filter(|label| integer(label).is_none()));
        invalid!(
            "axis {:?} holds integers, and {others} cannot be; use numbers, or write the panel anew with text symbols",
            axis.name
        )
    })
}

pub(super) fn spelled(axis: &Field, values: &[Value]) -> Result<Vec<Label>> {
    respell(axis, values.iter().map(|value| value.to_string().into()).collect())
}

pub(super) fn check_unique(labels: &[Label]) -> Result<()> {
    let mut seen = HashSet::with_capacity(labels.len());
    let twice: Vec<&Label> = labels.iter().filter(|label| !seen.insert(&***label)).collect();
    if twice.is_empty() {
        Ok(())
    } else {
        Err(invalid!("these symbols are given twice: {}; give each once", quoted(twice)))
    }
}

/// Sorts by number where every label is an integer or a string of digits, and otherwise by text.
pub(super) fn sort(axis: &Field, labels: &mut [Label]) {
    if axis.ty.is_integer() {
        labels.sort_by_cached_key(|label| label.parse::<i64>().ok());
    } else if labels.iter().all(|label| !label.is_empty() && label.bytes().all(|byte| byte.is_ascii_digit())) {
        fn key(label: &str) -> (usize, &str, &str) {
            let digits = label.trim_start_matches('0');
            (digits.len(), digits, label)
        }
        labels.sort_by(|label, other| key(label).cmp(&key(other)));
    } else {
        labels.sort();
    }
}

/// A time label as a value.
pub(crate) fn time_value(axis: &Field, label: i64) -> Value {
    if axis.ty.is_integer() { label.into() } else { Time::from_nanos(label).into() }
}

pub(super) fn shown_times(axis: &Field, labels: impl IntoIterator<Item = i64>) -> String {
    some_of(labels.into_iter().map(|label| time_value(axis, label)))
}

/// The zone whose calendar a time axis follows.
pub(super) fn zone(axis: &Field) -> Result<TimeZone> {
    let ColumnType::Timestamp(_, Some(name)) = &axis.ty else { return Ok(TimeZone::UTC) };
    let offset = jiff::fmt::strtime::parse("%:z", name).ok().and_then(|parsed| parsed.offset());
    offset.map_or_else(|| civil::zone(name), |offset| Ok(TimeZone::fixed(offset)))
}

/// A bound on the time axis. A text that states no zone is in the axis's own. `meaning` picks the instant of a written period.
pub(super) fn time_bound(axis: &Field, value: &Value, meaning: fn(Period) -> Time) -> Result<i64> {
    let bound = match (value, axis.ty.is_integer()) {
        (Value::Time(time), false) => Some(time.nanos()),
        (Value::Text(text), false) => Some(meaning(Civil::parse(text)?.in_zone(&zone(axis)?)?).nanos()),
        (_, true) => value.to_string().parse().ok(),
        _ => None,
    };
    let kind = if axis.ty.is_integer() { "integers" } else { "times" };
    bound.ok_or_else(|| invalid!("axis {:?} holds {kind}, and {value} is not one", axis.name))
}

/// Some of an axis's labels, in its own type if that holds all of them, and otherwise in the widest.
fn narrowest(wide: Column, ty: &ColumnType, pick: impl Fn(&Column) -> Column) -> Result<ArrayRef> {
    to_arrow(&pick(&cast(&wide, ty).unwrap_or(wide)))
}

pub(super) fn time_array(axis: &Field, all: &[i64], positions: std::ops::Range<usize>) -> Result<ArrayRef> {
    let wide = match &axis.ty {
        ColumnType::Timestamp(_, zone) => ColumnType::Timestamp(TimeUnit::Nanosecond, zone.clone()),
        _ => ColumnType::INT64,
    };
    narrowest(Column::new(wide, all.iter().map(|label| *label as u64).collect::<Vec<_>>()), &axis.ty, |all| {
        all.slice(positions.clone())
    })
}

pub(super) fn symbol_array(axis: &Field, all: &[Label], positions: &[usize]) -> Result<ArrayRef> {
    if !axis.ty.is_integer() {
        return to_arrow(&Column::of_texts(positions.iter().map(|at| all[*at].clone())));
    }
    let words: Vec<u64> = all.iter().map(|label| label.parse::<i64>().unwrap_or_default() as u64).collect();
    narrowest(Column::new(ColumnType::INT64, words), &axis.ty, |all| all.take(positions))
}
