//! Casts that lose nothing.

use arrow_array::ArrowPrimitiveType;
use arrow_array::types::Float16Type;
use vintagedb_format::{Column, ColumnType};

use crate::time::DAY_NANOS;

type Half = <Float16Type as ArrowPrimitiveType>::Native;

/// A word's exact meaning.
#[derive(Clone, Copy)]
enum Value {
    Integer(i128),
    Float(f64),
    /// Nanoseconds from 1970.
    Instant(i128),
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

fn value(ty: &ColumnType, word: u64) -> Option<Value> {
    Some(match (ty, ty.float_bytes()) {
        (_, Some(8)) => Value::Float(f64::from_bits(word)),
        (_, Some(4)) => Value::Float(f32::from_bits(word as u32).into()),
        (_, Some(_)) => Value::Float(Half::from_bits(word as u16).into()),
        (ColumnType::Int(_), _) => Value::Integer((word as i64).into()),
        (ColumnType::UInt(_), _) => Value::Integer(word.into()),
        _ => Value::Instant(i128::from(word as i64) * tick_nanos(ty)?),
    })
}

fn integer_word(integer: i128, bytes: usize, signed: bool) -> Option<u64> {
    let least = if signed { -1 << (8 * bytes - 1) } else { 0 };
    (least..least + (1 << (8 * bytes))).contains(&integer).then_some(integer as u64)
}

fn word(ty: &ColumnType, value: Value) -> Option<u64> {
    match (value, ty.float_bytes()) {
        (Value::Float(float), Some(8)) => Some(float.to_bits()),
        (Value::Float(float), Some(4)) => {
            (float.is_nan() || f64::from(float as f32) == float).then(|| (float as f32).to_bits().into())
        }
        (Value::Float(float), Some(_)) => {
            let half = Half::from_f64(float);
            (float.is_nan() || f64::from(half) == float).then(|| half.to_bits().into())
        }
        (Value::Float(float), None) if float.fract() == 0.0 => word(ty, Value::Integer(float as i128)),
        (Value::Integer(integer), Some(_)) if integer as f64 as i128 == integer => {
            word(ty, Value::Float(integer as f64))
        }
        (Value::Integer(integer), None) if ty.is_integer() => {
            integer_word(integer, ty.value_bytes(), matches!(ty, ColumnType::Int(_)))
        }
        (Value::Instant(nanos), None) => {
            let tick = tick_nanos(ty)?;
            let whole = if *ty == ColumnType::Date64 { DAY_NANOS.into() } else { tick };
            integer_word(nanos / tick, ty.value_bytes(), true).filter(|_| nanos % whole == 0)
        }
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
    let is_list = |ty: &ColumnType| matches!(ty, ColumnType::List(..));
    if is_list(&column.ty) != is_list(to) || column.ty.words_per_row() != to.words_per_row() {
        return Err(first_value);
    }
    let convert = |(at, held): (usize, &u64)| match column.is_word_null(at) {
        true => Ok(0),
        false => value(&column.ty, *held).and_then(|value| word(to, value)).ok_or(at / to.words_per_row()),
    };
    let words = column.words.iter().enumerate().map(convert).collect::<Result<Vec<_>, _>>()?;
    Ok(Column { ty: to.clone(), words: words.into(), ..column.clone() })
}

/// Whether the column holds an integer that float64 cannot.
pub(crate) fn is_beyond_float(column: &Column) -> bool {
    let has_large = || column.words.iter().fold(0, |all, word| all | word.wrapping_add(1 << 52) >> 53) != 0;
    let may_be = match column.ty {
        ColumnType::Int(8) => has_large(),
        ColumnType::UInt(8) => true,
        _ => false,
    };
    may_be && cast(column, &ColumnType::FLOAT64).is_err()
}
