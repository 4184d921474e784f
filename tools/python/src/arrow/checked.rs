//! Checking what comes through Arrow's C interface.
//!
//! A producer may break its rules: pyarrow passes on text that is no UTF-8, and batches of another
//! type than their stream's, at which Arrow panics.

use std::panic::{AssertUnwindSafe, catch_unwind};

use arrow_array::cast::AsArray;
use arrow_array::ffi_stream::RecordBatchStreamReader;
use arrow_array::{ArrayRef, RecordBatch, RecordBatchReader};
use arrow_schema::{ArrowError, DataType, SchemaRef};
use arrow_select::concat::concat;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use super::refused;
use crate::exit::calling_python;

/// The batches of an object with `__arrow_c_stream__`.
pub(super) struct CheckedReader {
    reader: RecordBatchStreamReader,
    previous: Option<RecordBatch>,
    /// The memory of all batches so far, in which a dictionary that they share counts once.
    pub bytes: usize,
}

impl CheckedReader {
    pub fn new(source: &Bound<PyAny>) -> PyResult<Self> {
        let capsule = calling_python(|| source.call_method0("__arrow_c_stream__"))?;
        let capsule = capsule.cast_into::<PyCapsule>()?;
        let stream = capsule.pointer_checked(Some(c"arrow_array_stream"))?;
        // SAFETY: a capsule of this name holds a stream, which this moves out and marks as released.
        let reader = unsafe { RecordBatchStreamReader::from_raw(stream.cast().as_ptr()) };
        Ok(Self {
            reader: reader.map_err(refused)?,
            previous: None,
            bytes: 0,
        })
    }

    pub fn schema(&self) -> SchemaRef {
        self.reader.schema()
    }

    pub fn next(&mut self) -> Result<Option<RecordBatch>, ArrowError> {
        let next = calling_python(|| catch_unwind(AssertUnwindSafe(|| self.reader.next())));
        let unfit = |_| ArrowError::SchemaError("a batch differs from its stream's schema".into());
        let Some(batch) = next.map_err(unfit)?.transpose()? else {
            return Ok(None);
        };
        for (at, field) in batch.schema_ref().fields().iter().enumerate() {
            let named =
                |error| ArrowError::SchemaError(format!("column {:?}: {error}", field.name()));
            self.bytes += self.check(batch.column(at), at).map_err(named)?;
        }
        self.previous = Some(batch.clone());
        Ok(Some(batch))
    }

    /// Checks a column, and returns its bytes. A dictionary that the batch before had too is passed
    /// over, since it may be far larger than either.
    fn check(&self, column: &ArrayRef, at: usize) -> Result<usize, ArrowError> {
        if let Some(own) = column.as_any_dictionary_opt()
            && let Some(previous) = &self.previous
            && let Some(theirs) = previous.column(at).as_any_dictionary_opt()
            && own.values().to_data().ptr_eq(&theirs.values().to_data())
        {
            column.to_data().validate_data()?;
            return own.keys().to_data().get_slice_memory_size();
        }
        check_layout(column)?;
        column.to_data().get_slice_memory_size()
    }
}

pub(super) fn check_layout(array: &ArrayRef) -> Result<(), ArrowError> {
    // Arrow would check a slice's text from the start of the whole that it was cut from.
    let own = match array.data_type() {
        DataType::Utf8 | DataType::LargeUtf8 => &concat(&[array, &array.slice(0, 0)])?,
        _ => array,
    };
    own.to_data().validate_full()
}
