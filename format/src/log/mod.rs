//! The vintage log: segments hold frames, and frames hold records or the blobs that records name.

mod frame;
mod panel;
mod record;
mod segment;

pub use frame::{Closing, FrameHeader, FrameKind, chain, decode_records, encode_records};
pub use panel::{
    Cells, ChunkPlace, FileId, Fill, Labels, Owner, PanelChange, PanelEdit, SYMBOL_AXIS, Stretches,
    TIME_AXIS, VariableSpec,
};
pub use record::{
    Bundle, BundledSymbol, Clears, Data, Keys, Metadata, Mode, Record, Repacked, Rows, Target,
    Vintage, VintageColumn,
};
pub use segment::{FORMAT_VERSION, SegmentHeader, StoreId};
