//! Users' files as tables: found by their content, read in pieces, and typed by all that a column
//! holds.
//!
//! A [`Reading`] says how to read. A [`Table`] is some files taken together, and gives their rows
//! as [`Sheet`]s, a piece of a file at a time. [`import`] stores those as vintages, and [`export`]
//! writes a library back to files.
//!
//! This crate serves the command line and the Python package, and changes without notice.

#![allow(missing_docs)]

#[macro_use]
extern crate vintagedb;

mod archive;
mod decimals;
mod evidence;
pub mod export;
mod files;
mod formats;
pub mod import;
mod literals;
mod manifest;
mod numbers;
mod origin;
mod portable;
mod reading;
mod sheet;
mod table;
#[cfg(test)]
mod testing;
mod times;
mod typing;
mod warnings;

pub use files::{expand, io_error, read_bytes};
pub use reading::{Epoch, Reading};
pub use sheet::{Sheet, position};
pub use table::Table;
pub use times::{
    Meaning, NamedTime, TimeOfDay, Times, ValidTimes, date_at_time_of_day, time_of_day,
};
pub use warnings::{Warnings, counted};
