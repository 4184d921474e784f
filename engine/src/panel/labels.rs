//! Axis labels: how they are read, re-spelled, ordered and shown.

use std::collections::HashSet;

use arrow_array::{Array, ArrayRef};
use vintagedb_format::{Column, ColumnType, Field};

use super::spelling;
use super::spelling::Label;
use super::value::{Value, ZONELESS_NANOS};
use crate::columns::{cast, from_arrow, instants, to_arrow};
use crate::error::some_of;
use crate::{Period, Result, Time};

/// Labels in the engine's terms.
pub(super) struct AxisLabels<T> {
    /// The name of their axis, and the type to show them in.
    pub field: Field,
    pub labels: Vec<T>,
}

impl<T> AxisLabels<T> {
    fn new(name: &str, ty: ColumnType, labels: Vec<T>) -> Self {
        let field = Field {
            name: name.into(),
            ty,
        };
        Self { field, labels }
    }
}

fn axis_column(array: &dyn Array, name: &str) -> Result<Column> {
    from_arrow(array).map_err(|error| error.within(format_args!("axis {name:?}")))
}

/// Time labels as nanoseconds or plain integers.
pub(super) fn time_labels(array: &dyn Array, name: &str) -> Result<AxisLabels<i64>> {
    let column = axis_column(array, name)?;
    if column.ty.is_integer() {
        let integers = integer_labels(&column, name)?;
        return Ok(AxisLabels::new(name, column.ty, integers));
    }
    let nanos = instants(&column, name, Period::start)?.to_vec();
    let ty = match column.ty {
        ColumnType::Timestamp(..) => column.ty,
        _ => ZONELESS_NANOS,
    };
    Ok(AxisLabels::new(name, ty, nanos))
}

fn integer_labels(column: &Column, name: &str) -> Result<Vec<i64>> {
    let flawed =
        |row| invalid!("axis {name:?}: a label is missing or too large; correct it").at_row(row);
    let wide = cast(column, &ColumnType::INT64).map_err(flawed)?;
    if let Some(row) = (0..wide.rows()).find(|row| wide.is_null(*row)) {
        return Err(flawed(row));
    }
    Ok(wide.words.iter().map(|word| *word as i64).collect())
}

/// The labels of an axis other than time.
pub(super) fn axis_labels(array: &dyn Array, name: &str) -> Result<AxisLabels<Label>> {
    let column = axis_column(array, name)?;
    let ty = match &column.ty {
        ColumnType::Null => ColumnType::Text,
        ColumnType::Date32 | ColumnType::Date64 => ZONELESS_NANOS,
        ty @ (ColumnType::Bool | ColumnType::Decimal(..) | ColumnType::List(..)) => {
            return Err(invalid!(
                "axis {name:?} is {ty}; give it texts or integers as labels"
            ));
        }
        ty => ty.clone(),
    };
    let column = match ty {
        ColumnType::Timestamp(..) | ColumnType::Duration(_) => {
            let flawed = |row| {
                invalid!("axis {name:?}: a label is missing or out of range; correct it")
                    .at_row(row)
            };
            cast(&column, &spelling::wide_type(&ty)).map_err(flawed)?
        }
        _ => column,
    };
    let labels = (0..column.rows())
        .map(|row| label_at(&column, row, name))
        .collect::<Result<_>>()?;
    Ok(AxisLabels::new(name, ty, labels))
}

fn label_at(column: &Column, row: usize, name: &str) -> Result<Label> {
    let label = match &column.ty {
        _ if column.is_null(row) => None,
        ColumnType::Text => Some(column.texts[column.words[row] as usize].clone()),
        ty => spelling::spell(ty, column.words[row]),
    };
    let missing =
        || invalid!("axis {name:?}: the label is missing; fill it in or leave it out").at_row(row);
    label.ok_or_else(missing)
}

/// A few labels or names, for a message.
pub(super) fn quoted(labels: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    some_of(labels.into_iter().map(|label| quote(label.as_ref())))
}

fn quote(label: &str) -> String {
    let start: String = label.chars().take(60).collect();
    format!("{start:?}")
}

/// The labels as an axis spells them. A ticker on an integer axis is an error.
pub(super) fn respell(axis: &Field, labels: Vec<Label>) -> Result<Vec<Label>> {
    if labels.iter().any(|label| label.is_empty()) {
        return Err(invalid!(
            "a label of axis {:?} is empty; fill it in or leave it out",
            axis.name
        ));
    }
    if axis.ty == ColumnType::Text {
        return Ok(labels);
    }
    let wide = spelling::wide_type(&axis.ty);
    let respelled = |label: &Label| spelling::spell(&wide, spelling::word_of(axis, label)?);
    if let Some(all) = labels.iter().map(respelled).collect() {
        return Ok(all);
    }
    let others = quoted(labels.iter().filter(|label| respelled(label).is_none()));
    let kind = spelling::kind_of(&axis.ty);
    Err(invalid!(
        "axis {:?} holds {kind}, and {others} cannot be; use {kind}, or write the panel anew with \
         text labels",
        axis.name
    ))
}

/// The labels that values stand for on an axis.
pub(super) fn spelled(axis: &Field, values: &[Value]) -> Result<Vec<Label>> {
    let labels = values.iter().map(|value| value.to_string().into());
    respell(axis, labels.collect())
}

pub(super) fn check_unique(axis: &Field, labels: &[Label]) -> Result<()> {
    let mut seen = HashSet::<&str>::with_capacity(labels.len());
    let twice: Vec<&Label> = labels.iter().filter(|label| !seen.insert(label)).collect();
    if twice.is_empty() {
        return Ok(());
    }
    Err(invalid!(
        "these labels of axis {:?} are given twice: {}; give each once",
        axis.name,
        quoted(twice)
    ))
}

/// Those of the labels that are not among the others.
pub(super) fn without<'a>(labels: &'a [Label], others: &[Label]) -> Vec<&'a Label> {
    let others: HashSet<&Label> = others.iter().collect();
    labels
        .iter()
        .filter(|label| !others.contains(label))
        .collect()
}

/// Sorts by value. Texts sort by number where each is a string of digits.
pub(super) fn sort(axis: &Field, labels: &mut [Label]) {
    if matches!(axis.ty, ColumnType::Float(_)) {
        let number = |label: &Label| label.parse::<f64>().unwrap_or_default();
        labels.sort_by(|label, other| number(label).total_cmp(&number(other)));
    } else if axis.ty != ColumnType::Text {
        labels.sort_by_cached_key(|label| spelling::word_of(axis, label).map(|word| word as i64));
    } else if labels.iter().all(|label| is_digits(label)) {
        labels.sort_by(|label, other| numeric_order(label).cmp(&numeric_order(other)));
    } else {
        labels.sort();
    }
}

fn is_digits(label: &str) -> bool {
    !label.is_empty() && label.bytes().all(|byte| byte.is_ascii_digit())
}

/// Orders strings of digits by their number, however long they are.
fn numeric_order(label: &str) -> impl Ord {
    let digits = label.trim_start_matches('0');
    (digits.len(), digits, label)
}

/// A time label as a value.
pub(super) fn time_value(axis: &Field, label: i64) -> Value {
    if axis.ty.is_integer() {
        label.into()
    } else {
        Time::from_nanos(label).into()
    }
}

/// A few time labels, for a message.
pub(super) fn shown_times(axis: &Field, labels: impl IntoIterator<Item = i64>) -> String {
    some_of(labels.into_iter().map(|label| time_value(axis, label)))
}

/// An axis's labels in its own type if that holds all of them, and otherwise in the widest.
fn narrowest(wide: Column, axis: &Field) -> Column {
    cast(&wide, &axis.ty).unwrap_or(wide)
}

fn wide_times(axis: &Field, labels: &[i64]) -> Column {
    let words: Vec<u64> = labels.iter().map(|label| *label as u64).collect();
    Column::new(spelling::wide_type(&axis.ty), words)
}

/// Whether a time axis's own type holds some labels.
pub(super) fn fits_axis(axis: &Field, labels: &[i64]) -> bool {
    spelling::wide_type(&axis.ty) == axis.ty || cast(&wide_times(axis, labels), &axis.ty).is_ok()
}

/// Some of a time axis's labels: in its own type if that holds them, and its others too.
pub(super) fn time_array(axis: &Field, labels: &[i64], others_fit: bool) -> Result<ArrayRef> {
    let wide = wide_times(axis, labels);
    to_arrow(&if others_fit {
        narrowest(wide, axis)
    } else {
        wide
    })
}

/// Some of any other axis's labels, in a type that holds `all` of them.
pub(super) fn label_array(axis: &Field, all: &[Label], positions: &[usize]) -> Result<ArrayRef> {
    if axis.ty == ColumnType::Text {
        let texts = positions.iter().map(|at| all[*at].clone());
        return to_arrow(&Column::of_texts(texts));
    }
    to_arrow(&narrowest(spelling::column_of(axis, all), axis).take(positions))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn axis(ty: ColumnType) -> Field {
        Field {
            name: "symbol".into(),
            ty,
        }
    }

    fn labels(texts: &str) -> Vec<Label> {
        texts.split(' ').map(Label::from).collect()
    }

    fn sorted(ty: ColumnType, texts: &str) -> String {
        let mut labels = labels(texts);
        sort(&axis(ty), &mut labels);
        labels.join(" ")
    }

    #[test]
    fn labels_sort_by_number_only_if_all_are_numbers() {
        assert_eq!(sorted(ColumnType::INT64, "10 -3 9"), "-3 9 10");
        assert_eq!(sorted(ColumnType::Text, "10 9 009"), "009 9 10");
        assert_eq!(sorted(ColumnType::Text, "a 9 10"), "10 9 a");
    }

    #[test]
    fn an_integer_axis_spells_each_number_one_way() {
        let integers = axis(ColumnType::INT64);
        assert_eq!(respell(&integers, labels("007 +8")).unwrap(), labels("7 8"));
        assert!(respell(&integers, labels("7 IBM")).is_err());
    }
}
