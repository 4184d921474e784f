//! Single values: labels, bounds and fills.

use std::fmt;

use vintagedb_format::log::Fill;
use vintagedb_format::{Column, ColumnType, TimeUnit};

use crate::columns::cast;
use crate::{Period, Time};

/// NumPy's "not a time".
pub(super) const NOT_A_TIME: u64 = i64::MIN as u64;

/// A label, a bound or a fill value. It is re-spelled in the type that it is used for, so a text
/// may stand for a number, a bool or a time.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// True or false.
    Bool(bool),
    /// A signed or unsigned integer.
    Integer(i128),
    /// A float.
    Float(f64),
    /// A text, or the spelling of another value.
    Text(String),
    /// An instant.
    Time(Time),
}

macro_rules! value_from {
    ($($from:ty => $variant:ident),*) => {$(
        impl From<$from> for Value {
            fn from(value: $from) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

value_from!(bool => Bool, i32 => Integer, i64 => Integer, u64 => Integer, f64 => Float, &str => Text, String => Text, &String => Text, Time => Time);

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => value.fmt(f),
            Self::Integer(value) => value.fmt(f),
            Self::Float(value) => value.fmt(f),
            Self::Text(value) => value.fmt(f),
            Self::Time(value) => value.fmt(f),
        }
    }
}

/// The fill of a type that has one of its own: NaN, NaT or the empty text.
pub(super) fn natural_fill(ty: &ColumnType) -> Option<Fill> {
    match ty {
        ColumnType::Text => Some(Fill::Text(String::new())),
        ColumnType::Timestamp(..) => Some(Fill::Word(NOT_A_TIME)),
        ColumnType::Float(_) => Value::Float(f64::NAN).as_fill(ty),
        _ => None,
    }
}

/// A column of one cell.
pub(super) fn fill_column(ty: &ColumnType, fill: &Fill) -> Column {
    match fill {
        Fill::Word(word) => Column::new(ty.clone(), vec![*word]),
        Fill::Text(text) => Column::of_texts([text.as_str()]),
    }
}

impl Value {
    /// The value as a cell of this type, if the type holds it. A float is rounded to a narrower one.
    pub(super) fn as_fill(&self, ty: &ColumnType) -> Option<Fill> {
        let (from, word) = match (self, ty) {
            (Self::Text(text), ColumnType::Text) => return Some(Fill::Text(text.clone())),
            (Self::Text(text), ColumnType::Timestamp(..)) if text.eq_ignore_ascii_case("nat") => {
                return natural_fill(ty);
            }
            (Self::Text(text), ColumnType::Timestamp(..)) => {
                return Self::Time(text.parse::<Period>().ok()?.start()).as_fill(ty);
            }
            (Self::Text(text), _) => {
                let parsed = text
                    .parse()
                    .map(Self::Integer)
                    .or(text.parse().map(Self::Float))
                    .or(text.to_lowercase().parse().map(Self::Bool));
                return parsed.ok()?.as_fill(ty);
            }
            (Self::Integer(bit @ (0 | 1)), ColumnType::Bool) => (ColumnType::Bool, *bit as u64),
            (Self::Bool(bit), _) => (ColumnType::Bool, u64::from(*bit)),
            (Self::Integer(integer @ ..0), _) => (ColumnType::INT64, i64::try_from(*integer).ok()? as u64),
            (Self::Integer(integer), _) => (ColumnType::UInt(8), u64::try_from(*integer).ok()?),
            (Self::Float(float), ColumnType::Float(4)) => (ty.clone(), (*float as f32).to_bits().into()),
            (Self::Float(float), _) => (ColumnType::FLOAT64, float.to_bits()),
            (Self::Time(time), _) => (ColumnType::Timestamp(TimeUnit::Nanosecond, None), time.nanos() as u64),
        };
        Some(Fill::Word(cast(&Column::new(from, vec![word]), ty).ok()?.words[0]))
    }
}
