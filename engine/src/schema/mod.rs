//! What the index holds: every key and every value, as a type.
//!
//! [`keys`] lists the kinds of entry. [`Entries`] reads any of them, while [`EntriesMut`] writes
//! only those of one owner: the catalog, series or panels. The catalog itself lives here too, since
//! the layers above all ask it what a name or a pin stands for.

mod bundle;
mod catalog;
mod catalog_applier;
mod check;
mod column_history;
mod column_map;
mod commit;
mod entries;
pub(crate) mod keys;
mod mode;
mod page;
mod panel;
mod parts;
mod recorder;
mod series;
mod settings;
mod symbol;
mod symbology;
mod vantage;

pub(crate) use bundle::{Bundle, BundledVintages};
pub use catalog::{At, CommitId};
pub(crate) use catalog::{Catalog, LibraryEntry, NEWEST, at_commit, describe};
pub(crate) use catalog_applier::CatalogApplier;
pub use check::Check;
pub(crate) use check::Failure;
pub(crate) use column_history::{ColumnHistory, StoredSymbol};
pub(crate) use column_map::{ColumnMap, SlotsAlong};
pub(crate) use commit::CommitEntry;
pub(crate) use entries::{Entries, EntriesMut, Found};
pub use mode::Mode;
pub(crate) use page::{Debt, Delta, Footprint, Image, Page, PageId, Restated};
pub(crate) use panel::{
    ChangeEntry, LayerEntry, PanelEntry, Square, StoredAxes, StoredSlots, StoredTimes, TimesName,
    TimesOutline, VariableEntry,
};
pub(crate) use parts::{Descending, LibraryId, PanelId, Shown, SymbolId, escaped};
pub(crate) use recorder::Recorder;
pub(crate) use series::{
    Clearing, Frontier, MetadataEntry, Place, Places, Span, Status, Tie, Tip, VintageEntry,
};
pub use settings::{ColumnRule, OnDuplicate, Settings};
pub(crate) use symbol::{KeyBook, Symbol, have_same_names};
pub use symbology::Instrument;
pub(crate) use symbology::Symbology;
pub(crate) use vantage::{Vantage, not_known};
