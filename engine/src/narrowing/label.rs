//! The values that a condition compares: symbols, keys, times and the labels of axes.

use std::ops::RangeInclusive;

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal128Type, Int64Type};
use arrow_array::{Array, ArrayRef};
use arrow_cast::cast;
use arrow_schema::DataType;

use crate::time::nanos_in;

const DAY_MILLIS: i128 = 86_400_000;

/// Labels of different kinds have no order that means anything.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Label {
    Text(String),
    Integer(i128),
    /// A time with a zone, in nanoseconds.
    Instant(i128),
    /// A time without one.
    Clock(i128),
    /// A date, in milliseconds.
    Date(i128),
}

impl Label {
    /// Those in an array, without its nulls. `None` where its type holds no labels.
    pub fn all_of(array: &ArrayRef) -> Option<Vec<Self>> {
        let scaled = |factor: i128, label: fn(i128) -> Self| {
            let ticks = cast(array, &DataType::Int64).ok()?;
            let ticks = ticks.as_primitive::<Int64Type>().iter().flatten();
            Some(ticks.map(|it| label(i128::from(it) * factor)).collect())
        };
        match array.data_type() {
            DataType::Timestamp(unit, Some(_)) => scaled(nanos_in(unit), Self::Instant),
            DataType::Timestamp(unit, None) => scaled(nanos_in(unit), Self::Clock),
            DataType::Date32 => scaled(DAY_MILLIS, Self::Date),
            DataType::Date64 => scaled(1, Self::Date),
            ty if ty.is_integer() => {
                let wide = cast(array, &DataType::Decimal128(38, 0)).ok()?;
                let wide = wide.as_primitive::<Decimal128Type>().iter().flatten();
                Some(wide.map(Self::Integer).collect())
            }
            ty if ty.is_string() => {
                let texts = cast(array, &DataType::LargeUtf8).ok()?;
                let texts = texts.as_string::<i64>().iter().flatten();
                Some(texts.map(|text| Self::Text(text.into())).collect())
            }
            _ => None,
        }
    }

    pub fn is_of_kind(&self, other: &Self) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other)
    }

    /// The labels that a query engine may take for this one, which it gave in some type.
    ///
    /// To compare times with a coarser one, it rounds them. So that stands for all within a tick.
    pub fn with_slack(self, ty: &DataType) -> RangeInclusive<Self> {
        let slack = match ty {
            DataType::Timestamp(unit, _) => nanos_in(unit) - 1,
            _ => 0,
        };
        match self {
            Self::Instant(nanos) => Self::Instant(nanos - slack)..=Self::Instant(nanos + slack),
            Self::Clock(nanos) => Self::Clock(nanos - slack)..=Self::Clock(nanos + slack),
            exact => exact.clone()..=exact,
        }
    }
}
