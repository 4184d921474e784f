//! The one text that stands for each label of an axis other than time.
//!
//! Labels are stored and matched as texts. So a number, a time or a duration has one spelling,
//! whichever type or unit it came in.

use std::sync::Arc;

use jiff::SignedDuration;
use vintagedb_format::{Column, ColumnType, Field, TimeUnit};

use super::value::{Value, time_bound};
use crate::{Period, Time};

/// A symbol, or a label of a further axis. [`spell`] writes one that is no text.
pub(crate) type Label = Arc<str>;

/// The type in which the words of this module are.
pub(super) fn wide_type(ty: &ColumnType) -> ColumnType {
    match ty {
        ColumnType::Int(_) | ColumnType::UInt(_) => ColumnType::INT64,
        ColumnType::Timestamp(_, zone) => ColumnType::Timestamp(TimeUnit::Nanosecond, zone.clone()),
        ColumnType::Duration(_) => ColumnType::Duration(TimeUnit::Nanosecond),
        ty => ty.clone(),
    }
}

/// What an axis of this type holds, for a message.
pub(super) fn kind_of(ty: &ColumnType) -> &'static str {
    match ty {
        ColumnType::Text => "texts",
        ColumnType::Float(_) => "numbers",
        ColumnType::Timestamp(..) => "times",
        ColumnType::Duration(_) => "durations",
        _ => "integers",
    }
}

/// `None` where the word is NaN or not-a-time, neither of which can be a label.
pub(super) fn spell(ty: &ColumnType, word: u64) -> Option<Label> {
    // Adding zero turns -0 into 0.
    let text = match ty {
        ColumnType::Float(4) => (f32::from_bits(word as u32) + 0.0).to_string(),
        ColumnType::Float(_) => (f64::from_bits(word) + 0.0).to_string(),
        ColumnType::UInt(_) => word.to_string(),
        ColumnType::Int(_) => (word as i64).to_string(),
        _ if word == super::value::NOT_A_TIME => return None,
        ColumnType::Timestamp(..) => Time::from_nanos(word as i64).to_string(),
        _ => SignedDuration::from_nanos(word as i64).to_string(),
    };
    (text != "NaN").then(|| text.into())
}

/// The word that any spelling stands for, on an axis that does not hold texts.
pub(super) fn word_of(axis: &Field, text: &str) -> Option<u64> {
    match axis.ty {
        ColumnType::Float(4) => Some(text.parse::<f32>().ok()?.to_bits().into()),
        ColumnType::Float(_) => Some(text.parse::<f64>().ok()?.to_bits()),
        ColumnType::Timestamp(..) => {
            Some(time_bound(axis, &Value::from(text), Period::start).ok()? as u64)
        }
        ColumnType::Duration(_) => Some(nanos_of(text)? as u64),
        _ => Some(text.parse::<i64>().ok()? as u64),
    }
}

/// Only a duration that is not negative can be written in days.
pub(super) fn nanos_of(text: &str) -> Option<i64> {
    let nanos = match text.parse::<SignedDuration>() {
        Ok(duration) => duration.as_nanos(),
        Err(_) => crate::time::duration(text).ok()?.as_nanos() as i128,
    };
    nanos.try_into().ok()
}

/// The labels of an axis that does not hold texts, in its wide type.
pub(super) fn column_of(axis: &Field, labels: &[Label]) -> Column {
    let word = |label: &Label| word_of(axis, label).unwrap_or_default();
    Column::new(wide_type(&axis.ty), Vec::from_iter(labels.iter().map(word)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn respelled(ty: ColumnType, text: &str) -> Option<String> {
        let axis = Field {
            name: "axis".into(),
            ty,
        };
        Some(spell(&wide_type(&axis.ty), word_of(&axis, text)?)?.to_string())
    }

    #[test]
    fn each_label_has_one_spelling() {
        let berlin = ColumnType::Timestamp(TimeUnit::Second, Some("Europe/Berlin".into()));
        for (ty, text, expected) in [
            (ColumnType::Float(4), "0.10000000149011612", Some("0.1")),
            (ColumnType::FLOAT64, "-0.0", Some("0")),
            (ColumnType::FLOAT64, "nan", None),
            (ColumnType::UInt(1), "007", Some("7")),
            (ColumnType::Duration(TimeUnit::Second), "2d", Some("PT48H")),
            (
                ColumnType::Duration(TimeUnit::Second),
                "-90min",
                Some("-PT1H30M"),
            ),
            (ColumnType::Duration(TimeUnit::Second), "6", None),
            (berlin, "2024-01-02", Some("2024-01-01T23:00:00Z")),
        ] {
            assert_eq!(respelled(ty, text).as_deref(), expected, "{text}");
        }
    }
}
