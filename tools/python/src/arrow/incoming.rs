//! The caller's frames and arrays, as the engine takes them.

use std::panic::{AssertUnwindSafe, catch_unwind};

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi};
use arrow_array::ffi_stream::RecordBatchStreamReader;
use arrow_array::{ArrayRef, RecordBatch, RecordBatchReader, make_array};
use arrow_schema::{ArrowError, DataType, Schema};
use arrow_select::concat::{concat, concat_batches};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyList};

use super::{numpy, refused};
use crate::exit::calling_python;

/// All that an object with `__arrow_c_stream__` holds, or the columns of a pandas frame.
pub fn frame_in(source: &Bound<PyAny>) -> PyResult<RecordBatch> {
    if source.is_instance_of::<PyList>() {
        columns_in(source)
    } else {
        stream_in(source)
    }
}

/// A list of columns, each as its name, its values and their zone.
fn columns_in(source: &Bound<PyAny>) -> PyResult<RecordBatch> {
    const NULLABLE: bool = true;
    let given: Vec<(String, Bound<PyAny>, Option<String>)> = source.extract()?;
    if given.is_empty() {
        return Ok(RecordBatch::new_empty(Schema::empty().into()));
    }
    let mut columns = Vec::with_capacity(given.len());
    for (name, values, zone) in given {
        let is_numpy = values.hasattr(intern!(source.py(), "__array_interface__"))?;
        let array = if is_numpy {
            numpy::array_in(&values, zone)?
        } else {
            array_in(&values)?
        };
        columns.push((name, array, NULLABLE));
    }
    RecordBatch::try_from_iter_with_nullable(columns).map_err(refused)
}

fn stream_in(source: &Bound<PyAny>) -> PyResult<RecordBatch> {
    let mut reader = reader_of(source)?;
    let schema = reader.schema();
    let batches = std::iter::from_fn(|| next_checked(&mut reader).transpose());
    let batches = batches.collect::<Result<Vec<_>, _>>().map_err(refused)?;
    concat_batches(&schema, &batches).map_err(refused)
}

/// The batches of an object with `__arrow_c_stream__`, put together into large ones.
pub struct Stream {
    reader: RecordBatchStreamReader,
    is_finished: bool,
}

impl Stream {
    /// Each batch but the last takes at least this much memory.
    const BATCH_BYTES: usize = 32 << 20;

    pub fn new(source: &Bound<PyAny>) -> PyResult<Self> {
        Ok(Self {
            reader: reader_of(source)?,
            is_finished: false,
        })
    }

    pub fn is_finished(&self) -> bool {
        self.is_finished
    }

    /// The next batch, which at the end may have no rows.
    pub fn next_batch(&mut self) -> vintagedb::Result<RecordBatch> {
        let mut batches = Vec::new();
        let mut bytes = 0;
        while bytes < Self::BATCH_BYTES && !self.is_finished {
            let batch = next_checked(&mut self.reader)?;
            self.is_finished = batch.is_none();
            bytes += batch.as_ref().map_or(0, RecordBatch::get_array_memory_size);
            batches.extend(batch);
        }
        Ok(concat_batches(&self.reader.schema(), &batches)?)
    }
}

/// A producer may break the C interface's rules: pyarrow passes on text that is no UTF-8, and batches
/// of another type than their stream's, at which Arrow panics.
fn next_checked(reader: &mut RecordBatchStreamReader) -> Result<Option<RecordBatch>, ArrowError> {
    let next = calling_python(|| catch_unwind(AssertUnwindSafe(|| reader.next())));
    let unfit = |_| ArrowError::SchemaError("a batch differs from its stream's schema".into());
    let Some(batch) = next.map_err(unfit)?.transpose()? else {
        return Ok(None);
    };
    for (field, column) in batch.schema_ref().fields().iter().zip(batch.columns()) {
        let named = |error| ArrowError::SchemaError(format!("column {:?}: {error}", field.name()));
        check_layout(column).map_err(named)?;
    }
    Ok(Some(batch))
}

fn check_layout(array: &ArrayRef) -> Result<(), ArrowError> {
    // Arrow would check a slice's text from the start of the whole that it was cut from.
    let own = match array.data_type() {
        DataType::Utf8 | DataType::LargeUtf8 => &concat(&[array, &array.slice(0, 0)])?,
        _ => array,
    };
    own.to_data().validate_full()
}

fn reader_of(source: &Bound<PyAny>) -> PyResult<RecordBatchStreamReader> {
    let capsule = calling_python(|| source.call_method0("__arrow_c_stream__"))?;
    let capsule = capsule.cast_into::<PyCapsule>()?;
    let stream = capsule.pointer_checked(Some(c"arrow_array_stream"))?;
    // SAFETY: a capsule of this name holds a stream, which this moves out and marks as released.
    let reader = unsafe { RecordBatchStreamReader::from_raw(stream.cast().as_ptr()) };
    reader.map_err(refused)
}

/// The array of an object with `__arrow_c_array__`.
pub fn array_in(source: &Bound<PyAny>) -> PyResult<ArrayRef> {
    let capsules = calling_python(|| source.call_method0("__arrow_c_array__"))?;
    let (schema, array): (Bound<PyCapsule>, Bound<PyCapsule>) = capsules.extract()?;
    let schema_at = schema.pointer_checked(Some(c"arrow_schema"))?;
    let array_at = array.pointer_checked(Some(c"arrow_array"))?;
    // SAFETY: capsules of these names hold a schema and an array of that schema, and both outlive
    // the call.
    let data = unsafe {
        let array = FFI_ArrowArray::from_raw(array_at.cast().as_ptr());
        from_ffi(array, schema_at.cast::<FFI_ArrowSchema>().as_ref())
    };
    let array = make_array(data.map_err(refused)?);
    check_layout(&array).map_err(refused)?;
    Ok(array)
}
