//! Between Arrow arrays and the engine's columns of words.

mod arrow;
mod batch;
mod cast;
mod decimals;
mod instants;
mod numbers;
mod types;
mod widening;
mod words;

pub(crate) use arrow::{from_arrow, narrowed, repeated_texts, to_arrow};
pub(crate) use batch::{BatchBuilder, named_columns};
pub(crate) use cast::{cast, cast_word, is_beyond_float};
pub(crate) use instants::{holds_dates, instants, latest_instant, time_array, zone_of};
pub(crate) use numbers::{float_at, holds_numbers, integer_at};
pub(crate) use types::format_needed;
pub use types::type_name;
pub(crate) use widening::{holds_all_of, wider_type};
