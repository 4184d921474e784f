//! Writing one vintage.
//!
//! `vintage` leads. It checks the caller's `submission` and has an `assessment` made, for which
//! each frame is fitted to the symbol's types (`conform`), held to the library's `checks`
//! and set against the series (`compare`,
//! `witnessed`). Then it warns of `slips`, and records what differs.
//!
//! Before that, `patch` may complete a frame, `held_keys` may set some of its rows aside, and
//! `events` may find that a batch is held already.

mod assessment;
mod checks;
mod compare;
mod conform;
mod events;
mod held_keys;
mod patch;
mod slips;
mod submission;
mod terms;
mod vintage;
mod witnessed;

pub(super) use assessment::{brings_columns, changes_columns};
pub(super) use checks::surely_pass;
pub(super) use compare::{Difference, compare, fields_to_compare};
pub(super) use conform::{conform, fits};
pub(super) use events::{HeldBatches, RepeatCheck, replacing_held_events};
pub(super) use patch::nulled_columns;
pub(super) use slips::dating_warnings;
pub(super) use submission::{Submission, check_mode, given_as_of};
pub(super) use terms::Terms;
pub(crate) use vintage::vintage_record;
pub(super) use vintage::{note_pull, record_keys, write_frame, write_frames};
