//! Frames and arrays across the border, through Arrow's C interface and NumPy's array interface.

use arrow_array::cast::AsArray;
use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi, to_ffi};
use arrow_array::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use arrow_array::{ArrayRef, RecordBatch, RecordBatchIterator, RecordBatchReader, make_array};
use arrow_buffer::Buffer;
use arrow_data::ArrayData;
use arrow_schema::{ArrowError, DataType, TimeUnit};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyDict, PyList};

use crate::call::exception;

pub fn refused(error: ArrowError) -> PyErr {
    exception(error.into())
}

/// All that an object with `__arrow_c_stream__` holds, or the columns of a pandas frame.
pub fn frame_in(source: &Bound<PyAny>) -> PyResult<RecordBatch> {
    if source.is_instance_of::<PyList>() {
        let column = |(name, values, zone): (String, Bound<PyAny>, Option<String>)| {
            let is_numpy = values.hasattr(intern!(source.py(), "__array_interface__"))?;
            Ok((name, if is_numpy { crate::numpy::array_in(&values, zone)? } else { array_in(&values)? }, true))
        };
        let columns = source.extract::<Vec<_>>()?.into_iter().map(column).collect::<PyResult<Vec<_>>>()?;
        if columns.is_empty() {
            return Ok(RecordBatch::new_empty(arrow_schema::Schema::empty().into()));
        }
        return RecordBatch::try_from_iter_with_nullable(columns).map_err(refused);
    }
    let capsule = source.call_method0("__arrow_c_stream__")?.cast_into::<PyCapsule>()?;
    let stream = capsule.pointer_checked(Some(c"arrow_array_stream"))?;
    // SAFETY: a capsule of this name holds a stream, which this moves out and marks as released.
    let reader = unsafe { RecordBatchStreamReader::from_raw(stream.cast().as_ptr()) }.map_err(refused)?;
    let schema = reader.schema();
    let batches = reader.collect::<Result<Vec<_>, _>>().map_err(refused)?;
    arrow_select::concat::concat_batches(&schema, &batches).map_err(refused)
}

/// The array of an object with `__arrow_c_array__`.
pub fn array_in(source: &Bound<PyAny>) -> PyResult<ArrayRef> {
    let (schema, array): (Bound<PyCapsule>, Bound<PyCapsule>) = source.call_method0("__arrow_c_array__")?.extract()?;
    let (schema_at, array_at) =
        (schema.pointer_checked(Some(c"arrow_schema"))?, array.pointer_checked(Some(c"arrow_array"))?);
    // SAFETY: capsules of these names hold a schema and an array of that schema, and both outlive the call.
    let data = unsafe {
        from_ffi(FFI_ArrowArray::from_raw(array_at.cast().as_ptr()), schema_at.cast::<FFI_ArrowSchema>().as_ref())
    };
    Ok(make_array(data.map_err(refused)?))
}

/// The array in memory that nothing else holds: not the caller's frame, and not another column.
/// What the engine has decoded is so already, and is not copied.
fn unshared(array: ArrayRef) -> ArrayRef {
    let data = array.to_data();
    drop(array);
    make_array(unshared_data(data))
}

fn unshared_data(data: ArrayData) -> ArrayData {
    let (data_type, len, nulls, offset, buffers, children) = data.into_parts();
    let own =
        |buffer: Buffer| buffer.into_mutable().map_or_else(|shared| Buffer::from(shared.as_slice()), Buffer::from);
    let builder = ArrayData::builder(data_type)
        .len(len)
        .nulls(nulls)
        .offset(offset)
        .buffers(buffers.into_iter().map(own).collect())
        .child_data(children.into_iter().map(unshared_data).collect());
    // SAFETY: each buffer holds the bytes that it held in a sound array, and a copy is aligned for any type.
    unsafe { builder.build_unchecked() }
}

/// A column of a result. Nothing else holds its memory, so NumPy may take it as its own and write to it.
#[pyclass(frozen)]
pub struct Array(ArrayRef);

impl Array {
    pub fn new(array: ArrayRef) -> Self {
        Self(unshared(array))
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
        Ok((
            PyCapsule::new_with_value(py, schema, c"arrow_schema")?,
            PyCapsule::new_with_value(py, array, c"arrow_array")?,
        ))
    }

    /// NumPy's name for the type, if NumPy can use the values as they lie.
    #[getter]
    fn typestr(&self) -> Option<String> {
        let ty = Some(self.0.data_type()).filter(|_| self.0.null_count() == 0 && !self.0.is_empty())?;
        let letter = match ty {
            DataType::Timestamp(unit, _) => {
                let units = [
                    (TimeUnit::Second, "s"),
                    (TimeUnit::Millisecond, "ms"),
                    (TimeUnit::Microsecond, "us"),
                    (TimeUnit::Nanosecond, "ns"),
                ];
                return units.iter().find(|(known, _)| known == unit).map(|(_, name)| format!("=M8[{name}]"));
            }
            _ if ty.is_floating() => 'f',
            _ if ty.is_signed_integer() => 'i',
            _ if ty.is_unsigned_integer() => 'u',
            _ => return None,
        };
        Some(format!("={letter}{}", ty.primitive_width()?))
    }

    /// For a text column without nulls, each stretch of equal texts and its length, if the stretches are long.
    fn stretches(&self) -> Option<(Vec<&str>, Vec<usize>)> {
        let texts = self.0.as_string_opt::<i32>().filter(|_| self.0.null_count() == 0 && !self.0.is_empty())?;
        let (mut distinct, mut counts) = (Vec::new(), Vec::<usize>::new());
        for text in texts.iter().flatten() {
            match counts.last_mut() {
                Some(count) if distinct.last() == Some(&text) => *count += 1,
                _ if distinct.len() * 8 > self.0.len() => return None,
                _ => {
                    distinct.push(text);
                    counts.push(1);
                }
            }
        }
        Some((distinct, counts))
    }

    /// The zone of a timestamp column.
    #[getter]
    fn zone(&self) -> Option<&str> {
        if let DataType::Timestamp(_, zone) = self.0.data_type() { zone.as_deref() } else { None }
    }

    #[getter]
    fn __array_interface__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let typestr = self
            .typestr()
            .ok_or_else(|| pyo3::exceptions::PyAttributeError::new_err("NumPy cannot share this array"))?;
        let (data, interface) = (self.0.to_data(), PyDict::new(py));
        let start =
            data.buffers()[0].as_ptr() as usize + data.offset() * self.0.data_type().primitive_width().unwrap_or(0);
        interface.set_item("version", 3)?;
        interface.set_item("shape", (self.0.len(),))?;
        interface.set_item("typestr", typestr)?;
        interface.set_item("data", (start, false))?;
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
        let stream =
            FFI_ArrowArrayStream::new(Box::new(RecordBatchIterator::new([Ok(self.0.clone())], self.0.schema())));
        PyCapsule::new_with_value(py, stream, c"arrow_array_stream")
    }

    fn columns(&self) -> Vec<(&str, Array)> {
        self.0
            .schema_ref()
            .fields()
            .iter()
            .zip(self.0.columns())
            .map(|(field, array)| (field.name().as_str(), Array(array.clone())))
            .collect()
    }
}
