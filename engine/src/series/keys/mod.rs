//! Keys: the columns that tell the rows of one valid_time apart.
//!
//! Pages know nothing of them. Each combination of keys that a symbol has had gets a *slot* in the
//! symbol's `book`, and a row is stored under its time and that slot. A write turns keys into slots
//! by `numbering`, and a read picks slots by a `choice` and turns them back by `order`.

mod book;
mod choice;
mod numbering;
mod order;

pub(crate) use book::{KeyRows, is_key_type, starts_book};
pub use choice::Where;
pub(super) use choice::{ChosenSlots, as_key};
pub(super) use numbering::Numbering;
pub(super) use order::order_by_keys;
