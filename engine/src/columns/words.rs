//! A number as the word of a type, if that type holds it exactly.
//!
//! Casts call these for each value, so they are inlined.

use arrow_array::ArrowPrimitiveType;
use arrow_array::types::Float16Type;
use vintagedb_format::ColumnType;

pub(super) type Half = <Float16Type as ArrowPrimitiveType>::Native;

#[inline]
pub(super) fn integer_as(integer: i128, to: &ColumnType) -> Option<u64> {
    match to {
        ColumnType::Int(_) => signed_word(integer, to.value_bytes()),
        ColumnType::UInt(_) => unsigned_word(integer, to.value_bytes()),
        _ => {
            let bytes = to.float_bytes()?;
            let float = integer as f64;
            if float as i128 != integer {
                return None;
            }
            float_word(float, bytes)
        }
    }
}

#[inline]
pub(super) fn signed_word(integer: i128, bytes: usize) -> Option<u64> {
    let bound = 1_i128 << (8 * bytes - 1);
    (-bound..bound).contains(&integer).then_some(integer as u64)
}

#[inline]
fn unsigned_word(integer: i128, bytes: usize) -> Option<u64> {
    let bound = 1_i128 << (8 * bytes);
    (0..bound).contains(&integer).then_some(integer as u64)
}

#[inline]
pub(super) fn float_word(float: f64, bytes: u8) -> Option<u64> {
    let is_kept_by = |narrowed: f64| float.is_nan() || narrowed == float;
    match bytes {
        8 => Some(float.to_bits()),
        4 => {
            let single = float as f32;
            is_kept_by(single.into()).then_some(single.to_bits().into())
        }
        _ => {
            let half = Half::from_f64(float);
            is_kept_by(half.into()).then_some(half.to_bits().into())
        }
    }
}
