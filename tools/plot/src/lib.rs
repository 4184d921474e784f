//! Pictures of revisions and of coverage, as SVG or PNG.
//!
//! `series` and `coverage` read a store and describe a [`Picture`], which `render` then draws.
//!
//! This crate serves the command line and the Python package, and changes without notice.

#[macro_use]
extern crate vintagedb;

mod axis;
mod coverage;
mod picture;
mod render;
mod series;

pub use coverage::coverage;
pub use picture::Picture;
pub use series::{View, series};
