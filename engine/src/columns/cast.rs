//! Casts that lose nothing.

use vintagedb_format::{Column, ColumnType};

use super::decimals::{self, is_decimal};
use super::words::{Half, float_word, integer_as, signed_word};
use crate::time::DAY_NANOS;

/// A word's exact meaning.
#[derive(Clone, Copy)]
enum Meaning {
    Integer(i128),
    Float(f64),
    /// Nanoseconds from 1970.
    Instant(i128),
    /// Nanoseconds of a duration.
    Length(i128),
}

/// Nanoseconds in one step of a type that holds instants.
pub(super) fn tick_nanos(ty: &ColumnType) -> Option<i128> {
    match ty {
        ColumnType::Timestamp(unit, _) => Some(unit.nanos().into()),
        ColumnType::Date32 => Some(DAY_NANOS.into()),
        ColumnType::Date64 => Some(1_000_000),
        _ => None,
    }
}

/// The column in another type, or the first row whose value that type cannot hold.
pub(crate) fn cast(column: &Column, to: &ColumnType) -> Result<Column, usize> {
    if column.ty == *to {
        return Ok(column.clone());
    }
    let Some(first_value) = (0..column.rows()).find(|row| !column.is_null(*row)) else {
        return Ok(Column::all_null(to.clone(), column.rows()));
    };
    if is_decimal(&column.ty) || is_decimal(to) {
        return decimals::cast(column, to);
    }
    let is_list = |ty: &ColumnType| matches!(ty, ColumnType::List(..));
    if is_list(&column.ty) != is_list(to) || column.ty.words_per_row() != to.words_per_row() {
        return Err(first_value);
    }
    let mut words = Vec::with_capacity(column.words.len());
    for (at, word) in column.words.iter().enumerate() {
        if column.is_word_null(at) {
            words.push(0);
            continue;
        }
        match cast_word(*word, &column.ty, to) {
            Some(word) => words.push(word),
            None => return Err(at / to.words_per_row()),
        }
    }
    Ok(Column {
        ty: to.clone(),
        words: words.into(),
        ..column.clone()
    })
}

/// Whether the column holds an integer that float64 cannot.
pub(crate) fn is_beyond_float(column: &Column) -> bool {
    let may_be = match column.ty {
        ColumnType::Int(8) => has_large_integer(&column.words),
        ColumnType::UInt(8) => true,
        _ => false,
    };
    may_be && cast(column, &ColumnType::FLOAT64).is_err()
}

/// Whether any signed word lies outside ±2^52. It has no branch, so that it is vectorised.
fn has_large_integer(words: &[u64]) -> bool {
    let excess = |word: u64| word.wrapping_add(1 << 52) >> 53;
    words.iter().fold(0, |all, word| all | excess(*word)) != 0
}

/// A word in another type, if that holds it.
pub(crate) fn cast_word(word: u64, from: &ColumnType, to: &ColumnType) -> Option<u64> {
    match meaning(word, from)? {
        Meaning::Integer(integer) => integer_as(integer, to),
        Meaning::Float(float) => float_as(float, to),
        Meaning::Instant(nanos) => instant_as(nanos, to),
        Meaning::Length(nanos) => length_as(nanos, to),
    }
}

fn meaning(word: u64, ty: &ColumnType) -> Option<Meaning> {
    let meaning = match (ty, ty.float_bytes()) {
        (_, Some(8)) => Meaning::Float(f64::from_bits(word)),
        (_, Some(4)) => Meaning::Float(f32::from_bits(word as u32).into()),
        (_, Some(_)) => Meaning::Float(Half::from_bits(word as u16).into()),
        (ColumnType::Int(_), _) => Meaning::Integer((word as i64).into()),
        (ColumnType::UInt(_), _) => Meaning::Integer(word.into()),
        (ColumnType::Duration(unit), _) => {
            Meaning::Length(i128::from(word as i64) * i128::from(unit.nanos()))
        }
        _ => Meaning::Instant(i128::from(word as i64) * tick_nanos(ty)?),
    };
    Some(meaning)
}

fn float_as(float: f64, to: &ColumnType) -> Option<u64> {
    match to.float_bytes() {
        Some(bytes) => float_word(float, bytes),
        None if float.fract() == 0.0 => integer_as(float as i128, to),
        None => None,
    }
}

fn instant_as(nanos: i128, to: &ColumnType) -> Option<u64> {
    let tick = tick_nanos(to)?;
    // Date64 counts milliseconds, but holds whole days alone.
    let step = if *to == ColumnType::Date64 {
        DAY_NANOS.into()
    } else {
        tick
    };
    if nanos % step != 0 {
        return None;
    }
    signed_word(nanos / tick, to.value_bytes())
}

fn length_as(nanos: i128, to: &ColumnType) -> Option<u64> {
    let ColumnType::Duration(unit) = to else {
        return None;
    };
    let tick = i128::from(unit.nanos());
    signed_word(nanos / tick, 8).filter(|_| nanos % tick == 0)
}

#[cfg(test)]
mod tests {
    use vintagedb_format::TimeUnit;

    use super::*;

    fn integers(values: &[i64]) -> Column {
        let words: Vec<u64> = values.iter().map(|value| *value as u64).collect();
        Column::new(ColumnType::INT64, words)
    }

    #[test]
    fn a_cast_names_the_first_row_that_does_not_fit() {
        let column = integers(&[127, -128, 128]);
        assert_eq!(cast(&column, &ColumnType::Int(1)).err(), Some(2));
        assert_eq!(cast(&column, &ColumnType::UInt(1)).err(), Some(1));
        assert_eq!(
            cast(&column, &ColumnType::Int(2)).unwrap().words,
            column.words
        );
    }

    #[test]
    fn a_float_is_never_rounded() {
        assert_eq!(float_as(3.0, &ColumnType::INT64), Some(3));
        assert_eq!(float_as(3.5, &ColumnType::INT64), None);
        assert_eq!(
            float_as(0.5, &ColumnType::Float(4)),
            Some(0.5_f32.to_bits().into())
        );
        assert_eq!(float_as(0.1, &ColumnType::Float(4)), None);
    }

    #[test]
    fn only_a_midnight_becomes_a_date() {
        let seconds = ColumnType::Timestamp(TimeUnit::Second, None);
        assert_eq!(cast_word(86_400, &seconds, &ColumnType::Date32), Some(1));
        assert_eq!(cast_word(86_401, &seconds, &ColumnType::Date64), None);
    }

    #[test]
    fn an_integer_is_beyond_float_only_if_it_would_be_rounded() {
        assert!(!is_beyond_float(&integers(&[1 << 60])));
        assert!(is_beyond_float(&integers(&[(1 << 53) + 1])));
    }
}
