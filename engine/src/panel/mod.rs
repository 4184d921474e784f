//! Panels: variables on a time axis and a symbol axis that grow in place.
//!
//! An operation (`operations`) checks a `window` against the panel's `state` and makes a `plan`, which
//! `write` turns into log records and chunks. `history` keeps what the records say in the index, and
//! `cells` and `read` answer from it.

mod affected;
pub(crate) mod cells;
mod clock;
mod dataset;
mod handle;
pub(crate) mod history;
mod labels;
mod long;
mod operations;
mod options;
mod plan;
mod read;
mod resample;
pub(crate) mod state;
mod value;
mod window;
pub(crate) mod write;

pub(crate) use affected::affected;
pub use dataset::{Attributes, Axes, Axis, Dataset, Variable};
pub use handle::{Panel, PanelInfo, panels_at};
pub use operations::PanelWriter;
pub use options::{PanelOptions, PanelReadOptions};
pub use resample::{Grouping, Method};
pub use value::Value;
