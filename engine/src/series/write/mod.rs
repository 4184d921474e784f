//! Writing one vintage.
//!
//! `vintage` leads. It checks the caller's `submission` and has an `assessment` made, for which
//! each frame is fitted to the symbol's types (`conform`) and set against the series (`compare`,
//! `witnessed`). Then it warns of `slips`, and records what differs.

mod assessment;
mod compare;
mod conform;
mod slips;
mod submission;
mod vintage;
mod witnessed;

pub(super) use assessment::{brings_columns, changes_columns};
pub(super) use compare::{Baseline, Difference, compare, fields_to_compare};
pub(super) use conform::conform;
pub(super) use slips::dating_warnings;
pub(super) use submission::{Submission, given_as_of};
pub(crate) use vintage::vintage_record;
pub(super) use vintage::{write_frame, write_frames};
