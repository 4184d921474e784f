//! One value of a result as text.

use std::io;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, ArrayRef, Int64Array};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::DataType;
use vintagedb::internals::nanos_in;

/// Spells the values of one column.
pub struct Speller<'a> {
    array: &'a ArrayRef,
    spelling: Spelling<'a>,
}

enum Spelling<'a> {
    /// Ticks from 1970. Always in UTC, whatever zone the column names.
    Instants {
        ticks: Int64Array,
        tick_nanos: i128,
    },
    Plain(ArrayFormatter<'a>),
}

impl<'a> Speller<'a> {
    pub fn new(array: &'a ArrayRef) -> io::Result<Self> {
        const OPTIONS: FormatOptions = FormatOptions::new().with_null("null");
        let spelling = if let DataType::Timestamp(unit, _) = array.data_type() {
            let ticks = arrow_cast::cast(array, &DataType::Int64).map_err(io::Error::other)?;
            Spelling::Instants {
                ticks: ticks.as_primitive::<Int64Type>().clone(),
                tick_nanos: nanos_in(unit),
            }
        } else {
            Spelling::Plain(ArrayFormatter::try_new(array, &OPTIONS).map_err(io::Error::other)?)
        };
        Ok(Self { array, spelling })
    }

    pub fn data_type(&self) -> &DataType {
        self.array.data_type()
    }

    pub fn is_text(&self) -> bool {
        matches!(self.data_type(), DataType::Dictionary(..)) || self.data_type().is_string()
    }

    /// The value, or `None` for a null.
    pub fn get(&self, row: usize) -> Option<String> {
        if self.array.is_null(row) || *self.data_type() == DataType::Null {
            return None;
        }
        let text = match &self.spelling {
            Spelling::Instants { ticks, tick_nanos } => {
                let ticks = ticks.value(row);
                instant(i128::from(ticks) * tick_nanos).unwrap_or_else(|| ticks.to_string())
            }
            Spelling::Plain(formatter) => formatter.value(row).to_string(),
        };
        Some(text)
    }
}

/// One value as the text formats spell it.
pub fn spelled(array: &ArrayRef, row: usize) -> String {
    match Speller::new(array) {
        Ok(speller) => speller.get(row).unwrap_or_default(),
        Err(_) => String::new(),
    }
}

/// The time so long after 1970. It goes by the calendar, since jiff's timestamps end a day before
/// 9999-12-31 does.
fn instant(nanos: i128) -> Option<String> {
    let since_1970 = jiff::SignedDuration::try_from_nanos_i128(nanos)?;
    let epoch = jiff::civil::date(1970, 1, 1).at(0, 0, 0, 0);
    let time = epoch.checked_add(since_1970).ok()?;
    Some(format!("{time}Z"))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow_array::TimestampSecondArray;

    use super::*;

    #[test]
    fn a_time_is_in_utc_and_one_past_the_calendar_is_its_ticks() {
        let times = TimestampSecondArray::from(vec![Some(253_402_300_799), Some(i64::MAX), None]);
        let times: ArrayRef = Arc::new(times.with_timezone("Asia/Tokyo"));
        let texts = [0, 1, 2].map(|row| spelled(&times, row));
        assert_eq!(texts, ["9999-12-31T23:59:59Z", "9223372036854775807", ""]);
    }
}
