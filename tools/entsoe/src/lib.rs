//! Model-ready rows for day-ahead price forecasting, from ENTSO-E's Transparency Platform.
//!
//! [`Fetch`] and [`Load`] bring the inputs into a store, from the service and from files. [`Build`]
//! turns the stored inputs into [`Features`], and [`datasets`] freezes those under a name.
//!
//! This crate serves the command line and the Python package, and changes without notice.

#![allow(missing_docs)]

#[macro_use]
extern crate vintagedb;

mod calendar;
mod columns;
pub mod datasets;
mod document;
mod features;
mod fetch;
mod input;
mod load;
mod observations;
mod points;
mod service;
mod stored;
mod values;
mod xml;
mod zones;

pub use calendar::{Cutoff, Hours};
pub use document::Document;
pub use features::{Build, Count, Features, Report, Source};
pub use fetch::{Fetch, Fetched};
pub use input::{Input, Mapping};
pub use load::Load;
pub use observations::Recorded;
pub use points::Points;
pub use service::Service;
pub use values::Values;
pub use zones::Zone;
