//! Writing a new store from an old one, commit by commit. `compact` and `salvage` both build on it.

mod copy;
mod item;
mod new_store;

pub(super) use copy::{
    copy_additions, copy_head, copy_parts, copy_repacked, copy_statement, copy_unchanged,
    last_change, symbol_id,
};
pub(super) use item::{Gatherer, Item, for_each_item, for_each_logged_item, symbol_target};
pub(super) use new_store::NewStore;
