//! Pictures of revisions and of coverage, as SVG or PNG.
//!
//! `series`, `panel_lines` and `coverage` read a store and describe a [`Picture`]. `layout` finds room
//! for its words, and `render` draws it.
//!
//! This crate serves the command line and the Python package, and changes without notice.

#[macro_use]
extern crate vintagedb;

mod axis;
mod coverage;
mod layout;
mod lettering;
mod lines;
mod panel_lines;
mod picture;
mod render;
mod series;

pub use coverage::coverage;
pub use panel_lines::panel_lines;
pub use picture::Picture;
pub use series::{View, series};
