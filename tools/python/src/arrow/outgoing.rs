//! Results, as Arrow libraries and NumPy take them.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::ffi::to_ffi;
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::types::Float64Type;
use arrow_array::{
    Array as _, ArrayRef, Float64Array, RecordBatch, RecordBatchIterator, StringArray, make_array,
};
use arrow_buffer::Buffer;
use arrow_data::ArrayData;
use arrow_schema::{DataType, TimeUnit};
use pyo3::exceptions::PyAttributeError;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyDict};

use super::refused;

/// The array in memory that nothing else holds: not the caller's frame, and not another column.
/// What the engine has decoded is so already, and is not copied.
fn unshared(array: ArrayRef) -> ArrayRef {
    let data = array.to_data();
    drop(array);
    make_array(unshared_data(data))
}

fn unshared_data(data: ArrayData) -> ArrayData {
    let (data_type, len, nulls, offset, buffers, children) = data.into_parts();
    let builder = ArrayData::builder(data_type)
        .len(len)
        .nulls(nulls)
        .offset(offset)
        .buffers(buffers.into_iter().map(unshared_buffer).collect())
        .child_data(children.into_iter().map(unshared_data).collect());
    // SAFETY: each buffer holds the bytes that it held in a sound array, and a copy is aligned for
    // any type.
    unsafe { builder.build_unchecked() }
}

fn unshared_buffer(buffer: Buffer) -> Buffer {
    match buffer.into_mutable() {
        Ok(own) => Buffer::from(own),
        Err(shared) => Buffer::from(shared.as_slice()),
    }
}

/// NumPy's name for a type whose values it lays out as Arrow does.
fn typestr_of(ty: &DataType) -> Option<String> {
    let letter = match ty {
        DataType::Timestamp(TimeUnit::Second, _) => return Some("=M8[s]".into()),
        DataType::Timestamp(TimeUnit::Millisecond, _) => return Some("=M8[ms]".into()),
        DataType::Timestamp(TimeUnit::Microsecond, _) => return Some("=M8[us]".into()),
        DataType::Timestamp(TimeUnit::Nanosecond, _) => return Some("=M8[ns]".into()),
        _ if ty.is_floating() => 'f',
        _ if ty.is_signed_integer() => 'i',
        _ if ty.is_unsigned_integer() => 'u',
        _ => return None,
    };
    Some(format!("={letter}{}", ty.primitive_width()?))
}

/// How many texts from one on equal it.
fn count_equal(texts: &StringArray, start: usize) -> usize {
    let first = texts.value(start).as_bytes();
    let bytes = texts.value_data();
    let is_equal = |ends: &&[i32]| bytes[ends[0] as usize..ends[1] as usize] == *first;
    let bounds = texts.value_offsets()[start..].windows(2);
    bounds.take_while(is_equal).count()
}

/// A column of a result. Nothing else holds its memory, so NumPy may take it as its own and write
/// to it.
#[pyclass(frozen)]
pub struct Array(ArrayRef);

impl Array {
    pub fn new(array: ArrayRef) -> Self {
        Self(unshared(array))
    }

    fn is_empty_or_has_nulls(&self) -> bool {
        self.0.is_empty() || self.0.null_count() > 0
    }
}

#[pymethods]
impl Array {
    #[pyo3(signature = (requested_schema=None))]
    fn __arrow_c_array__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<(Bound<'py, PyCapsule>, Bound<'py, PyCapsule>)> {
        drop(requested_schema);
        let (array, schema) = to_ffi(&self.0.to_data()).map_err(refused)?;
        let schema = PyCapsule::new_with_value(py, schema, c"arrow_schema")?;
        let array = PyCapsule::new_with_value(py, array, c"arrow_array")?;
        Ok((schema, array))
    }

    /// NumPy's name for the type, if NumPy can use the values as they lie.
    #[getter]
    fn typestr(&self) -> Option<String> {
        if self.is_empty_or_has_nulls() {
            return None;
        }
        typestr_of(self.0.data_type())
    }

    /// For a text column without nulls, each stretch of equal texts and its length, if the
    /// stretches are long.
    fn stretches(&self) -> Option<(Vec<&str>, Vec<usize>)> {
        const SHORTEST_MEAN_LENGTH: usize = 8;
        if self.is_empty_or_has_nulls() {
            return None;
        }
        let texts = self.0.as_string_opt::<i32>()?;
        let mut distinct = Vec::new();
        let mut counts = Vec::new();
        let mut start = 0;
        while start < texts.len() {
            if distinct.len() * SHORTEST_MEAN_LENGTH > texts.len() {
                return None;
            }
            let count = count_equal(texts, start);
            distinct.push(texts.value(start));
            counts.push(count);
            start += count;
        }
        Some((distinct, counts))
    }

    /// The zone of a timestamp column.
    #[getter]
    fn zone(&self) -> Option<&str> {
        match self.0.data_type() {
            DataType::Timestamp(_, zone) => zone.as_deref(),
            _ => None,
        }
    }

    #[getter]
    fn __array_interface__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        const IS_READ_ONLY: bool = false;
        let Some(typestr) = self.typestr() else {
            return Err(PyAttributeError::new_err("NumPy cannot share this array"));
        };
        let data = self.0.to_data();
        let width = data.data_type().primitive_width().unwrap_or(0);
        let start = data.buffers()[0].as_ptr() as usize + data.offset() * width;
        let interface = PyDict::new(py);
        interface.set_item("version", 3)?;
        interface.set_item("shape", (self.0.len(),))?;
        interface.set_item("typestr", typestr)?;
        interface.set_item("data", (start, IS_READ_ONLY))?;
        Ok(interface)
    }
}

/// A result.
#[pyclass(frozen)]
pub struct Frame(RecordBatch);

impl Frame {
    pub fn new(batch: RecordBatch) -> Self {
        let (schema, columns, rows) = batch.into_parts();
        let columns = columns.into_iter().map(unshared).collect();
        // SAFETY: the columns are those of a sound batch, with the same types and values.
        Self(unsafe { RecordBatch::new_unchecked(schema, columns, rows) })
    }
}

#[pymethods]
impl Frame {
    #[pyo3(signature = (requested_schema=None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        drop(requested_schema);
        let batches = RecordBatchIterator::new([Ok(self.0.clone())], self.0.schema());
        let stream = FFI_ArrowArrayStream::new(Box::new(batches));
        PyCapsule::new_with_value(py, stream, c"arrow_array_stream")
    }

    /// Where all columns after the first are float64: the first, the others' names, and their values
    /// one column after another, with NaN for null. There is none without a row, or past a size.
    fn float_block(&self, first_name: &str, most_rows: usize) -> Option<(Array, Vec<&str>, Array)> {
        let (first, others) = self.0.columns().split_first()?;
        let fields = self.0.schema_ref().fields();
        let is_float = |column: &ArrayRef| column.data_type() == &DataType::Float64;
        let fits = fields[0].name() == first_name && (1..=most_rows).contains(&first.len());
        if !fits || others.is_empty() || !others.iter().all(is_float) {
            return None;
        }
        let mut block = Vec::with_capacity(others.len() * first.len());
        for column in others.iter().map(AsArray::as_primitive::<Float64Type>) {
            match column.null_count() {
                0 => block.extend_from_slice(column.values()),
                _ => block.extend(column.iter().map(|value| value.unwrap_or(f64::NAN))),
            }
        }
        let names = fields[1..].iter().map(|field| field.name().as_str());
        let block = Array(Arc::new(Float64Array::from(block)));
        Some((Array(first.clone()), names.collect(), block))
    }

    fn columns(&self) -> Vec<(&str, Array)> {
        let fields = self.0.schema_ref().fields();
        let names = fields.iter().map(|field| field.name().as_str());
        let arrays = self.0.columns().iter().cloned().map(Array);
        names.zip(arrays).collect()
    }
}
