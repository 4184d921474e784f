//! Between Arrow arrays and the engine's columns of words.

mod arrow;
mod cast;
mod instants;
mod batch;

pub use arrow::type_name;
pub(crate) use arrow::{from_arrow, narrowed, to_arrow};
pub(crate) use cast::{cast, is_beyond_float};
pub(crate) use instants::{holds_dates, instants, latest_instant, time_array};
pub(crate) use batch::BatchBuilder;
