//! Fills: what a variable holds where nothing was written.

use vintagedb_format::log::Fill;
use vintagedb_format::{Column, ColumnType};

use super::spelling;
use super::value::{NOT_A_TIME, Value, ZONELESS_NANOS, has_not_a_time};
use crate::Period;
use crate::columns::cast;

/// The fill of a type that has one of its own: NaN, NaT or the empty text.
pub(super) fn natural_fill(ty: &ColumnType) -> Option<Fill> {
    match ty {
        ColumnType::Text => Some(Fill::Text(String::new())),
        _ if has_not_a_time(ty) => Some(Fill::Word(NOT_A_TIME)),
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
    /// The value as a cell of this type, if the type holds it. A float is rounded to a narrower
    /// one.
    pub(crate) fn as_fill(&self, ty: &ColumnType) -> Option<Fill> {
        let cell = |own_type, word: u64| Column::new(own_type, vec![word]);
        let own = match (self, ty) {
            (Self::Text(text), _) => return text_as_fill(text, ty),
            (Self::Integer(bit @ (0 | 1)), ColumnType::Bool) => cell(ColumnType::Bool, *bit as u64),
            (Self::Bool(bit), _) => cell(ColumnType::Bool, u64::from(*bit)),
            (Self::Integer(negative @ ..0), _) => {
                cell(ColumnType::INT64, i64::try_from(*negative).ok()? as u64)
            }
            (Self::Integer(integer), _) => cell(ColumnType::UInt(8), u64::try_from(*integer).ok()?),
            (Self::Float(float), ColumnType::Float(4)) => {
                cell(ty.clone(), (*float as f32).to_bits().into())
            }
            (Self::Float(float), _) => cell(ColumnType::FLOAT64, float.to_bits()),
            (Self::Time(time), _) => cell(ZONELESS_NANOS, time.nanos() as u64),
        };
        let fitted = cast(&own, ty).ok()?;
        Some(Fill::Word(fitted.words[0]))
    }

    /// The number or bool that a text spells.
    fn spelled_by(text: &str) -> Option<Self> {
        if let Ok(integer) = text.parse() {
            return Some(Self::Integer(integer));
        }
        if let Ok(float) = text.parse() {
            return Some(Self::Float(float));
        }
        text.to_lowercase().parse().ok().map(Self::Bool)
    }
}

fn text_as_fill(text: &str, ty: &ColumnType) -> Option<Fill> {
    match ty {
        ColumnType::Text => Some(Fill::Text(text.into())),
        _ if has_not_a_time(ty) && text.eq_ignore_ascii_case("nat") => natural_fill(ty),
        ColumnType::Timestamp(..) | ColumnType::Date32 => {
            let period: Period = text.parse().ok()?;
            Value::Time(period.start()).as_fill(ty)
        }
        ColumnType::Duration(_) => {
            let nanos = Column::new(
                spelling::wide_type(ty),
                vec![spelling::nanos_of(text)? as u64],
            );
            Some(Fill::Word(cast(&nanos, ty).ok()?.words[0]))
        }
        _ => Value::spelled_by(text)?.as_fill(ty),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_is_read_in_the_type_that_it_fills() {
        let fill = |text: &str, ty| Value::from(text).as_fill(&ty);
        assert_eq!(fill("-1", ColumnType::Int(1)), Some(Fill::Word(u64::MAX)));
        assert_eq!(fill("-1", ColumnType::Text), Some(Fill::Text("-1".into())));
        assert_eq!(fill("True", ColumnType::Bool), Some(Fill::Word(1)));
        assert_eq!(fill("NaT", ZONELESS_NANOS), Some(Fill::Word(NOT_A_TIME)));
    }

    #[test]
    fn a_value_that_the_type_cannot_hold_is_no_fill() {
        assert_eq!(Value::from(256).as_fill(&ColumnType::UInt(1)), None);
        assert_eq!(Value::from(0.5).as_fill(&ColumnType::INT64), None);
        assert_eq!(Value::from(2).as_fill(&ColumnType::Bool), None);
    }
}
