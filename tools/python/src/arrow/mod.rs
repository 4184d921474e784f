//! Frames and arrays across the border, through Arrow's C interface and NumPy's array interface.

mod checked;
mod incoming;
mod numpy;
mod outgoing;
mod texts;

use arrow_schema::ArrowError;
use pyo3::PyErr;

pub use incoming::{Stream, array_in, frame_in};
pub use outgoing::{Array, Frame};
pub use texts::repeated_texts;

fn refused(error: ArrowError) -> PyErr {
    crate::call::exception(error.into())
}
