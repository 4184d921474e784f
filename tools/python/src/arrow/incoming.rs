//! The caller's frames and arrays, as the engine takes them.

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi};
use arrow_array::{ArrayRef, RecordBatch, make_array};
use arrow_schema::Schema;
use arrow_select::concat::concat_batches;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyList};

use super::checked::{CheckedReader, check_layout};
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
    let mut reader = CheckedReader::new(source)?;
    let batches = std::iter::from_fn(|| reader.next().transpose());
    let batches = batches.collect::<Result<Vec<_>, _>>().map_err(refused)?;
    concat_batches(&reader.schema(), &batches).map_err(refused)
}

/// The batches of an object with `__arrow_c_stream__`, put together into large ones.
pub struct Stream {
    reader: CheckedReader,
    is_finished: bool,
}

impl Stream {
    /// Each batch but the last takes at least this much memory.
    const BATCH_BYTES: usize = 32 << 20;

    pub fn new(source: &Bound<PyAny>) -> PyResult<Self> {
        Ok(Self {
            reader: CheckedReader::new(source)?,
            is_finished: false,
        })
    }

    pub fn is_finished(&self) -> bool {
        self.is_finished
    }

    /// The next batch, which at the end may have no rows.
    pub fn next_batch(&mut self) -> vintagedb::Result<RecordBatch> {
        let mut batches = Vec::new();
        let enough = self.reader.bytes + Self::BATCH_BYTES;
        while self.reader.bytes < enough && !self.is_finished {
            let batch = self.reader.next()?;
            self.is_finished = batch.is_none();
            batches.extend(batch);
        }
        Ok(concat_batches(&self.reader.schema(), &batches)?)
    }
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
