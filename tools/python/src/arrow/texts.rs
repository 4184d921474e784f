//! A pandas column of strings that mostly repeat, such as symbols, with each converted once.

use std::sync::Arc;

use arrow_array::{DictionaryArray, LargeStringArray, UInt32Array};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyString;

use super::{Array, refused};

/// A NumPy array of objects as an Arrow dictionary. `None` unless it is contiguous and all text.
#[pyfunction]
pub fn repeated_texts(objects: &Bound<PyAny>) -> PyResult<Option<Array>> {
    let py = objects.py();
    let interface = objects.getattr(intern!(py, "__array_interface__"))?;
    let typestr: String = interface.get_item(intern!(py, "typestr"))?.extract()?;
    let is_contiguous = interface.get_item(intern!(py, "strides"))?.is_none();
    let (address, _): (usize, bool) = interface.get_item(intern!(py, "data"))?.extract()?;
    let (len,): (u32,) = interface.get_item(intern!(py, "shape"))?.extract()?;
    if typestr != "|O" || !is_contiguous || len == 0 || address % size_of::<usize>() != 0 {
        return Ok(None);
    }
    // SAFETY: NumPy's array interface says that `len` pointers to objects lie at this address. No
    // Python code runs from here on, so the array keeps them all alive and in place.
    let pointers = unsafe {
        std::slice::from_raw_parts(address as *const *mut pyo3::ffi::PyObject, len as usize)
    };
    let mut numbers = foldhash::HashMap::<String, u32>::default();
    let mut texts = Vec::new();
    let mut keys = Vec::with_capacity(pointers.len());
    for same in pointers.chunk_by(|pointer, next| pointer == next) {
        // SAFETY: as above.
        let object = unsafe { Borrowed::from_ptr_or_opt(py, same[0]) };
        let string = object.and_then(|object| object.cast::<PyString>().ok());
        let Some(Ok(text)) = string.as_ref().map(|string| string.to_str()) else {
            return Ok(None);
        };
        let number = numbers.get(text).copied().unwrap_or_else(|| {
            numbers.insert(text.into(), texts.len() as u32);
            texts.push(text.to_owned());
            texts.len() as u32 - 1
        });
        keys.extend(std::iter::repeat_n(number, same.len()));
    }
    let texts = Arc::new(LargeStringArray::from(texts));
    let dictionary = DictionaryArray::try_new(UInt32Array::from(keys), texts).map_err(refused)?;
    Ok(Some(Array::new(Arc::new(dictionary))))
}
