//! Single values: labels, bounds and fills.

use std::fmt;

use vintagedb_format::{ColumnType, Field, TimeUnit};

use crate::columns::zone_of;
use crate::time::civil::Civil;
use crate::{Period, Result, Time};

/// NumPy's "not a time".
pub(super) const NOT_A_TIME: u64 = i64::MIN as u64;

/// The type of times that come without one.
pub(super) const ZONELESS_NANOS: ColumnType = ColumnType::Timestamp(TimeUnit::Nanosecond, None);

/// A label, a key, a bound or a fill value. It is re-spelled in the type that it is used for, so a text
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

value_from!(
    bool => Bool,
    i32 => Integer,
    i64 => Integer,
    u64 => Integer,
    f64 => Float,
    &str => Text,
    String => Text,
    &String => Text,
    Time => Time
);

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

/// Whether a type's missing value is [`NOT_A_TIME`].
pub(super) fn has_not_a_time(ty: &ColumnType) -> bool {
    matches!(ty, ColumnType::Timestamp(..) | ColumnType::Duration(_))
}

/// A bound on the time axis. A text that states no zone is in the axis's own. `meaning` picks the
/// instant of a written period.
pub(super) fn time_bound(axis: &Field, value: &Value, meaning: fn(Period) -> Time) -> Result<i64> {
    let misfit = |kind| invalid!("axis {:?} holds {kind}, and {value} is not one", axis.name);
    if axis.ty.is_integer() {
        return value.to_string().parse().map_err(|_| misfit("integers"));
    }
    match value {
        Value::Time(time) => Ok(time.nanos()),
        Value::Text(text) => {
            let period = Civil::parse(text)?.in_zone(&zone_of(&axis.ty)?)?;
            Ok(meaning(period).nanos())
        }
        _ => Err(misfit("times")),
    }
}
