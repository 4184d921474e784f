//! Records: what a commit says. The order of variants and fields is part of the format.

use bincode::{Decode, Encode};

use super::{Cells, ChunkPlace, PanelChange, PanelEdit, StoreId};
use crate::{Field, Numbers, Times};

/// How the vintages of a library's symbols combine.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Encode, Decode)]
pub enum Mode {
    /// Each vintage is the whole series.
    Replace,
    /// Vintages lie over each other, row by row.
    Merge,
    /// As merge, with as_of = fetched_at and ties in commit order.
    Degenerate,
    /// As degenerate, where each row has a slot of its own.
    Events,
    /// As replace, for a table: a library of one symbol, whose rows have no valid_time.
    Table,
}

/// Where some bytes are.
#[derive(Debug, Clone, PartialEq, Eq, Encode, Decode)]
pub enum Data {
    /// Here.
    Inline(Vec<u8>),
    /// In a blob frame.
    Blob {
        /// The log position of the frame's header.
        position: u64,
        /// The size of its payload.
        len: u32,
    },
}

/// A column of a vintage.
#[derive(Debug, Clone, PartialEq, Eq, Encode, Decode)]
pub struct VintageColumn {
    /// Its name, and its type after any cast.
    pub field: Field,
    /// Whether it holds an integer that float64 cannot, which bars widening it.
    pub beyond_float: bool,
}

/// One release of one symbol. Its rows follow in [`Rows`] records.
#[derive(Debug, Clone, PartialEq, Eq, Encode, Decode)]
#[allow(missing_docs)]
pub struct Vintage {
    pub library: String,
    /// The library's mode, so that the vintage outlives damage to the library's own record.
    pub mode: Mode,
    pub symbol: String,
    pub version: u64,
    /// The last commit before this record to change the symbol, or 0. After damage it shows whether
    /// anything that this vintage builds on was lost.
    pub follows: u64,
    pub as_of: i64,
    pub fetched_at: i64,
    pub reconstructed: bool,
    pub source: Option<String>,
    pub source_url: Option<String>,
    pub columns: Vec<VintageColumn>,
}

/// A stretch of the vintage that came last in the commit.
#[derive(Debug, Clone, PartialEq, Eq, Encode, Decode)]
pub struct Rows {
    /// A [`crate::Run`] of the rows that differ from the series as known just before the vintage.
    pub changed: Option<Data>,
    /// The valid_times that the vintage states to be as they were, present or absent. Empty in
    /// replace mode.
    pub restated: Times,
}

/// Many small vintages that share their provenance and columns, with their rows stored together.
/// Each is a [`Record::FurtherVintage`] that removes no row.
#[derive(Debug, Clone, PartialEq, Eq, Encode, Decode)]
#[allow(missing_docs)]
pub struct Bundle {
    pub library: String,
    pub mode: Mode,
    pub symbols: Vec<BundledSymbol>,
    /// `None` where each vintage was fetched at its own as_of.
    pub fetched_at: Option<i64>,
    pub reconstructed: bool,
    pub source: Option<String>,
    pub source_url: Option<String>,
    pub columns: Vec<VintageColumn>,
    /// The [`crate::Releases`] of the rows that differ from the series before their vintage, by
    /// symbol, valid_time and vintage.
    pub changed: Data,
    /// The same for the rows that are stated to be as they were, without columns. Only a bundle of
    /// one symbol has them.
    pub restated: Option<Data>,
}

/// Small vintages of one symbol from this and earlier commits, which a rewrite has put together.
/// Each counts as stored by its own commit.
#[derive(Debug, Clone, PartialEq, Eq, Encode, Decode)]
pub struct Repacked {
    /// It has one symbol, and no `fetched_at`.
    pub bundle: Bundle,
    /// The commit of each vintage. They never fall.
    pub commits: Numbers,
    /// For each vintage. `None` where each was fetched at its own as_of.
    pub fetched_at: Option<Numbers>,
}

/// What a bundle holds of one symbol.
#[derive(Debug, Clone, PartialEq, Eq, Encode, Decode)]
pub struct BundledSymbol {
    /// The symbol.
    pub name: String,
    /// The version of its first vintage. The others count on from it.
    pub version: u64,
    /// As in a [`Vintage`].
    pub follows: u64,
    /// How many vintages it has here.
    pub vintages: u32,
    /// How many of the changed rows are its own.
    pub rows: u32,
}

/// Combinations of keys that a symbol has not had before. Each takes the next slot.
#[derive(Debug, Clone, PartialEq, Eq, Encode, Decode)]
#[allow(missing_docs)]
pub struct Keys {
    pub library: String,
    pub mode: Mode,
    pub symbol: String,
    /// The library's keys in their order, with the types that they have in this symbol.
    pub fields: Vec<Field>,
    /// A [`crate::Run`] whose times are the slots. If the low 32 bits of the first are 1, it
    /// drops all earlier keys.
    pub run: Data,
}

/// Stretches of time in which the vintage that came last in the commit leaves no row but its own.
#[derive(Debug, Clone, PartialEq, Eq, Encode, Decode)]
pub struct Clears {
    /// The first valid_time of each.
    pub firsts: Times,
    /// The last of each, which lies before the first of the next.
    pub lasts: Times,
}

/// A change to the metadata of a library or a symbol.
#[derive(Debug, Clone, PartialEq, Eq, Encode, Decode)]
#[allow(missing_docs)]
pub struct Metadata {
    pub library: String,
    pub symbol: Option<String>,
    /// `None` for what was always so.
    pub as_of: Option<i64>,
    /// An object of the keys that change. A null removes its key.
    pub json: String,
}

/// Something with a name in a store.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Encode, Decode)]
#[allow(missing_docs)]
pub enum Target {
    Library(String),
    Symbol { library: String, symbol: String },
    Panel(String),
}

impl Target {
    /// Its own name: of a symbol, without its library's.
    pub fn name(&self) -> &str {
        match self {
            Self::Library(name) | Self::Symbol { symbol: name, .. } | Self::Panel(name) => name,
        }
    }

    /// What it is once `renamed`, which may be itself or its library, has got a new name.
    pub fn after_rename(&self, renamed: &Self, name: &str) -> Self {
        let mut target = self.clone();
        match (&mut target, renamed) {
            (Self::Symbol { library, .. }, Self::Library(old)) if library == old => {
                *library = name.into()
            }
            (Self::Library(own) | Self::Symbol { symbol: own, .. } | Self::Panel(own), _)
                if self == renamed =>
            {
                *own = name.into()
            }
            _ => {}
        }
        target
    }
}

/// One step of a commit.
#[derive(Debug, Clone, PartialEq, Encode, Decode)]
#[allow(missing_docs)]
pub enum Record {
    /// Creates a library.
    Library { name: String, mode: Mode },
    /// Starts a vintage. Outside degenerate mode it replaces those with the same as_of.
    Vintage(Vintage),
    /// Adds to the vintage.
    Rows(Rows),
    /// Makes the vintages and panel changes of an earlier commit count as never stored.
    Revert { commit: u64 },
    /// Starts a change to a panel.
    Panel(PanelChange),
    /// Adds cells to that change.
    Cells(Cells),
    /// Gives a commit a name, or takes the name away.
    Pin { name: String, commit: Option<u64> },
    /// Removes something from this commit on. Its name is free again.
    Drop(Target),
    /// Says that this log lacks history that reads at the commits `from..to` would need.
    Discarded { target: Target, from: u64, to: u64 },
    /// Replaces the symbology.
    Symbology { toml: String },
    /// Starts a vintage that lies over those with its as_of, and replaces none.
    FurtherVintage(Vintage),
    /// Stores many vintages.
    Bundle(Bundle),
    /// Notes when the rows of a ruled load were fetched, which shows later loads what came late.
    Fetch { library: String, fetched_at: i64 },
    /// Creates a library whose rows are told apart by these columns too.
    KeyedLibrary {
        name: String,
        mode: Mode,
        keys: Vec<String>,
    },
    /// Gives slots to keys.
    Keys(Keys),
    /// Adds to the vintage.
    Clears(Clears),
    /// Gives the vintage a JSON object as its metadata.
    VintageMetadata { json: String },
    /// Changes metadata.
    Metadata(Metadata),
    /// Gives something another name from this commit on.
    Rename { target: Target, to: String },
    /// Replaces the settings of a library, a table or a panel with a JSON object.
    Settings { target: Target, json: String },
    /// Stores vintages of this and earlier commits.
    Repacked(Repacked),
    /// Starts a log whose commits up to `through` are whole only together, since they are repacked.
    /// `origin` is the id that its store had before any vacuum.
    Rewritten { origin: StoreId, through: u64 },
}

impl Record {
    /// The first version of the format that has this record.
    pub fn format(&self) -> u32 {
        match self {
            Self::Panel(change) => {
                let formats = change.edits.iter().map(PanelEdit::format);
                formats.max().unwrap_or(1)
            }
            Self::Vintage(vintage) => {
                let formats = vintage.columns.iter().map(|it| it.field.ty.format());
                formats.max().unwrap_or(1)
            }
            Self::Library {
                mode: Mode::Replace | Mode::Merge | Mode::Degenerate,
                ..
            }
            | Self::Rows(_)
            | Self::Revert { .. }
            | Self::Cells(_)
            | Self::Pin { .. }
            | Self::Drop(_)
            | Self::Discarded { .. }
            | Self::Symbology { .. } => 1,
            Self::Library {
                mode: Mode::Events | Mode::Table,
                ..
            }
            | Self::FurtherVintage(_)
            | Self::Bundle(_)
            | Self::Fetch { .. }
            | Self::KeyedLibrary { .. }
            | Self::Keys(_)
            | Self::Clears(_)
            | Self::VintageMetadata { .. }
            | Self::Metadata(_)
            | Self::Rename { .. }
            | Self::Settings { .. }
            | Self::Repacked(_)
            | Self::Rewritten { .. } => 2,
        }
    }

    /// The record that creates a library with these keys, which may be none.
    pub fn library(name: &str, mode: Mode, keys: Vec<String>) -> Self {
        let name = name.into();
        if keys.is_empty() {
            Self::Library { name, mode }
        } else {
            Self::KeyedLibrary { name, mode, keys }
        }
    }

    /// The bytes that it names in the log.
    pub fn data(&self) -> Vec<&Data> {
        match self {
            Self::Rows(rows) => Vec::from_iter(&rows.changed),
            Self::Bundle(bundle) | Self::Repacked(Repacked { bundle, .. }) => {
                bundle.restated.iter().chain([&bundle.changed]).collect()
            }
            Self::Keys(Keys { run: data, .. })
            | Self::Cells(Cells {
                chunk: ChunkPlace::Log(data),
                ..
            }) => vec![data],
            _ => Vec::new(),
        }
    }

    /// Whether it adds to the vintage or the panel change before it.
    pub fn is_addition(&self) -> bool {
        matches!(
            self,
            Self::Rows(_) | Self::Cells(_) | Self::Clears(_) | Self::VintageMetadata { .. }
        )
    }
}
