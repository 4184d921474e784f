//! One cell as text.

use std::io;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, ArrayRef, Int64Array};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{DataType, TimeUnit};

/// Spells the cells of one column.
pub struct Cells<'a> {
    array: &'a ArrayRef,
    spelling: Spelling<'a>,
}

enum Spelling<'a> {
    /// Ticks from 1970, and the nanoseconds in one. Always in UTC, whatever zone the column names.
    Instants(Int64Array, i128),
    Plain(ArrayFormatter<'a>),
}

/// The time so long after 1970. It goes by the calendar, since jiff's timestamps end a day before 9999-12-31 does.
fn instant(nanos: i128) -> Option<String> {
    let since_1970 = jiff::SignedDuration::try_from_nanos_i128(nanos)?;
    let time = jiff::civil::date(1970, 1, 1).at(0, 0, 0, 0).checked_add(since_1970).ok()?;
    Some(format!("{time}Z"))
}

impl<'a> Cells<'a> {
    pub fn new(array: &'a ArrayRef) -> io::Result<Self> {
        const OPTIONS: FormatOptions = FormatOptions::new().with_null("null");
        let spelling = match array.data_type() {
            DataType::Timestamp(unit, _) => {
                let ticks = arrow_cast::cast(array, &DataType::Int64).map_err(io::Error::other)?;
                let nanos = match unit {
                    TimeUnit::Second => 1_000_000_000,
                    TimeUnit::Millisecond => 1_000_000,
                    TimeUnit::Microsecond => 1_000,
                    TimeUnit::Nanosecond => 1,
                };
                Spelling::Instants(ticks.as_primitive::<Int64Type>().clone(), nanos)
            }
            _ => Spelling::Plain(ArrayFormatter::try_new(array, &OPTIONS).map_err(io::Error::other)?),
        };
        Ok(Self { array, spelling })
    }

    pub fn data_type(&self) -> &DataType {
        self.array.data_type()
    }

    pub fn is_text(&self) -> bool {
        matches!(self.data_type(), DataType::Dictionary(..)) || self.data_type().is_string()
    }

    /// The cell, or `None` for a null.
    pub fn get(&self, row: usize) -> Option<String> {
        if self.array.is_null(row) || *self.data_type() == DataType::Null {
            return None;
        }
        Some(match &self.spelling {
            Spelling::Instants(ticks, nanos) => {
                instant(i128::from(ticks.value(row)) * nanos).unwrap_or_else(|| ticks.value(row).to_string())
            }
            Spelling::Plain(formatter) => formatter.value(row).to_string(),
        })
    }
}
