//! Between Arrow arrays and the engine's columns of words.

mod arrow;
mod batch;
mod cast;
mod instants;
mod types;

pub(crate) use arrow::{from_arrow, narrowed, to_arrow};
pub(crate) use batch::BatchBuilder;
pub(crate) use cast::{cast, is_beyond_float};
pub(crate) use instants::{holds_dates, instants, latest_instant, time_array, zone_of};
pub use types::type_name;
