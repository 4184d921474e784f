//! A column of times: finding it, and reading what its cells say.
//!
//! A time is first read as it is *written*: a date and a clock time, perhaps with a zone. It is
//! then *placed* as an instant, in `valid` for valid times and in `instants` for all others.

mod beside;
mod cells;
mod clock;
mod clock_changes;
mod column;
mod date_format;
mod epoch;
mod hours;
mod instants;
mod intervals;
mod names;
pub(crate) mod numbered;
mod parts;
mod releases;
pub(crate) mod spelling;
mod valid;
mod written;

pub use instants::{Meaning, TimeOfDay, Times, date_at_time_of_day, time_of_day};
pub use names::NamedTime;
pub use valid::ValidTimes;

/// What a column's times are read for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    ValidTime,
    AsOf,
    Value,
}
