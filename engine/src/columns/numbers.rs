//! A column's values as numbers to compute with.

use vintagedb_format::{Column, ColumnType};

use super::cast::cast_word;

/// Whether values of a type can be added up. A bool counts as 0 or 1.
pub(crate) fn holds_numbers(ty: &ColumnType) -> bool {
    use ColumnType::{Bool, Decimal, Float, Int, Null, UInt};
    matches!(ty, Null | Bool | Int(_) | UInt(_) | Float(_) | Decimal(..))
}

/// The float that is nearest to a number.
#[inline]
pub(crate) fn float_at(column: &Column, row: usize) -> f64 {
    match column.ty {
        ColumnType::Float(8) => f64::from_bits(column.words[row]),
        ColumnType::Float(4) => f32::from_bits(column.words[row] as u32).into(),
        ColumnType::Float(_) => cast_word(column.words[row], &column.ty, &ColumnType::FLOAT64)
            .map_or(f64::NAN, f64::from_bits),
        ColumnType::Int(_) => column.words[row] as i64 as f64,
        ColumnType::Decimal(_, scale) => column.decimal(row) as f64 / 10_f64.powi(scale.into()),
        _ => column.words[row] as f64,
    }
}

/// The integer behind a value that is no float, text or list. It has the order of the values.
#[inline]
pub(crate) fn integer_at(column: &Column, row: usize) -> i128 {
    match column.ty {
        ColumnType::Decimal(..) => column.decimal(row),
        ColumnType::UInt(_) => column.words[row].into(),
        _ => (column.words[row] as i64).into(),
    }
}
