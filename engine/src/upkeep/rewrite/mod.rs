//! Writing a new store from an old one, commit by commit. `compact` and `salvage` both build on it.

mod copy;
mod item;
mod new_store;

pub(super) use copy::{copy_additions, copy_head, copy_parts, last_change, symbol_id};
pub(super) use item::{Item, for_each_item, symbol_target};
pub(super) use new_store::NewStore;
