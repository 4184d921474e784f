//! Model-ready rows for day-ahead price forecasting, from ENTSO-E's Transparency Platform.
//!
//! This crate serves the command line and the Python package, and changes without notice.

#![allow(missing_docs)]

#[macro_use]
extern crate vintagedb;

mod calendar;
pub mod datasets;
mod document;
mod features;
mod fetch;
mod load;
mod observations;
mod points;
mod service;
mod timeline;
mod values;
mod xml;
mod zones;

pub use calendar::{Cutoff, Hours};
pub use document::Document;
pub use features::{Build, Features, Report, Source};
pub use fetch::{Fetch, Fetched};
pub use load::{Load, Loaded};
pub use points::{Input, Mapping};
pub use service::Service;
pub use values::Values;
pub use zones::Zone;

use vintagedb::{ErrorKind, Result};

/// `None` for a library or a symbol that does not exist yet.
fn if_found<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}
