//! Pages: stretches of a symbol's valid-time axis that no run crosses.
//!
//! A page holds a *delta* for each vintage that changed a row in it, and the ids that each
//! vintage *restated* there. Both are keyed (symbol, page, as_of, version, commit): a repair writes
//! a new entry and leaves the old for reads at earlier commits. Now and then the page also holds an
//! *image* of all its rows, so a read takes one image and a few deltas however deep the history is.
//!
//! A *bundle* stands for the deltas and restated ids of many vintages at once.

mod add;
mod bundled;
mod decoded_bundle;
mod dissolve;
mod edit;
mod images;
mod kinds;
mod parts;
mod past;
mod patches;
mod reader;
mod repair;
mod rows;
mod runs;
mod split;
mod stack;
mod streaks;
mod stretch;
mod task;
mod traces;
mod upcoming;
mod walk;
mod writer;

pub(super) use add::Addition;
pub(super) use decoded_bundle::has_revisions;
pub(super) use edit::Editor;
pub(super) use parts::{Parts, statement};
pub(super) use reader::PageReader;
#[cfg(test)]
pub(super) use rows::tests as testing;
pub(super) use rows::{Change, Release, RowRef, ids_of};
pub(super) use runs::{Comparer, RunSlice, Runs, slices_of};
pub(super) use stack::RunStretch;
pub(super) use streaks::Streaks;
pub(super) use stretch::Stretch;
pub(super) use task::{Action, Edit, LoggedRun};
pub(super) use walk::{Course, Listing, Walk};
pub(super) use writer::PageWriter;
