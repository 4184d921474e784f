//! The 64-bit columns of a pandas frame as Arrow arrays, without a copy.

use std::panic::AssertUnwindSafe;
use std::ptr::NonNull;
use std::sync::Arc;

use arrow_array::{ArrayRef, make_array};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer};
use arrow_data::ArrayData;
use arrow_schema::{DataType, TimeUnit};
use pyo3::intern;
use pyo3::prelude::*;

use crate::arrow::refused;
use crate::call::{exception, invalid};

fn nulls(words: &[u64], is_missing: impl Fn(u64) -> bool) -> Option<NullBuffer> {
    let has_any = words.chunks(1024).any(|words| words.iter().fold(false, |any, word| any | is_missing(*word)));
    has_any.then(|| BooleanBuffer::collect_bool(words.len(), |at| !is_missing(words[at])).into())
}

/// A contiguous NumPy array of float64, int64 or datetime64. NaN and NaT are null.
pub fn array_in(values: &Bound<PyAny>, zone: Option<String>) -> PyResult<ArrayRef> {
    let py = values.py();
    let interface = values.getattr(intern!(py, "__array_interface__"))?;
    let ((address, _), (len,)): ((usize, bool), (usize,)) =
        (interface.get_item(intern!(py, "data"))?.extract()?, interface.get_item(intern!(py, "shape"))?.extract()?);
    let times = |unit| DataType::Timestamp(unit, zone.map(Into::into));
    let unusable = || exception(invalid("a column is not a contiguous array of 64-bit values; copy the frame"));
    let ty = match interface.get_item(intern!(py, "typestr"))?.extract::<String>()?.get(1..) {
        Some("f8") => DataType::Float64,
        Some("i8") => DataType::Int64,
        Some("M8[s]") => times(TimeUnit::Second),
        Some("M8[ms]") => times(TimeUnit::Millisecond),
        Some("M8[us]") => times(TimeUnit::Microsecond),
        Some("M8[ns]") => times(TimeUnit::Nanosecond),
        _ => return Err(unusable()),
    };
    if len == 0 {
        return Ok(arrow_array::new_empty_array(&ty));
    }
    let is_contiguous = interface.get_item(intern!(py, "strides"))?.is_none();
    let start = NonNull::new(address as *mut u8).filter(|_| is_contiguous && address % 8 == 0).ok_or_else(unusable)?;
    // SAFETY: NumPy's array interface says that `len` words lie at this address, and the buffer keeps the array alive.
    let buffer =
        unsafe { Buffer::from_custom_allocation(start, len * 8, Arc::new(AssertUnwindSafe(values.clone().unbind()))) };
    let nulls = match ty {
        DataType::Float64 => nulls(buffer.typed_data(), |word| f64::from_bits(word).is_nan()),
        DataType::Int64 => None,
        _ => nulls(buffer.typed_data(), |word| word as i64 == i64::MIN),
    };
    ArrayData::builder(ty).len(len).add_buffer(buffer).nulls(nulls).build().map(make_array).map_err(refused)
}
