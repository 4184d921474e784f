//! The 64-bit columns of a pandas frame as Arrow arrays, without a copy.

use std::panic::AssertUnwindSafe;
use std::ptr::NonNull;
use std::sync::Arc;

use arrow_array::{ArrayRef, make_array, new_empty_array};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer};
use arrow_data::ArrayData;
use arrow_schema::{DataType, TimeUnit};
use pyo3::intern;
use pyo3::prelude::*;

use super::refused;
use crate::call::{exception, invalid};

const WORD_BYTES: usize = 8;

/// A contiguous NumPy array of float64, int64 or datetime64. NaN and NaT are null.
pub fn array_in(values: &Bound<PyAny>, zone: Option<String>) -> PyResult<ArrayRef> {
    let py = values.py();
    let interface = values.getattr(intern!(py, "__array_interface__"))?;
    let (address, _): (usize, bool) = interface.get_item(intern!(py, "data"))?.extract()?;
    let (len,): (usize,) = interface.get_item(intern!(py, "shape"))?.extract()?;
    let typestr: String = interface.get_item(intern!(py, "typestr"))?.extract()?;
    let ty = data_type(&typestr, zone).ok_or_else(unusable)?;
    if len == 0 {
        return Ok(new_empty_array(&ty));
    }
    let is_contiguous = interface.get_item(intern!(py, "strides"))?.is_none();
    if !is_contiguous || address % WORD_BYTES != 0 {
        return Err(unusable());
    }
    let start = NonNull::new(address as *mut u8).ok_or_else(unusable)?;
    let owner = Arc::new(AssertUnwindSafe(values.clone().unbind()));
    // SAFETY: NumPy's array interface says that `len` words lie at this address, and the buffer
    // keeps the array alive.
    let buffer = unsafe { Buffer::from_custom_allocation(start, len * WORD_BYTES, owner) };
    let nulls = match ty {
        DataType::Float64 => nulls(buffer.typed_data(), |word| f64::from_bits(word).is_nan()),
        DataType::Int64 => None,
        _ => nulls(buffer.typed_data(), |word| word as i64 == i64::MIN),
    };
    let builder = ArrayData::builder(ty)
        .len(len)
        .add_buffer(buffer)
        .nulls(nulls);
    Ok(make_array(builder.build().map_err(refused)?))
}

fn unusable() -> PyErr {
    exception(invalid(
        "a column is not a contiguous array of 64-bit values; copy the frame",
    ))
}

/// The type that NumPy names so, after the letter for its byte order.
fn data_type(typestr: &str, zone: Option<String>) -> Option<DataType> {
    let unit = match typestr.get(1..)? {
        "f8" => return Some(DataType::Float64),
        "i8" => return Some(DataType::Int64),
        "M8[s]" => TimeUnit::Second,
        "M8[ms]" => TimeUnit::Millisecond,
        "M8[us]" => TimeUnit::Microsecond,
        "M8[ns]" => TimeUnit::Nanosecond,
        _ => return None,
    };
    Some(DataType::Timestamp(unit, zone.map(Into::into)))
}

fn nulls(words: &[u64], is_missing: impl Fn(u64) -> bool) -> Option<NullBuffer> {
    // Within a block there is no early exit, which lets the loop use vector instructions.
    let has_any = |block: &[u64]| {
        block
            .iter()
            .fold(false, |any, word| any | is_missing(*word))
    };
    if !words.chunks(1024).any(has_any) {
        return None;
    }
    let present = BooleanBuffer::collect_bool(words.len(), |at| !is_missing(words[at]));
    Some(present.into())
}
