//! Panels: variables on a time axis, a symbol axis and any further axes, all of which grow in place.
//!
//! Each label gets a *slot* when it is added, and keeps it however its axis is reordered. Cells are
//! stored in a row for each time slot, and a *column* for each combination of the other slots. A grid
//! cuts those into *squares*, and each write lays a chunk, a *layer*, over the squares that it
//! touches. A *seal* is a layer that stands for all those beneath it.
//!
//! - [`Writer`] checks an operation against the panel, and turns it into records and chunks.
//! - [`Applier`] keeps what those records say in the index.
//! - [`Reader`] gets it back: the panel at a [`Moment`], and the layers of a square.
//! - [`Query`] turns labels into slots, and reads their cells into a [`Dataset`]. A [`Scan`] does
//!   that batch by batch, and a [`Past`] for many as_ofs at once.

mod activity;
mod affected;
mod agreement;
mod applier;
mod axis;
mod cells;
mod choice;
mod clock;
mod combinations;
mod dataset;
mod edits;
mod fill;
mod growth;
mod known;
mod labels;
mod long;
mod missing;
mod moment;
mod options;
mod past;
mod query;
mod reader;
mod resample;
mod scan;
mod spelling;
mod state;
mod stored;
mod time_axis;
mod time_block;
mod transcript;
mod value;
mod write;

pub(crate) use activity::Touch;
pub(crate) use affected::affected;
pub(crate) use applier::{Applier, OpenPanel};
pub(crate) use cells::Versions;
pub use dataset::{Axes, Axis, Dataset, Variable};
pub(crate) use long::pivoted;
pub use options::{PanelOptions, PanelReadOptions};
pub(crate) use past::{Past, Sight, StagedVariable, Strand, labels_in};
pub use query::PanelInfo;
pub(crate) use query::Query;
pub(crate) use reader::{ChunkInFile, Reader};
pub use resample::{Grouping, Method, reduce_groups};
pub(crate) use scan::Scan;
pub(crate) use transcript::{Step, Transcript};
pub use value::Value;
pub(crate) use write::{
    Encoded, Placement, Writer, added_times, record_chunks, seal, squares_of, write_appended,
};
