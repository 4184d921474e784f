//! Writing a new store from an old one, commit by commit. `compact` and `salvage` both build on it.

mod copy;
mod item;
mod new_store;

pub(super) use copy::{copy_additions, copy_head, last_change};
pub(super) use item::{Item, for_each_item};
pub(super) use new_store::NewStore;
