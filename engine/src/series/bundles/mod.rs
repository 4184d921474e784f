//! Bundles: many small vintages of one symbol, stored and indexed as one.
//!
//! With an as_of for each row, every row is a vintage, and entries for each would cost far more
//! than the rows. So a bundle keeps the *releases* of its vintages in one run, each row stamped with
//! its as_of and its vintage. It has one entry among the symbol's vintages, and one in each page
//! that it touches. A symbol's last bundle needs neither while it is *open*, as `apply/open_bundle.rs`
//! explains.
//!
//! Readers unfold it, so that the rest of the engine sees ordinary vintages and deltas. What a bundle
//! says of a vintage never changes. Where one is repaired, replaced or reverted, that vintage gets
//! entries of its own, and those count instead.
//!
//! A rewrite may store the small vintages of many commits as one bundle, in the last of them
//! (`series/repack.rs`). To see what a commit stored, `unpack` then puts them back.

mod frame;
mod ranges;
mod table;
mod unfold;
mod unpack;

pub(crate) use frame::read_releases;
pub(super) use frame::{JOINED_WORDS, ReleaseFrame};
pub(super) use ranges::{insert, overlapping};
pub(super) use table::VintageTable;
pub(crate) use unfold::{BundlePart, Unfolded};
pub(crate) use unpack::Unpacker;
