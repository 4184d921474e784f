//! The commands that read series, and the arguments that say what to read.

mod features;
mod join;
mod ls;
mod requests;
mod revisions;
mod rows;
mod selection;
mod series;

pub use features::Features;
pub use join::Join;
pub use ls::Ls;
pub use revisions::{Release, RevisionSummary, Triangle};
pub use rows::{Curve, Diff, History, Read, Vintages};
pub use selection::{Keys, Moment, Origins, Selection, SelectionAhead, blame_flag, period};
pub use series::{chosen_symbols, instrument};
